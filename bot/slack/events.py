"""What happens in Slack, as plain values. The inbox stores them as JSON, so they are part of the store's format."""

from functools import cached_property
from typing import Annotated, Literal

from pydantic import BaseModel, Field, TypeAdapter

from bot.core.card import Surface
from bot.core.ids import CardId, ChannelId, MessageTs, TaskKey, UserId, is_direct_message, task_key
from bot.core.post import Post
from bot.slack import buttons

HOME = "home:"


def message_ts(identity: str) -> str | None:
    """The message that an event with this identity is about, if it is about one."""
    kind, *rest = identity.split(":")
    return rest[1] if kind in ("said", "edited", "deleted") else None


class _InThread(BaseModel):
    channel: ChannelId
    root: MessageTs

    @property
    def task(self) -> TaskKey:
        return task_key(self.channel, self.root)


class MessagePosted(_InThread):
    kind: Literal["said"] = "said"
    post: Post
    mentioned: bool
    under_our_message: bool = False
    app_ids: tuple[str, ...] = ()
    """The bot id and the app id that it was posted through, if any."""
    edited_ts: str = ""
    missed: bool = False
    """Whether Slack did not deliver it, and the bot found it by reading."""

    @property
    def identity(self) -> str:
        """Slack delivers one message under several event ids, so only its channel and `ts` identify it."""
        return f"said:{self.channel}:{self.post.ts}:{self.mentioned:d}:{self.edited_ts}"


class MessageEdited(_InThread):
    kind: Literal["edited"] = "edited"
    post: Post
    edited_ts: str
    mentioned: bool = True
    """Before the edit or after it."""

    @property
    def identity(self) -> str:
        return f"edited:{self.channel}:{self.post.ts}:{self.edited_ts}"


class MessageDeleted(_InThread):
    kind: Literal["deleted"] = "deleted"
    ts: MessageTs

    @property
    def identity(self) -> str:
        return f"deleted:{self.channel}:{self.ts}"


class ButtonTapped(BaseModel):
    kind: Literal["tapped"] = "tapped"
    identity: str
    task: TaskKey
    action: str
    ref: str
    user: UserId
    at: float
    genuine: bool
    """Whether the message that Slack signed really holds this button."""
    channel: ChannelId | None
    """None on the Home tab."""
    message_ts: MessageTs | None
    thread_ts: MessageTs | None
    response_url: str | None
    inputs: dict[str, list[str]]
    modal: str | None = None
    """The id of the modal that was opened for it, and waits to be filled."""

    @property
    def ts(self) -> MessageTs:
        """When it was tapped by Slack's clock, which can be compared with a message's."""
        return MessageTs(self.identity.split(":")[2])

    @cached_property
    def button(self) -> buttons.Button | None:
        return buttons.parse(self.action, self.ref)

    @property
    def card(self) -> CardId | None:
        return self.button.card if isinstance(self.button, buttons.CardButton | buttons.Rejection) else None

    @property
    def surface(self) -> Surface:
        if self.channel is None:
            return "home"
        return "dm" if is_direct_message(self.channel) and not self.thread_ts else "thread"


class SlashCommand(BaseModel):
    kind: Literal["commanded"] = "commanded"
    identity: str
    channel: ChannelId
    user: UserId
    text: str
    response_url: str
    at: float


class HomeOpened(BaseModel):
    kind: Literal["opened_home"] = "opened_home"
    identity: str
    user: UserId


class DirectNote(BaseModel):
    """A direct message that belongs to no task. It goes through the inbox so that it is posted exactly once."""

    kind: Literal["direct_note"] = "direct_note"
    identity: str
    to: UserId
    markup: str


MessageEvent = MessagePosted | MessageEdited | MessageDeleted
TaskEvent = MessageEvent | ButtonTapped
Event = TaskEvent | SlashCommand | HomeOpened | DirectNote
from_json = TypeAdapter[Event](Annotated[Event, Field(discriminator="kind")]).validate_json


def as_row(event: Event) -> tuple[str, str, str]:
    """Its identity, the task that it is for (or else itself), and its payload."""
    return event.identity, event.task if isinstance(event, TaskEvent) else event.identity, event.model_dump_json()
