"""People decide cards. The first valid decision wins, and counts only for what its card showed."""

from dataclasses import dataclass, replace

from bot.core import rights
from bot.core.ask import Answer
from bot.core.card import Card, ClosedUndecided, Decided, Decision, Open, Surface, Terms, Verdict
from bot.core.change import AuditFact, Change
from bot.core.ids import CardId, UserId
from bot.core.refusal import Reason, Refusal
from bot.core.requests import Request
from bot.core.rights import Actor
from bot.core.task import Task


@dataclass(frozen=True)
class Tap:
    card: CardId
    at: float
    surface: Surface


@dataclass(frozen=True)
class DecideApproval:
    tap: Tap
    user: UserId
    verdict: Verdict
    terms: Terms
    is_listed: bool
    """Whether they are among the approvers that the terms name."""
    lapsed: frozenset[UserId] = frozenset()
    """Those who have endorsed the card, and are no longer listed."""

    def apply(self, change: Change) -> None:
        card, state = open_card(change.task, self.tap.card)
        if not self.is_listed:
            raise Refusal(Reason.NOT_AN_APPROVER, self.terms.approvers)
        if not card.ask.approval or self.verdict not in card.choices(self.terms):
            raise Refusal(Reason.NOT_OFFERED)
        if turn := change.task.turn:
            change.put_turn(turn.decided_by(self.user))
        if self.verdict == "reject":
            return _decide(change, self.tap, "reject", (self.user,))
        _check_not_stopping(change.task)
        barred = change.task.barred_from_approving(self.terms)
        if self.user in barred:
            raise Refusal(Reason.OWN_REQUEST, self.terms.approvers)
        others = tuple(user for user in state.endorsed_by if user not in (self.user, *self.lapsed, *barred))
        if len(others) + 1 >= self.terms.approvals:
            return _decide(change, self.tap, self.verdict, (*others, self.user))
        if self.user in state.endorsed_by:
            raise Refusal(Reason.ALREADY_ENDORSED)
        change.put_card(card.in_state(replace(state, endorsed_by=(*others, self.user))))
        return change.audit.append(AuditFact("endorsed", card, self.user, self.verdict, self.tap.surface))


@dataclass(frozen=True)
class ViewFullRequest:
    tap: Tap
    user: UserId
    terms: Terms
    is_listed: bool

    def apply(self, change: Change) -> None:
        card, _ = open_card(change.task, self.tap.card)
        if not self.is_listed:
            raise Refusal(Reason.MAY_NOT_VIEW, self.terms.approvers)
        change.audit.append(AuditFact("viewed", card, self.user, surface=self.tap.surface))


@dataclass(frozen=True)
class AnswerQuestion:
    tap: Tap
    actor: Actor
    answers: dict[int, Answer]
    message: Request | None = None
    """The waiting message that the answer was taken from."""

    def apply(self, change: Change) -> None:
        card, state = _question_to_steer(change.task, self.tap, self.actor, "answer")
        _check_not_stopping(change.task)
        if self.message:
            self._take_message(change, self.message)
        change.add_askers((self.actor.id,))
        answers = dict(enumerate(state.stalled.answers)) if state.stalled else state.answers | self.answers
        if missing := [index for index in range(len(card.ask.questions)) if index not in answers]:
            change.put_card(card.in_state(replace(state, answers=answers)))
            change.hint = unanswered(card, missing)
        else:
            in_order = tuple(answers[index] for index in range(len(card.ask.questions)))
            _decide(change, self.tap, "answer", (self.actor.id,), in_order, self.message)

    def _take_message(self, change: Change, message: Request) -> None:
        if message not in change.task.waiting or change.task.undecided_question is None:
            raise Refusal(Reason.OLD_BUTTON)
        if message.post.user != self.actor.id:
            raise Refusal(Reason.NOT_YOUR_MESSAGE)
        change.task = replace(change.task, requests=change.task.requests.without(lambda request: request == message))


@dataclass(frozen=True)
class DismissQuestion:
    tap: Tap
    actor: Actor

    def apply(self, change: Change) -> None:
        _question_to_steer(change.task, self.tap, self.actor, "dismiss")
        _decide(change, self.tap, "dismiss", (self.actor.id,))


def open_card(task: Task, card_id: CardId) -> tuple[Card, Open]:
    """Refuses, saying who came first, unless the card still waits for a person."""
    card = task.card(card_id)
    if card and isinstance(card.state, Open):
        return card, card.state
    if card and card.decision:
        raise Refusal(Reason.TOO_LATE, card.decision.by, verdict=card.decision.verdict)
    raise Refusal(Reason.CHANGED if card and card.state == ClosedUndecided("changed") else Reason.TOO_LATE)


def unanswered(card: Card, indexes: list[int]) -> Refusal:
    first = card.ask.questions[indexes[0]]
    return Refusal(Reason.UNANSWERED, number=indexes[0] + 1, question=first.header or first.text, more=len(indexes) - 1)


def chosen(answer: Answer) -> str:
    """What people type may be a code or a password, so neither the thread nor the audit trail gets it."""
    labels = [selection["label"] for selection in answer if "label" in selection]
    return ", ".join(labels + ["(typed text)"] * any("custom" in selection for selection in answer))


def _question_to_steer(task: Task, tap: Tap, actor: Actor, verdict: Verdict) -> tuple[Card, Open]:
    card, state = open_card(task, tap.card)
    rights.check_may_steer(task, actor)
    if verdict not in card.choices(None):
        raise Refusal(Reason.NOT_OFFERED)
    return card, state


def _check_not_stopping(task: Task) -> None:
    if task.stopped_by:
        raise Refusal(Reason.STOPPING)


def _decide(
    change: Change,
    tap: Tap,
    verdict: Verdict,
    by: tuple[UserId, ...],
    answers: tuple[Answer, ...] = (),
    message: Request | None = None,
) -> None:
    card, state = open_card(change.task, tap.card)
    decision = Decision(change.new_id(), verdict, by, tap.at, tap.surface, answers, message)
    change.put_card(card.in_state(Decided(decision, state)))
    change.task = replace(change.task, active_at=change.now)
    change.audit.append(AuditFact("decided", card, by[-1], verdict, tap.surface, "; ".join(map(chosen, answers))))
