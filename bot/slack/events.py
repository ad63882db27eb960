"""What happens in Slack, as plain values that can be stored."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, TypeAdapter

from bot.slack import markup

Json = dict[str, Any]

HOME = "home:"
LINK_ACTION = "open_thread"


def task_key(channel: str, root: str) -> str:
    return f"{channel}:{root}"


def message_ts(identity: str) -> str | None:
    """The message that an event with this identity is about, if it is about one."""
    kind, *rest = identity.split(":")
    return rest[1] if kind in ("said", "edited", "deleted") else None


def button_value(task: str, ref: str) -> str:
    """A button only names something. Whether it exists, and who may act on it, is checked at the tap."""
    return f"{task}|{ref}"


class Attachment(BaseModel):
    id: str
    name: str
    media_type: str
    size: int
    url: str | None

    @classmethod
    def read(cls, file: Json) -> "Attachment":
        return cls(
            id=file["id"],
            name=file.get("name") or file.get("title") or file["id"],
            media_type=file.get("mimetype") or "application/octet-stream",
            size=file.get("size") or 0,
            url=None if file.get("is_external") else file.get("url_private_download"),
        )


class Post(BaseModel):
    """One message, by a person or an app."""

    ts: str
    user: str
    text: str
    attached: str = ""
    files: list[Attachment] = []
    app: str | None = None

    @property
    def is_empty(self) -> bool:
        return not (self.text or self.files or self.attached)

    @classmethod
    def read(cls, message: Json) -> "Post":
        from_app = message.get("bot_id") or message.get("user") == "USLACKBOT"
        files = [
            file for holder in [message, *(message.get("attachments") or [])] for file in holder.get("files") or []
        ]
        return cls(
            ts=message["ts"],
            user=message.get("user") or "",
            text=markup.own_content(message),
            attached=markup.attached_content(message),
            files=[Attachment.read(file) for file in files if file.get("mode") != "tombstone"],
            app=(message.get("username") or (message.get("bot_profile") or {}).get("name") or "App")
            if from_app
            else None,
        )


class _InThread(BaseModel):
    channel: str
    root: str

    @property
    def task(self) -> str:
        return task_key(self.channel, self.root)


class Said(_InThread):
    kind: Literal["said"] = "said"
    post: Post
    mentioned: bool
    under_our_message: bool = False
    edited_ts: str = ""

    @property
    def identity(self) -> str:
        """Slack delivers one message under several event ids, so only its place identifies it."""
        return f"said:{self.channel}:{self.post.ts}:{self.mentioned:d}:{self.edited_ts}"


class Edited(_InThread):
    kind: Literal["edited"] = "edited"
    post: Post
    edited_ts: str

    @property
    def identity(self) -> str:
        return f"edited:{self.channel}:{self.post.ts}:{self.edited_ts}"


class Deleted(_InThread):
    kind: Literal["deleted"] = "deleted"
    ts: str

    @property
    def identity(self) -> str:
        return f"deleted:{self.channel}:{self.ts}"


class Tapped(BaseModel):
    kind: Literal["tapped"] = "tapped"
    identity: str
    task: str
    ref: str
    action: str
    user: str
    at: float
    genuine: bool
    """Whether the message that Slack signed really holds this button."""
    channel: str | None
    """None on the Home tab."""
    message_ts: str | None
    thread_ts: str | None
    trigger_id: str
    response_url: str | None
    inputs: dict[str, list[str]]


class Commanded(BaseModel):
    """The slash command. Until its message is posted there is no thread, so it is its own task."""

    kind: Literal["commanded"] = "commanded"
    identity: str
    channel: str
    user: str
    text: str
    response_url: str
    at: float

    @property
    def task(self) -> str:
        return self.identity


class OpenedHome(BaseModel):
    kind: Literal["opened_home"] = "opened_home"
    identity: str
    user: str
    task: str = HOME


Event = Said | Edited | Deleted | Tapped | Commanded | OpenedHome
from_json = TypeAdapter[Event](Annotated[Event, Field(discriminator="kind")]).validate_json
