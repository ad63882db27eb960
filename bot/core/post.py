"""A Slack message, as the bot keeps it."""

from dataclasses import dataclass

from bot.core.ids import MessageTs, UserId


@dataclass(frozen=True)
class Attachment:
    id: str
    name: str
    media_type: str
    size: int
    url: str | None


@dataclass(frozen=True)
class Post:
    ts: MessageTs
    user: UserId
    text: str
    attached: str = ""
    """Alerts and forwarded messages, which the author did not write."""
    files: tuple[Attachment, ...] = ()
    app: str | None = None
    """The name of the app that wrote it, if no person did."""
    attached_authors: tuple[UserId, ...] = ()

    @property
    def is_empty(self) -> bool:
        return not (self.text or self.files or self.attached)
