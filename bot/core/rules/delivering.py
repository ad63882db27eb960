"""A decision goes to Mobilerun. Its card claims it only on proof.

Proof has three parts: the card was seen open just before the call, the call was accepted, and the card was then seen
closed. With less, a decision that may have arrived is shown as unconfirmed.
"""

from dataclasses import dataclass, replace

from bot.core.card import Card, Closed, ClosedUndecided, Decided, Decision, Gone, MaybeDelivered, Open
from bot.core.change import AuditEvent, AuditFact, Change
from bot.core.evidence import HISTORY_LAG_S, Evidence
from bot.core.ids import CardId, UserId
from bot.core.notices import Reopened, Stalled, Undelivered
from bot.core.task import Task

UNVERIFIED_AFTER_S = 8
"""How long a decision that allows nothing waits for history before it goes without."""


@dataclass(frozen=True)
class BeginDelivery:
    """Stored before the call. The card stays `Decided` if the evidence is not enough for this decision."""

    card: CardId
    open_in_history: Evidence
    open_in_replay: Evidence = "unknown"
    thread_read: bool = True
    """False while the thread may hold a stop that the bot has missed."""

    def apply(self, change: Change) -> None:
        card = change.task.card(self.card)
        if not card or not isinstance(card.state, Decided):
            return
        decision, seen = card.state.decision, (self.open_in_history, self.open_in_replay)
        # Always can't be undone, so a replay, which Mobilerun serves only as best it can, is not enough for it.
        known_open = self.open_in_history == "yes" or (decision.verdict != "always" and seen == ("unknown", "yes"))
        may_go_unverified = not decision.allows and "no" not in seen and change.now - decision.at > UNVERIFIED_AFTER_S
        if decision.allows and not self.thread_read:
            if decision.expired(change.now):
                withdraw(change, card, "unread")
        elif decision.expired(change.now):
            withdraw(change, card, "expired" if known_open else "unverified")
        elif (known_open or may_go_unverified) and may_call(change.task, card, change.now):
            change.put_card(card.in_state(MaybeDelivered(decision, card.state.before, known_open)))


@dataclass(frozen=True)
class DeliveryAnswered:
    """What the call itself showed. A crash during it counts as `unknown`."""

    card: CardId
    accepted: Evidence
    refusal: Undelivered | None = None
    """With `no`: why trying again would not help."""
    reason: str = ""

    def apply(self, change: Change) -> None:
        card = change.task.card(self.card)
        if not card or not isinstance(state := card.state, MaybeDelivered) or state.accepted is not None:
            return
        if self.accepted == "no":
            card = replace(card, always_refused=card.always_refused or self.refusal == "no-always")
            card = card.in_state(Decided(state.decision, state.before))
        else:
            card = card.in_state(replace(state, accepted=self.accepted, answered_at=change.now))
        change.put_card(card)
        if state.gone:
            no_longer_awaited(change, card, state.gone)
        elif self.accepted == "no":
            _after_no_delivery(change, card, self.refusal, self.reason)


@dataclass(frozen=True)
class DeliveryChecked:
    """What history, read at `read_at`, showed of a card that has not been seen to close since its call."""

    card: CardId
    still_open: Evidence
    read_at: float

    def apply(self, change: Change) -> None:
        card = change.task.card(self.card)
        if not card or not isinstance(state := card.state, MaybeDelivered) or state.accepted is None:
            return
        if self.still_open == "no" or self.read_at - state.answered_at < HISTORY_LAG_S:
            return
        decision = state.decision
        if state.accepted == "unknown" and self.still_open == "yes":
            change.put_card(card := card.in_state(Decided(decision, state.before)))
            _after_no_delivery(change, card, None, "")
        elif state.accepted == "yes" and self.still_open == "unknown" and not decision.allows:
            if turn := change.task.turn:  # If history ever lists it as open, it gets a new card.
                change.put_turn(turn.remembering(card.ask, may_return=True))
            _close(change, card, decision, confirmed=False)
        else:
            change.put_card(card.in_state(replace(state.before, stalled=decision)))
            _record(change, "unconfirmed", card, decision, "nothing shows that Mobilerun acted on it")
            change.notify(Stalled(decision.by[-1], decision.verdict), _where_to_tell(decision))


