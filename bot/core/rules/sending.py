"""Waiting requests go to the assistant as one turn, and only once."""

from dataclasses import dataclass, replace

from bot.core.change import Change
from bot.core.evidence import HISTORY_LAG_S, Evidence
from bot.core.ids import HoldId, MessageTs, TurnId, UserId
from bot.core.notices import Cancelled, Remark
from bot.core.requests import HeldRequests, Obstacle, Request, app_among, authors
from bot.core.send import Attempt, Idle, MaybeSent, Queued, Running
from bot.core.task import Task
from bot.core.turn import CANCELLED, Bookmark, Turn


@dataclass(frozen=True)
class QueueForSlot:
    queued: bool

    def apply(self, change: Change) -> None:
        task = change.task
        if task.waiting and not task.possible_turn:
            change.task = replace(task, send=(task.queued or Queued(task.waiting[0].at)) if self.queued else Idle())


@dataclass(frozen=True)
class HoldRequests:
    """Trying again by itself would not help, or would not be safe."""

    obstacle: Obstacle
    reason: str = ""

    def apply(self, change: Change) -> None:
        send = change.task.send
        if isinstance(send, MaybeSent):  # That it may have arrived matters more than any other obstacle.
            _keep_looking_for(change, send.attempt)
            _leave_unconfirmed(change, send.attempt)
        elif not isinstance(send, Running):
            hold(change, self.obstacle, change.task.waiting, self.reason)


@dataclass(frozen=True)
class BeginSend:
    """Stored before the call. It changes nothing if the task has moved on since the prompt was written."""

    requests: tuple[Request, ...]
    generation: int
    bookmark: Bookmark
    remarks: tuple[str, ...] = ()
    quoted: tuple[UserId, ...] = ()
    read_up_to: MessageTs | None = None

    def is_current(self, task: Task) -> bool:
        return (self.requests, self.generation) == (task.waiting, task.session.generation)

    def apply(self, change: Change) -> None:
        task = change.task
        if task.possible_turn or not (self.is_current(task) and self.requests and task.session.id):
            return
        turn = Turn(
            TurnId(change.new_id()),
            self.bookmark,
            change.now,
            requesters=authors(self.requests),
            app=app_among(self.requests),
            asked_at=self.requests[0].post.ts,
            nudge=max(request.nudge for request in self.requests),
        )
        # From here on their words may be in the session, whatever the call answers.
        change.add_askers(turn.requesters, self.quoted)
        change.task = replace(
            change.task,
            requests=task.requests.without(self.requests.__contains__),
            session=change.task.session.reaching("used"),
            send=MaybeSent(Attempt(turn, self.requests, self.remarks, self.read_up_to), queued=task.queued),
        )


@dataclass(frozen=True)
class SendAnswered:
    """What the call itself showed."""

    arrived: Evidence
    hung_up: bool = False
    """The bot ended the call, for a Stop or by crashing."""

    def apply(self, change: Change) -> None:
        send = change.task.send
        if not isinstance(send, MaybeSent) or send.unanswered_at is not None:
            return
        if self.arrived == "yes":
            _arrived(change, send.attempt)
        elif self.arrived == "no":
            _never_arrived(change, send.attempt)
        else:
            change.task = replace(
                change.task, send=MaybeSent(send.attempt, unanswered_at=change.now, hung_up=self.hung_up)
            )


@dataclass(frozen=True)
class SendChecked:
    """What history, read at `read_at`, showed of a send that had no answer."""

    arrived: Evidence
    read_at: float
    running: Bookmark | None = None
    """A turn that is running, and may or may not be ours."""

    def apply(self, change: Change) -> None:
        send = change.task.send
        if not isinstance(send, MaybeSent) or send.unanswered_at is None:
            return
        attempt = send.attempt
        if self.arrived == "yes":
            _arrived(change, attempt)
        elif self.read_at - send.unanswered_at < HISTORY_LAG_S:
            return
        elif self.arrived == "no" and not send.hung_up:
            _keep_looking_for(change, attempt)
            _never_arrived(change, attempt)
        elif self.running:
            _leave_unconfirmed(change, attempt)
            begin(change, replace(attempt.turn, bookmark=self.running, origin="unsure"))
        else:
            HoldRequests("unconfirmed").apply(change)


@dataclass(frozen=True)
class MissedSendFound:
    turn: TurnId

    def apply(self, change: Change) -> None:
        attempt = next((missed for missed in change.task.missed if missed.turn.id == self.turn), None)
        if attempt and not change.task.possible_turn:
            _arrived(change, attempt)


@dataclass(frozen=True)
class OutsideTurnFound:
    bookmark: Bookmark

    def apply(self, change: Change) -> None:
        if not change.task.possible_turn:
            begin(change, Turn(TurnId(change.new_id()), self.bookmark, change.now, origin="outside"))


def hold(change: Change, obstacle: Obstacle, requests: tuple[Request, ...], reason: str = "") -> None:
    held = HeldRequests(HoldId(change.new_id()), obstacle, requests, reason)
    change.task = replace(change.task, requests=change.task.requests.holding(held))


def stop_missed_sends(change: Change, by: UserId) -> None:
    """Marks each missed send whose requests are no longer wanted, so that its turn is aborted if it turns up."""
    wanted = {request.post.ts for request in change.task.requests.all}
    missed = tuple(
        each if any(one.post.ts in wanted for one in each.requests) else replace(each, turn=each.turn.stopped(by))
        for each in change.task.missed
    )
    change.task = replace(change.task, missed=missed)


def begin(change: Change, turn: Turn) -> None:
    task = change.task
    notices = tuple(replace(notice, above=notice.above or turn.id) for notice in task.notices)
    continuable = task.continuable if turn.origin == "outside" else None
    change.task = replace(task, send=Running(turn), notices=notices, continuable=continuable)


def _keep_looking_for(change: Change, attempt: Attempt) -> None:
    others = tuple(missed for missed in change.task.missed if missed.turn.bookmark != attempt.turn.bookmark)
    change.task = replace(change.task, missed=(attempt, *others))


def _arrived(change: Change, attempt: Attempt) -> None:
    task, sent = change.task, [request.post.ts for request in attempt.requests]
    change.task = replace(
        task,
        requests=task.requests.without(lambda request: request.post.ts in sent),
        participants=task.participants.sent(*sent),
        session=task.session.prompted(attempt.read_up_to),
        missed=(),
        resumable=None,
    )
    for remark in attempt.remarks:
        change.notify(Remark(remark))
    begin(change, attempt.turn)


def _never_arrived(change: Change, attempt: Attempt) -> None:
    change.task = replace(change.task, send=change.task.queued or Idle())
    if attempt.turn.stopped_by:
        _cancelled(change, attempt, attempt.turn.stopped_by, may_have_arrived=False)
    else:
        change.task = replace(change.task, requests=change.task.requests.adding(*attempt.requests))


def _leave_unconfirmed(change: Change, attempt: Attempt) -> None:
    change.task = replace(change.task, send=Idle())
    if attempt.turn.stopped_by:
        _cancelled(change, attempt, attempt.turn.stopped_by, may_have_arrived=True)
    else:
        hold(change, "unconfirmed", attempt.requests)


def _cancelled(change: Change, attempt: Attempt, by: UserId, *, may_have_arrived: bool) -> None:
    change.task = replace(change.task, last_result=CANCELLED)
    if attempt.requests and not change.task.halted:
        change.notify(Cancelled(by, len(attempt.requests), may_have_arrived))
