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

    def show(self, messages: list[Wanted], reaction: str | None) -> None:
        by_key = {wanted.key: wanted for wanted in messages}
        for key in [*by_key, *self._to.placements.messages]:
            if key not in self._writers:
                prose = key in by_key and not isinstance(by_key[key].content, Content)
                self._writers[key] = (ProseWriter if prose else MessageWriter)(self._to, self._progress, key)
        for key, writer in self._writers.items():
            writer.want(by_key.get(key))
        self._in_order = [self._writers[wanted.key] for wanted in messages if wanted.ordered and not wanted.to]
        self._advance()
        self._reaction.want(reaction)

    def settled(self, key: str) -> bool:
        """Whether Slack shows all that it ever will of this message as it is now wanted."""
        writer = self._writers.get(key)
        return writer is None or (writer.idle and not writer.to_be_posted)

    def ts_of(self, key: str) -> str | None:
        placed = self._to.placements.messages.get(key)
        return placed.ts if placed else None

    def tapped(self, channel: str, ts: str, response_url: str) -> None:
        """The tapped message's next change can go through its response address, which costs no edit."""
        if writer := self._writer_at(channel, ts):
            writer.response_url = response_url

    def deleted(self, channel: str, ts: str) -> None:
        if (writer := self._writer_at(channel, ts)) and writer.wanted and writer.idle:
            writer.deleted()

    async def shown_up_to(self, key: str, start: int) -> int:
        writer = self._writers.get(key)
        return await writer.shown_up_to(start) if isinstance(writer, ProseWriter) and writer.placed else start

    def _writer_at(self, channel: str, ts: str) -> MessageWriter | None:
        for writer in self._writers.values():
            if writer.placed and (writer.placed.channel, writer.placed.ts) == (channel, ts):
                return writer
        return None

    def _progress(self) -> None:
        self._advance()
        self._to.owner.written()

    def _advance(self) -> None:
        now = clock.monotonic()
        for writer in self._writers.values():
            if writer.wanted:
                writer.priority = writer.wanted.priority
                if writer not in self._in_order:
                    writer.post_from = 0
        self._look_ahead()
        blocked = unfinished = False
        for writer in self._in_order:
            if writer.to_be_posted:
                patience = CARD_PATIENCE_S if writer.priority is Priority.URGENT else PATIENCE_S
                writer.post_from = None if blocked else (writer.post_from or now + patience) if unfinished else 0
                blocked = True
            elif isinstance(writer, ProseWriter) and not writer.given_up:
                # The next part of a reply need not wait: the part above it is completed by an edit.
                unfinished = not writer.up_to_date and writer.posted is not None and not self._continues(writer)
        for key, writer in list(self._writers.items()):
            writer.reconsider()
            if writer.wanted is None and writer.idle:
                del self._writers[key]
                if self._to.placements.messages.pop(key, None):
                    self._to.owner.changed()

    def _look_ahead(self) -> None:
        """What holds up a card is as urgent as the card, and text cannot move below a later message."""
        urgent = followed = False
        for writer in reversed(self._in_order):
            if urgent:
                writer.priority = Priority.URGENT
            if isinstance(writer, ProseWriter):
                writer.followed = followed
            urgent = urgent or (writer.to_be_posted and writer.priority is Priority.URGENT)
            followed = followed or writer.posted is not None or writer.in_doubt

    def _continues(self, writer: MessageWriter) -> bool:
        following = self._in_order[self._in_order.index(writer) + 1 :]
        return bool(following) and isinstance(following[0], ProseWriter)
