"""What happens in Slack, as plain values that can be stored."""

import re
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, TypeAdapter

from bot import clock, ids
from bot.slack import markup

Json = dict[str, Any]

HOME = "home:"
LINK_ACTION = "open_thread"
_SPOKEN = (None, "file_share", "thread_broadcast", "me_message")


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
            files=[_attachment(file) for file in files if file.get("mode") != "tombstone"],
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


def read(body: Json, bot_user: str) -> Event | None:
    """None for what is no concern of ours, which is then never stored."""
    match body:
        case {"event": {"type": "message" | "app_mention"} as event}:
            return _message_event(event, bot_user)
        case {"event": {"type": "app_home_opened", "tab": "home", "user": user}}:
            return OpenedHome(identity=f"{HOME}{user}:{body.get('event_id')}", user=user)
        case {"type": "block_actions", "actions": [{"type": "button"} as action, *_]} if (
            action["action_id"] != LINK_ACTION
        ):
            return _tap(body, action)
        case {"command": _, "trigger_id": trigger, "channel_id": channel, "user_id": user}:
            return Commanded(
                identity=f"command:{trigger}",
                channel=channel,
                user=user,
                text=body.get("text") or "",
                response_url=body["response_url"],
                at=clock.now(),
            )
    return None


def _message_event(event: Json, bot_user: str) -> Event | None:
    channel, subtype = event["channel"], event.get("subtype")
    message = event.get("message") or event.get("previous_message") or event
    ts = event.get("deleted_ts") or message["ts"]
    root = message.get("thread_ts") or ts
    if subtype == "message_deleted" or message.get("subtype") == "tombstone":
        return Deleted(channel=channel, root=root, ts=ts)
    if message.get("bot_id") or message.get("user") in (None, bot_user, "USLACKBOT"):
        return None
    post = Post.read(message)
    texts = post.text + (event.get("previous_message") or {}).get("text", "")
    mentioned = event["type"] == "app_mention" or ids.is_direct_message(channel) or bot_user in markup.mentioned(texts)
    if not mentioned and root == ts:
        return None
    if subtype == "message_changed":
        return Edited(channel=channel, root=root, post=post, edited_ts=event.get("event_ts") or event["ts"])
    if subtype not in _SPOKEN:
        return None
    return Said(
        channel=channel,
        root=root,
        post=post,
        mentioned=mentioned,
        under_our_message=message.get("parent_user_id") == bot_user,
        edited_ts=message.get("edited", {}).get("ts", "") if event["type"] == "app_mention" else "",
    )


def _tap(body: Json, action: Json) -> Tapped:
    surface, user = body.get("message") or body.get("view") or {}, body["user"]["id"]
    buttons = [
        (element.get("action_id"), element.get("value"))
        for block in surface.get("blocks") or []
        for element in [*(block.get("elements") or []), block.get("accessory") or {}]
    ]
    task, _, ref = re.sub(r"[^\w.:|-]", "", str(action.get("value")), flags=re.ASCII)[:200].partition("|")
    fields = [field for block in (body.get("state") or {}).get("values", {}).values() for field in block.items()]
    return Tapped(
        identity=f"tapped:{user}:{action['action_ts']}:{action['action_id']}",
        task=task,
        ref=ref,
        action=action["action_id"],
        user=user,
        at=clock.now(),
        genuine=(action["action_id"], action.get("value")) in buttons,
        channel=(body.get("channel") or {}).get("id"),
        message_ts=surface.get("ts"),
        thread_ts=surface.get("thread_ts"),
        trigger_id=body.get("trigger_id") or "",
        response_url=body.get("response_url"),
        inputs={name: _entered(field) for name, field in fields},
    )


def _entered(field: Json) -> list[str]:
    chosen = field.get("selected_options") or [field.get("selected_option") or field]
    return [item["value"] for item in chosen if item.get("value")]


def _attachment(file: Json) -> Attachment:
    return Attachment(
        id=file["id"],
        name=file.get("name") or file.get("title") or file["id"],
        media_type=file.get("mimetype") or "application/octet-stream",
        size=file.get("size") or 0,
        url=None if file.get("is_external") else file.get("url_private_download"),
    )
