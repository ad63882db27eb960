"""Where a turn's text is cut into messages, and where its cards go. Stored, while the text itself is not."""

from collections.abc import Callable
from itertools import pairwise

from pydantic import BaseModel

from bot.core.ids import CardId, TurnId
from bot.core.turn import ShownText, digest_of
from bot.slack import markdown
from bot.slack.outbox.wanted import PostedMessage, PostedMessages


class Segment(BaseModel):
    """The part of the text that one message holds."""

    start: int
    lead: str = ""
    """The code fence or table header that the message before it left open."""
    version: int = 0
    digest: str | None = None
    """A digest of its text, set once the next segment has begun. It reveals a later retraction."""
    posted: PostedMessage | None = None
    """Kept here once the outbox is done with the message."""

    def key(self, turn: TurnId) -> str:
        return f"text:{turn}:{self.start}" + (f":{self.version}" if self.version else "")


class Layout(BaseModel):
    segments: list[Segment] = [Segment(start=0)]
    settled: list[Segment] = []
    """Earlier segments that Slack shows in full, and that are no longer drawn."""
    retracted: list[Segment] = []
    """Segments whose messages are to be deleted."""
    version: int = 0
    cards: dict[CardId, int] = {}
    ending_as_footer: bool | None = None
    """None while the turn runs."""

    @classmethod
    def after(cls, shown: ShownText | None) -> "Layout":
        """Starts below text that Slack already shows. If the reply begins otherwise, `revise` has it all posted."""
        if not (shown and shown.length):
            return cls()
        return cls(settled=[Segment(start=0, digest=shown.digest)], segments=[Segment(start=shown.length)])

    def cut_at(self, text: str, offset: int) -> None:
        """Start a new message at `offset`."""
        last = self.segments[-1]
        if offset > last.start:
            body = text[last.start : offset]
            last.digest = digest_of(body) if len(text) >= offset and body.strip() else None
            lead = markdown.lead_after(markdown.page(last.lead, body))
            self.segments.append(Segment(start=offset, lead=lead, version=self.version))

    def make_room(self, text: str) -> bool:
        """Add as many segments as the text needs. Whether any was added."""
        before = len(self.segments)
        while self.segments and (cut := markdown.next_cut(self.segments[-1].lead, text[self.segments[-1].start :])):
            self.cut_at(text, self.segments[-1].start + cut)
        return len(self.segments) > before

    def add_card(self, card: CardId, text: str, already_shown: int) -> None:
        self.make_room(text)
        self.cards[card] = max(len(text), already_shown, self.segments[-1].start)
        self.cut_at(text, self.cards[card])

    def revise(self, turn: TurnId, text: str, posted: PostedMessages) -> None:
        """The text has changed other than by growing. Rewrite the first message that differs, and delete the rest."""
        every = [*self.settled, *self.segments]
        differing = (
            index
            for index, (segment, following) in enumerate(pairwise(every))
            if segment.digest not in (None, digest_of(text[segment.start : following.start]))
        )
        first = next(differing, len(every) - 1)
        changed, later = every[first], every[first + 1 :]
        for segment in (changed, *later):
            if segment.posted:
                posted.messages[segment.key(turn)], segment.posted = segment.posted, None
        self.version += 1
        self.settled, self.segments = self.settled[:first], every[min(first, len(self.settled)) : first + 1]
        changed.digest = None
        if not text[changed.start :].strip():
            later.append(changed)
            self.segments[-1] = Segment(start=changed.start, lead=changed.lead, version=self.version)
        self.retracted += [segment for segment in later if segment.key(turn) in posted.messages]
        if below := [card for card, offset in self.cards.items() if offset > changed.start]:
            for card in below:  # What the assistant says from now on goes below them.
                self.add_card(card, text, 0)

    def settle(self, turn: TurnId, known: int, is_settled: Callable[[str], bool], posted: PostedMessages) -> bool:
        """Stop drawing the messages that Slack shows in full. `known` is the length of the text. Whether any was."""
        before = len(self.segments) + len(self.retracted)
        self.retracted = [segment for segment in self.retracted if not is_settled(segment.key(turn))]
        while self.segments and self._first_is_sealed(known) and is_settled(key := self.segments[0].key(turn)):
            self.segments[0].posted = posted.messages.get(key)
            self.settled.append(self.segments.pop(0))
        return len(self.segments) + len(self.retracted) < before

    @property
    def all_shown(self) -> bool:
        return not (self.segments or self.retracted)

    def _first_is_sealed(self, known: int) -> bool:
        return self.ending_as_footer is not None or (len(self.segments) > 1 and known >= self.segments[1].start)


class Display(BaseModel):
    """What is stored of a task's messages, beside the task."""

    posted: PostedMessages = PostedMessages()
    layouts: dict[TurnId, Layout] = {}
    status_moves: int = 0
    """How often the status line has been posted anew, lower in the thread."""
