"""One task's messages. Told everything that should be showing, it works out what to write, in order."""

from bot import clock
from bot.slack.budget import Priority
from bot.slack.outbox.message import MessageWriter
from bot.slack.outbox.prose import ProseWriter
from bot.slack.outbox.reaction import ReactionWriter
from bot.slack.outbox.wanted import Content, Wanted
from bot.slack.outbox.writer import Destination

# How long a new message waits for the text above it to be complete.
CARD_PATIENCE_S = 0.4
PATIENCE_S = 3


class Outbox:
    def __init__(self, destination: Destination) -> None:
        self._to = destination
        self._writers: dict[str, MessageWriter] = {}
        self._in_order: list[MessageWriter] = []
        self._reaction = ReactionWriter(destination, self._progress)

    @property
    def idle(self) -> bool:
        return self._reaction.idle and all(writer.idle for writer in self._writers.values())

    @property
    def text_is_queued(self) -> bool:
        """Whether the newest message of a reply is waiting for budget, with text that Slack lacks."""
        newest = self._in_order[-1] if self._in_order else None
        return isinstance(newest, ProseWriter) and newest.queued and not newest.up_to_date

    def show(self, messages: list[Wanted], reaction: str | None) -> None:
        by_key = {wanted.key: wanted for wanted in messages}
        for key in [*by_key, *self._to.posted_messages.messages]:
            if key not in self._writers:
                prose = key in by_key and not isinstance(by_key[key].content, Content)
                self._writers[key] = (ProseWriter if prose else MessageWriter)(self._to, self._progress, key)
        for key, writer in self._writers.items():
            writer.want(by_key.get(key))
        self._in_order = [self._writers[wanted.key] for wanted in messages if wanted.ordered and not wanted.to]
        self._advance()
        self._reaction.want(reaction)

    def settled(self, key: str) -> bool:
        """Whether nothing is left to write for this message: it is up to date, or Slack has refused it for good."""
        writer = self._writers.get(key)
        return writer is None or (writer.idle and not writer.to_be_posted)

    def ts_of(self, key: str) -> str | None:
        posted = self._to.posted_messages.messages.get(key)
        return posted.ts if posted else None

    def holds(self, channel: str, ts: str) -> bool:
        return self._writer_at(channel, ts) is not None

    def tapped(self, channel: str, ts: str, response_url: str) -> None:
        """The tapped message's next change can go through its response address, which costs no edit."""
        if writer := self._writer_at(channel, ts):
            writer.response_url = response_url

    def deleted(self, channel: str, ts: str) -> None:
        if (writer := self._writer_at(channel, ts)) and writer.wanted and writer.idle:
            writer.deleted()

    async def shown_up_to(self, key: str, start: int) -> int:
        writer = self._writers.get(key)
        return await writer.shown_up_to(start) if isinstance(writer, ProseWriter) and writer.posted else start

    def _writer_at(self, channel: str, ts: str) -> MessageWriter | None:
        for writer in self._writers.values():
            if writer.posted and (writer.posted.channel, writer.posted.ts) == (channel, ts):
                return writer
        return None

    def _progress(self) -> None:
        self._advance()
        self._to.owner.written()

    def _advance(self) -> None:
        for writer in self._writers.values():
            if writer.wanted:
                writer.priority = writer.wanted.priority
                if writer not in self._in_order:
                    writer.post_from = 0
        self._order_posts()
        for key, writer in list(self._writers.items()):
            writer.reconsider()
            if writer.wanted is None and writer.idle:
                del self._writers[key]
                if self._to.posted_messages.messages.pop(key, None):
                    self._to.owner.changed()

    def _order_posts(self) -> None:
        """Say when each message may be posted, so that the thread reads in order."""
        blocked = unfinished = False
        for index, writer in enumerate(self._in_order):
            later = self._in_order[index + 1 :]
            if any(other.to_be_posted and other.priority is Priority.URGENT for other in later):
                writer.priority = Priority.URGENT  # A card waits for this message, so it gets the card's priority.
            if isinstance(writer, ProseWriter):
                writer.later = later
            if writer.to_be_posted:
                patience = CARD_PATIENCE_S if writer.priority is Priority.URGENT else PATIENCE_S
                post_from = (writer.post_from or clock.monotonic() + patience) if unfinished else 0
                writer.post_from, blocked = None if blocked else post_from, True
            elif isinstance(writer, ProseWriter) and writer.confirmed and not writer.given_up:
                # The next part of a reply need not wait: the part above it is completed by an edit.
                unfinished = not writer.up_to_date and not (later and isinstance(later[0], ProseWriter))