def may_call(task: Task, card: Card, now: float) -> bool:
    """Asked again just before the call, since the task may change while `BeginDelivery` is being stored."""
    assert card.decision
    return card.awaited and not (card.decision.allows and (task.stopped_by or card.decision.expired(now)))


def in_doubt(card: Card) -> Decision | None:
    """A decision that Mobilerun may have for this card."""
    if isinstance(card.state, MaybeDelivered):
        return card.state.decision
    return (card.as_offered.stalled if card.as_offered else None) or card.earlier_decision


def no_longer_awaited(change: Change, card: Card, why: Gone) -> None:
    """Mobilerun has closed the card, or ended its turn."""
    match state := card.state:
        case MaybeDelivered(accepted=None):  # The call's answer may yet show what happened.
            change.put_card(card.in_state(replace(state, gone=state.gone or why)))
            _note_declined(change, card, state.decision, confirmed=state.known_open and why == "elsewhere")
        case MaybeDelivered():
            proven = state.known_open and state.accepted == "yes" and why == "elsewhere"
            _close(change, card, state.decision, confirmed=proven)
        case Decided():
            no_longer_awaited(change, withdraw(change, card, None, "the card had closed"), why)
        case Open() if (decision := in_doubt(card)) and (state.stalled or why == "elsewhere"):
            _close(change, card, decision, confirmed=False)
        case Open():
            change.put_card(card.in_state(ClosedUndecided(why)))
            change.audit.append(AuditFact("closed", card, detail=why))


def withdraw(change: Change, card: Card, why: Undelivered | None, detail: str = "", reason: str = "") -> Card:
    """Take back a decision that certainly has not arrived. With `why`, whoever made it is told."""
    assert isinstance(card.state, Decided)
    decision, task = card.state.decision, change.task
    if decision.message and not (task.halted or task.participants.stopped_since(decision.message.post.ts)):
        change.task = replace(task, requests=task.requests.adding(decision.message))
    change.put_card(card := card.in_state(card.state.before))
    _record(change, "undelivered", card, decision, detail or why or "")
    if why:
        change.notify(Reopened(decision.by[-1], decision.verdict, why, reason), _where_to_tell(decision))
    return card


def withdraw_allows(change: Change) -> None:
    for card in change.task.cards:
        if isinstance(card.state, Decided) and card.state.decision.allows:
            withdraw(change, card, None, "the task was stopped")


def _after_no_delivery(change: Change, card: Card, refusal: Undelivered | None, reason: str) -> None:
    if refusal:
        withdraw(change, card, refusal, reason=reason)
    elif change.task.stopped_by:
        withdraw_allows(change)


def _close(change: Change, card: Card, decision: Decision, *, confirmed: bool) -> None:
    change.put_card(
        card.in_state(Closed(decision, confirmed, offer="add_reason" if decision.verdict == "reject" else None))
    )
    _record(change, "delivered" if confirmed else "unconfirmed", card, decision)
    _note_declined(change, card, decision, confirmed=confirmed)


def _note_declined(change: Change, card: Card, decision: Decision, *, confirmed: bool) -> None:
    if (turn := change.task.turn) and turn.id == card.turn and decision.verdict in ("reject", "dismiss"):
        change.put_turn(
            turn.with_declined(
                "dismissed" if decision.verdict == "dismiss" else "rejected" if confirmed else "unconfirmed"
            )
        )


def _record(change: Change, event: AuditEvent, card: Card, decision: Decision, detail: str = "") -> None:
    change.audit.append(AuditFact(event, card, decision.by[-1], decision.verdict, decision.surface, detail))


def _where_to_tell(decision: Decision) -> UserId | None:
    """Someone who tapped on a copy or on Home may not be able to see the thread."""
    return None if decision.surface == "thread" else decision.by[-1]
