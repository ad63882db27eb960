"""A turn, while it runs and once it has ended."""

import hashlib
from dataclasses import dataclass, field, replace
from typing import Literal

from bot.core.ask import Ask
from bot.core.ids import MessageTs, TurnId, UserId, unique

Origin = Literal["slack", "outside", "unsure"]
"""Where a turn was started. `unsure`: a send of ours had no answer, and then this turn was found running."""

Declined = Literal["rejected", "dismissed", "unconfirmed"]
"""A person said no to a step, so even a completed turn is no success. `unconfirmed`: a Reject may not have counted."""

LAST_WORDS_CHARS = 200
_NOT_FAILURES = ("completed", "aborted-fe", "aborted-workflow", "ended")


def failed(outcome: str) -> bool:
    """Mobilerun may add outcomes, so one that is not known counts as a failure."""
    return outcome not in _NOT_FAILURES


@dataclass(frozen=True)
class Bookmark:
    """Where a turn begins in history. The same text may be sent twice, so the text alone cannot tell."""

    after: str | None
    """The last message before the turn; None in a new session."""
    prompt: str | None = None
    """What we sent; None for a turn that someone else started."""


@dataclass(frozen=True)
class PastAsk:
    """An ask that has had its card. Replays and lagging history list it again, which must not raise another."""

    ids: tuple[str, ...]
    digest: str | None
    """None stands for any content."""
    may_return: bool = False
    """Its card closed only because history stopped listing it, or because it changed."""
    not_before: float = 0
    """Until then, history that lists it may only be behind."""

    def covers(self, ask: Ask) -> bool:
        return self.digest in (None, ask.digest) and not ask.ids.isdisjoint(self.ids)


@dataclass(frozen=True)
class ShownText:
    """Stands for text that Slack shows, since a reply is never stored."""

    length: int
    digest: str


def digest_of(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Turn:
    id: TurnId
    bookmark: Bookmark
    started_at: float
    origin: Origin = "slack"
    requesters: tuple[UserId, ...] = ()
    app: str | None = None
    """The name of the app that asked for it, if one did."""
    deciders: tuple[UserId, ...] = ()
    asked_at: MessageTs | None = None
    """The first of the messages that it answers."""
    nudge: int = 0
    past_asks: tuple[PastAsk, ...] = ()
    files: dict[int, str | None] = field(default_factory=dict)
    """By position in the reply: Slack's id while it is being shared, and None once it has been dealt with."""
    declined: Declined | None = None
    stopped_by: UserId | None = None
    shown_before: ShownText | None = None
    """For a turn that was cut off and has resumed: the start of its reply, which the thread already has."""

    def remembering(self, ask: Ask, *, may_return: bool = False, not_before: float = 0) -> "Turn":
        past = PastAsk(tuple(sorted(ask.ids)), ask.digest, may_return, not_before)
        return replace(self, past_asks=(*self.forgetting(ask).past_asks, past))

    def forgetting(self, ask: Ask) -> "Turn":
        return replace(self, past_asks=tuple(past for past in self.past_asks if not past.covers(ask)))

    def with_file(self, file: int, slack_id: str | None) -> "Turn":
        return replace(self, files=self.files | {file: slack_id})

    def decided_by(self, user: UserId) -> "Turn":
        return replace(self, deciders=unique(*self.deciders, user))

    def with_declined(self, how: Declined) -> "Turn":
        order = [None, "dismissed", "rejected", "unconfirmed"]
        return replace(self, declined=max(self.declined, how, key=order.index))

    def stopped(self, by: UserId) -> "Turn":
        return replace(self, stopped_by=self.stopped_by or by)


@dataclass(frozen=True)
class FinalReply:
    text: str = ""
    starts_at: int = 0
    """Where `text` begins in the whole reply. Above zero, Slack shows a beginning that Mobilerun has lost."""
    incomplete: bool = False
    sources: dict[str, str] = field(default_factory=dict)

    @property
    def last_words(self) -> str:
        words = " ".join(self.text[-4 * LAST_WORDS_CHARS :].split())
        if len(words) <= LAST_WORDS_CHARS:
            return words
        tail = words[1 - LAST_WORDS_CHARS :]
        return "…" + (tail.partition(" ")[2] if " " in tail[:30] else tail)


@dataclass(frozen=True)
class Result:
    """How a task's work last ended."""

    outcome: str
    declined: Declined | None = None
    last_words: str = ""

    @property
    def phase(self) -> Literal["done", "rejected", "dismissed", "stopped", "failed"]:
        if self.outcome != "completed":
            return "failed" if failed(self.outcome) else "stopped"
        return "rejected" if self.declined == "unconfirmed" else self.declined or "done"


CANCELLED = Result("aborted-fe")


@dataclass(frozen=True)
class EndedTurn:
    """Kept until Slack shows it."""

    id: TurnId
    requesters: tuple[UserId, ...]
    result: Result
    seconds: float
    reply: FinalReply
    reasons: tuple[str, ...] = ()
    """Mobilerun's own words on what went wrong."""
    stopped_by: UserId | None = None
    origin: Origin = "slack"


@dataclass(frozen=True)
class Resumable:
    """A turn that the thread shows as ended, but that Mobilerun may still go on with."""

    turn: Turn
    outcome: str
    shown: ShownText
