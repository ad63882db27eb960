"""`apply`, the only way that a task changes."""

import hashlib
from dataclasses import dataclass, field, replace
from typing import Literal, Protocol

from bot.core.card import Card
from bot.core.ids import NoticeId, UserId
from bot.core.notices import Notice, Topic
from bot.core.refusal import Refusal
from bot.core.send import Idle, MaybeSent, Queued, Running
from bot.core.task import Task
from bot.core.turn import Turn

AuditEvent = Literal[
    "shown",
    "viewed",
    "refused",
    "endorsed",
    "decided",
    "delivered",
    "undelivered",
    "unconfirmed",
    "closed",
    "stopped",
    "reason",
    "screen",
    "turn",
    "exported",
    "restored",
]


@dataclass(frozen=True)
class AuditFact:
    event: AuditEvent
    card: Card | None = None
    person: str = ""
    choice: str = ""
    surface: str = ""
    detail: str = ""
    turn: Turn | None = None


@dataclass
class Change:
    """A task after an input, with what must be stored beside it. A rule builds one up."""

    task: Task
    now: float
    audit: list[AuditFact] = field(default_factory=list)
    hint: Refusal | None = None
    """What to tell the person, if their input was taken but did not do all that they meant."""

    def new_id(self) -> str:
        """Derived, so that `apply` stays pure. The time keeps it unique even in a store restored from a backup."""
        self.task = replace(self.task, ids_issued=self.task.ids_issued + 1)
        return hashlib.sha256(f"{self.task.key}:{self.task.ids_issued}:{self.now}".encode()).hexdigest()[:16]

    def notify(self, topic: Topic, to: UserId | None = None) -> None:
        notice = Notice(NoticeId(self.new_id()), topic, to)
        self.task = replace(self.task, notices=(*self.task.notices, notice))

    def put_card(self, card: Card) -> None:
        cards = {each.id: each for each in (*self.task.cards, card)}
        self.task = replace(self.task, cards=tuple(cards.values()))

    def put_turn(self, turn: Turn) -> None:
        """Replace the turn that is running, or that may be."""
        send = self.task.send
        if isinstance(send, MaybeSent):
            self.task = replace(self.task, send=replace(send, attempt=replace(send.attempt, turn=turn)))
        else:
            self.task = replace(self.task, send=Running(turn))

    def add_askers(self, askers: tuple[UserId, ...], quoted: tuple[UserId, ...] = ()) -> None:
        task = self.task
        self.task = replace(
            task, session=task.session.joined_by(askers, quoted), participants=task.participants.including(askers)
        )


class Input(Protocol):
    """Something that a person did, or that a worker observed."""

    def apply(self, change: Change) -> None:
        """Raises `Refusal` if it may not be done. An observation that no longer applies changes nothing."""


def apply(task: Task, *inputs: Input, now: float) -> Change | Refusal:
    """All of the inputs take effect, or none."""
    change = Change(task, now)
    try:
        for each in inputs:
            each.apply(change)
    except Refusal as refusal:
        return refusal
    change.task = _with_consequences(task, change.task)
    change.audit = [fact for fact in change.audit if not fact.card or fact.card.for_slack or fact.person]
    return change


def _with_consequences(before: Task, task: Task) -> Task:
    """What follows from any rule that leaves nothing waiting, leaves the session, or ends the work."""
    if not task.waiting and isinstance(task.send, Idle | Queued):
        task = replace(task, send=Idle())
    if not (task.requests.all or task.possible_turn):  # A send that was stopped must be aborted if it turns up.
        task = replace(task, missed=tuple(missed for missed in task.missed if missed.turn.stopped_by))
    if task.session.generation != before.session.generation:
        task = replace(task, missed=(), resumable=None)
    if (before.busy and not task.busy) or len(task.ended) > len(before.ended):
        task = replace(task, round=task.round + 1)
    return task
