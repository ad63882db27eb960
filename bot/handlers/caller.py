"""A person who wants a private answer, whether they typed, used the slash command or tapped."""

from dataclasses import dataclass

from bot.core.ids import ChannelId, UserId, is_direct_message
from bot.core.refusal import Refusal
from bot.runtime.messenger import Messenger
from bot.slack import events
from bot.slack.outbox.wanted import Content
from bot.store.audit import Entry


class AuditedRefusal(Exception):
    """A refusal that brings its own entry for the audit trail."""

    def __init__(self, refusal: Refusal, entry: Entry) -> None:
        super().__init__(refusal.reason)
        self.refusal, self.entry = refusal, entry


@dataclass(frozen=True)
class Caller:
    event: events.MessagePosted | events.SlashCommand | events.ButtonTapped

    @property
    def user(self) -> UserId:
        return self.event.post.user if isinstance(self.event, events.MessagePosted) else self.event.user

    @property
    def at(self) -> float:
        return float(self.event.post.ts) if isinstance(self.event, events.MessagePosted) else self.event.at

    @property
    def channel(self) -> ChannelId | None:
        """None on the Home tab."""
        return self.event.channel

    @property
    def place(self) -> str:
        """For the audit trail."""
        match self.event:
            case events.ButtonTapped():
                return self.event.surface
            case events.MessagePosted(post=post, root=root):
                return "dm" if is_direct_message(self.event.channel) and post.ts == root else "thread"
        return "slash"

    def answer(self, messenger: Messenger, content: Content) -> None:
        """Where they acted, for their eyes only. The Home tab has no such place."""
        match self.event:
            case events.SlashCommand():
                messenger.respond(self.event, content.text, content.blocks)
            case events.MessagePosted(post=post, channel=channel, root=root):
                # Slack shows a private note inside a thread only if the thread already has replies.
                messenger.whisper(post.user, content.text, channel, None if post.ts == root else root, content.blocks)
            case events.ButtonTapped(channel=tapped_in, thread_ts=thread_ts) if tapped_in:
                messenger.whisper(self.user, content.text, tapped_in, thread_ts, content.blocks)

    def point_to_direct_messages(self, messenger: Messenger, content: Content) -> None:
        if self.place != "dm":
            self.answer(messenger, content)
