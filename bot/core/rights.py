"""Who may do what in a task. Slack is asked about a person beforehand, and the answers come in as an `Actor`."""

from dataclasses import dataclass

from bot.core.ids import UserId
from bot.core.refusal import Reason, Refusal
from bot.core.task import Task


@dataclass(frozen=True)
class Actor:
    id: UserId
    may_ask: bool = False
    """They may use the bot now, and can see the task's conversation."""
    is_approver: bool = False
    """They are among `APPROVERS`."""
    may_decide: bool = False
    """They may decide one of the task's open approvals."""


def may_steer(task: Task, actor: Actor) -> bool:
    """Answer a question, release a held request, or change the task. After `new`, the starter stands in."""
    return actor.is_approver or (actor.may_ask and actor.id in (task.askers or (task.participants.starter,)))


def may_stop(task: Task, actor: Actor) -> bool:
    """Whoever asked for the turn, or has decided in it, needs no look-up, so nothing at Slack can delay their Stop."""
    return actor.id in _involved(task) or actor.may_decide or may_steer(task, actor)


def check_may_ask(actor: Actor) -> None:
    if not actor.may_ask:
        raise Refusal(Reason.MAY_NOT_ASK)


def check_may_steer(task: Task, actor: Actor) -> None:
    if not may_steer(task, actor):
        raise _no_right(task, actor)


def check_may_stop(task: Task, actor: Actor) -> None:
    if not may_stop(task, actor):
        raise _no_right(task, actor)


def _involved(task: Task) -> tuple[UserId, ...]:
    if task.possible_turn:
        return task.possible_turn.requesters + task.possible_turn.deciders
    return tuple(request.post.user for request in task.waiting if request.post.user in task.askers)


def _no_right(task: Task, actor: Actor) -> Refusal:
    return Refusal(Reason.MAY_NOT_STEER, [asker for asker in task.askers if asker != actor.id])
