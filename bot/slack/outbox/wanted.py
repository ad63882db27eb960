"""What should be in Slack, and the stored record of what has been posted."""

import hashlib
import json
from dataclasses import dataclass, field
from functools import cached_property

from pydantic import BaseModel

from bot.slack.blocks import Block
from bot.slack.budget import Priority


@dataclass(frozen=True)
class Content:
    text: str
    """The notification line."""
    blocks: list[Block]

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(json.dumps([self.text, self.blocks]).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Prose:
    """One message's worth of a reply."""

    source: str
    """It may also shrink or change. With neither it nor a footer, the message is deleted."""
    end: int
    """Where `source` ends in the turn's text."""
    sealed: bool
    last: bool
    """Whether the rest of it could go into a new message without upsetting the order."""
    reader: str | None = None
    footer: list[Block] = field(default_factory=list)

    @property
    def is_empty(self) -> bool:
        return not (self.source or self.footer)


@dataclass(frozen=True)
class Wanted:
    key: str
    content: Content | Prose | None
    """None leaves the message as it is."""
    priority: Priority = Priority.PROMPT
    edit_priority: Priority | None = None
    to: str | None = None
    """Whose direct messages it goes to, instead of the thread."""
    ordered: bool = True
    """Posted only after the ordered messages that are listed before it."""
    transient: bool = False
    """Deleted once it is no longer wanted."""
    post: bool = True
    """False edits the message if it exists, but never creates it."""
    fallback: Content | None = None
    """Shown instead if Slack will not accept the content."""
    delete_after_s: float | None = None
    """It is deleted if its edit has had no budget for this long. Only for a message with `post=False`."""


class PostedMessage(BaseModel):
    """Stored before the post is made. Without `ts`, only Slack knows whether it arrived."""

    channel: str
    in_thread: bool
    after_ts: str
    transient: bool
    ts: str | None = None
    digest: str | None = None
    streaming_since: float | None = None
    spare: bool = False
    """It was posted from spare budget, and is deleted from that too."""


class PostedMessages(BaseModel):
    messages: dict[str, PostedMessage] = {}
    newest_ts: str | None = None
    newest_in_order_ts: str | None = None
    reaction: str | None = None
    reaction_confirmed: bool = True
