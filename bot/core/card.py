"""A card and its states. `MaybeDelivered` goes back to `Decided` only on proof.

Open ⇄ Decided ⇄ MaybeDelivered ─▶ Closed, and from each of the first three to ClosedUndecided
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Literal

from bot.core.ask import Answer, Approval, Ask
from bot.core.evidence import Evidence
from bot.core.ids import CardId, TurnId, UserId, unique
from bot.core.requests import Request
from bot.core.turn import Origin

ALLOW_EXPIRES_S = 120

Verdict = Literal["once", "always", "reject", "answer", "dismiss"]
Surface = Literal["thread", "dm", "home"]
"""Where a person tapped."""
Gone = Literal["elsewhere", "stopped", "ended", "changed"]
"""Why the assistant no longer waits on a card. `elsewhere` means that it got a reply, from whomever."""


@dataclass(frozen=True)
class Terms:
    """How one approval is to be decided."""

    approvers: tuple[str, ...]
    """People and user groups."""
    always: bool
    askers_may_approve: bool
    approvals: int


@dataclass(frozen=True)
class Decision:
    id: str
    verdict: Verdict
    by: tuple[UserId, ...]
    at: float
    surface: Surface
    answers: tuple[Answer, ...] = ()
    message: Request | None = None
    """The waiting message that was used as the answer. It waits again if the answer is not delivered."""

    @property
    def allows(self) -> bool:
        return self.verdict in ("once", "always")

    def expired(self, now: float) -> bool:
        return self.allows and now - self.at > ALLOW_EXPIRES_S


@dataclass(frozen=True)
class Open:
    endorsed_by: tuple[UserId, ...] = ()
    answers: dict[int, Answer] = field(default_factory=dict)
    """A card that is spread over several messages is submitted part by part."""
    stalled: Decision | None = None
    """A decision that Mobilerun may have, but has not acted on. Only the same one may be made again."""
    kind: Literal["open"] = "open"


@dataclass(frozen=True)
class Decided:
    """The decision has certainly not reached Mobilerun."""

    decision: Decision
    before: Open
    kind: Literal["decided"] = "decided"


@dataclass(frozen=True)
class MaybeDelivered:
    decision: Decision
    before: Open
    known_open: bool
    """Whether the card was seen to be open just before the call. Mobilerun may answer 200 to a closed one."""
    accepted: Evidence | None = None
    """What the call's answer said. None while it is in flight."""
    answered_at: float = 0
    gone: Gone | None = None
    """Set if the card closed while the call was in flight."""
    kind: Literal["maybe_delivered"] = "maybe_delivered"


@dataclass(frozen=True)
class Closed:
    decision: Decision
    confirmed: bool
    reason: str = ""
    """Why it was rejected, if whoever did has said."""
    offer: Literal["add_reason", "send_reason"] | None = None
    """What can still be done about a rejection. The card stays in its task for as long as there is one."""
    reason_sent_by: UserId | None = None
    kind: Literal["closed"] = "closed"


@dataclass(frozen=True)
class ClosedUndecided:
    why: Gone
    kind: Literal["closed_undecided"] = "closed_undecided"


CardState = Open | Decided | MaybeDelivered | Closed | ClosedUndecided


@dataclass(frozen=True)
class Audience:
    """Who has been told of a card."""

    copies: tuple[UserId, ...] = ()
    """Who has it by direct message."""
    complete: bool = False
    """Whether everyone who should get a copy at once has been found."""
    too_few: bool = False
    """Whether too few people may approve it for it ever to be allowed."""
    reminders: int = 0
    reminded_at: float | None = None


@dataclass(frozen=True)
class Card:
    """Its ask never changes. If Mobilerun changes the request, this card closes and another is raised."""

    id: CardId
    turn: TurnId
    ask: Ask
    origin: Origin
    requesters: tuple[UserId, ...]
    opened_at: float
    state: CardState = field(default_factory=Open)
    app: str | None = None
    audience: Audience = Audience()
    in_history: bool = False
    always_refused: bool = False
    earlier_decision: Decision | None = None
    """One for the card that this replaced, which Mobilerun may take for an answer to this one."""

    @property
    def closed(self) -> bool:
        return isinstance(self.state, Closed | ClosedUndecided)

    @property
    def for_slack(self) -> bool:
        """A question in a turn from outside Slack is for whoever started that turn, and nobody here is shown it."""
        return self.origin != "outside" or self.ask.approval is not None

    @property
    def awaited(self) -> bool:
        """Whether the assistant waits on it, for all that the bot knows."""
        return not self.closed and not (isinstance(self.state, MaybeDelivered) and self.state.gone)

    @property
    def decision(self) -> Decision | None:
        return None if isinstance(self.state, Open | ClosedUndecided) else self.state.decision

    @property
    def as_offered(self) -> Open | None:
        """The state that its buttons stand for. They stay until a decision is known to have had its effect."""
        if isinstance(self.state, Closed | ClosedUndecided):
            return None
        return self.state if isinstance(self.state, Open) else self.state.before

    @property
    def endorsed_by(self) -> tuple[UserId, ...]:
        return self.as_offered.endorsed_by if self.as_offered else ()

    def choices(self, terms: Terms | None) -> tuple[Verdict, ...]:
        """What the card offers, and all that it accepts."""
        approval, offered = self.ask.approval, self.as_offered
        choices: tuple[Verdict, ...]
        if not approval:
            choices = ("answer", "dismiss")
        elif not approval.action:
            choices = ("reject",)
        elif terms and terms.always and approval.accepts_always and not self.always_refused:
            choices = ("once", "always", "reject")
        else:
            choices = ("once", "reject")
        if offered and offered.stalled:
            return tuple(choice for choice in choices if choice == offered.stalled.verdict)
        return choices if offered else ()

    def is_open_in(self, asks: Iterable[Ask]) -> Evidence:
        """A listing that lacks the card, or shows it with other content, may only be behind."""
        listed = [ask for ask in asks if self.ask.is_same(ask)]
        if not all(ask.open for ask in listed):
            return "no"
        return "yes" if listed and all(ask.digest == self.ask.digest for ask in listed) else "unknown"

    @property
    def has_an_offer(self) -> bool:
        return isinstance(self.state, Closed) and self.state.offer is not None

    def retired(self) -> "Card":
        return self.in_state(replace(self.state, offer=None)) if isinstance(self.state, Closed) else self

    def reduced_to(self, shown: Approval) -> "Card":
        """Only the copy of whoever decided has anything more to show."""
        copies = tuple(person for person in self.audience.copies if self.decision and person in self.decision.by)
        return replace(self, ask=replace(self.ask, approval=shown), audience=replace(self.audience, copies=copies))

    def in_state(self, state: CardState) -> "Card":
        return replace(self, state=state)

    def copied_to(self, people: tuple[UserId, ...]) -> "Card":
        return replace(self, audience=replace(self.audience, copies=unique(*self.audience.copies, *people)))
