"""The reason for a rejection. Only a requester can send it on, or one approver could both instruct and approve."""

from dataclasses import dataclass, replace

from bot.core import rights
from bot.core.card import Card, Closed
from bot.core.change import AuditFact, Change
from bot.core.ids import CardId, UserId
from bot.core.refusal import Reason, Refusal
from bot.core.requests import Request
from bot.core.rights import Actor
from bot.core.rules import asking
from bot.core.rules.deciding import Tap
from bot.core.task import Task

REASON_CHARS = 500


@dataclass(frozen=True)
class AddReason:
    tap: Tap
    user: UserId
    reason: str
    is_listed: bool

    def apply(self, change: Change) -> None:
        card, state = awaiting_reason(change.task, self.tap.card, self.user)
        if not self.is_listed:
            raise Refusal(Reason.NOT_OFFERED)
        reason = " ".join(self.reason.split())[:REASON_CHARS]
        change.put_card(card.in_state(replace(state, reason=reason, offer="send_reason" if card.requesters else None)))
        change.task = replace(change.task, active_at=change.now)
        change.audit.append(AuditFact("reason", card, self.user, "reject", self.tap.surface, reason))


@dataclass(frozen=True)
class SendReason:
    actor: Actor
    card: CardId
    request: Request
    """The reason, worded as a request of theirs."""

    def apply(self, change: Change) -> None:
        card, state = offering(change.task, self.card, "send_reason")
        rights.check_may_ask(self.actor)
        if self.actor.id not in card.requesters:
            raise Refusal(Reason.NOT_YOUR_REQUEST, card.requesters)
        change.put_card(card.in_state(replace(state, offer=None, reason_sent_by=self.actor.id)))
        asking.enqueue(change, self.request)


def awaiting_reason(task: Task, card_id: CardId, user: UserId) -> tuple[Card, Closed]:
    card, state = offering(task, card_id, "add_reason")
    if user not in state.decision.by:
        raise Refusal(Reason.NOT_YOUR_REJECTION, state.decision.by)
    return card, state


def offering(task: Task, card_id: CardId, offer: str) -> tuple[Card, Closed]:
    card = task.card(card_id)
    if not (card and isinstance(card.state, Closed) and card.state.offer == offer):
        raise Refusal(Reason.OLD_BUTTON)
    return card, card.state
