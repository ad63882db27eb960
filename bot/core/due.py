"""The work that a task calls for. A restart loads the task and asks this again."""

from dataclasses import dataclass
from typing import Literal

from bot.core.ids import CardId, TurnId
from bot.core.notices import SetAside
from bot.core.task import Task


@dataclass(frozen=True)
class Job:
    kind: Literal["send", "follow", "abort", "deliver", "find_approvers", "tidy"]
    turn: TurnId | None = None
    card: CardId | None = None


def due(task: Task, now: float) -> frozenset[Job]:
    if isinstance(task.halted, SetAside) and (task.possible_turn or any(not card.closed for card in task.cards)):
        return frozenset({Job("abort")})  # Any of the other jobs may be the one that kept failing.
    jobs = {Job("abort")} if task.stopped_by else set()
    if task.turn:
        jobs.add(Job("follow", task.turn.id))
    elif task.busy:
        jobs.add(Job("send"))
    elif task.tidy_at is not None and task.tidy_at <= now:
        jobs.add(Job("tidy"))
    for card in task.cards:
        if card.decision and not card.closed:
            jobs.add(Job("deliver", card=card.id))
        elif card.awaited and card.ask.approval and not card.audience.complete:
            jobs.add(Job("find_approvers", card=card.id))
    return frozenset(jobs)
