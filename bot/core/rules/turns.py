"""A running turn shares files, ends, and sometimes resumes."""

from dataclasses import dataclass, field, replace
from typing import get_args

from bot.core.change import AuditFact, Change
from bot.core.ids import TurnId, UserId
from bot.core.post import Post
from bot.core.requests import AccountObstacle, Request
from bot.core.rules import delivering, sending
from bot.core.send import Idle
from bot.core.turn import EndedTurn, FinalReply, Result, Resumable, ShownText, Turn, digest_of, failed

MOST_NUDGES = 2
# After these, a message that was written beforehand must not restart the work by itself.
_NEEDS_A_PERSON = ("session-lost", "aborted-budget", "aborted-hard-limit")
# Mobilerun restarted, or the bot gave the turn up without seeing it end.
_MAY_RESUME = ("aborted-shutdown", "unreadable", "ended", *get_args(AccountObstacle))


@dataclass(frozen=True)
class FileProgressed:
    turn: TurnId
    file: int
    slack_id: str | None
    """Stored before the file is shared. None once it has been shared, or given up."""

    def apply(self, change: Change) -> None:
        if (turn := change.task.turn) and turn.id == self.turn:
            change.put_turn(turn.with_file(self.file, self.slack_id))


@dataclass(frozen=True)
class TurnEnded:
    turn: TurnId
    outcome: str
    at: float
    reply: FinalReply = field(default_factory=FinalReply)
    reasons: tuple[str, ...] = ()
    no_output: bool = False
    """It failed before the assistant had said or done anything."""

    def apply(self, change: Change) -> None:
        turn = change.task.turn
        if not turn or turn.id != self.turn:
            return
        had_cards = bool(turn.past_asks or change.task.open_cards)
        # A turn can't complete while a card waits, so each of its cards got a reply.
        for card in change.task.open_cards:
            delivering.no_longer_awaited(
                change, card, "stopped" if turn.stopped_by else "elsewhere" if self.outcome == "completed" else "ended"
            )
        turn = change.task.turn or turn
        change.task = replace(change.task, send=Idle())
        failed_to_start = self.no_output and turn.origin == "slack" and not (had_cards or turn.stopped_by)
        change.audit.append(AuditFact("turn", detail="failed-to-start" if failed_to_start else self.outcome, turn=turn))
        if failed_to_start and turn.nudge < MOST_NUDGES:
            _nudge(change, turn)
        elif turn.origin == "outside":
            self._record_outside(change, turn)
        else:
            self._record(change, turn, "failed-to-start" if failed_to_start else self.outcome)
        if self.outcome == "session-lost":
            change.task = replace(change.task, session=change.task.session.lost())

    def _record(self, change: Change, turn: Turn, outcome: str) -> None:
        task, seconds = change.task, self.at - turn.started_at
        result = Result(outcome, turn.declined, self.reply.last_words)
        ended = EndedTurn(turn.id, turn.requesters, result, seconds, self.reply, self.reasons, turn.stopped_by)
        change.task = replace(task, ended=(*task.ended, ended), last_result=result, active_at=change.now)
        if outcome in _MAY_RESUME:
            shown = ShownText(self.reply.starts_at + len(self.reply.text), digest_of(self.reply.text))
            change.task = replace(change.task, resumable=Resumable(turn, outcome, shown))
        if (failed(outcome) or (outcome == "aborted-fe" and turn.stopped_by)) and not task.halted:
            if outcome in _NEEDS_A_PERSON and not turn.stopped_by:
                sending.hold(change, "interrupted", task.waiting)
            change.task = replace(change.task, continuable=None if change.task.waiting else turn.id)

    def _record_outside(self, change: Change, turn: Turn) -> None:
        """It is kept without its text, until its cards are shown as closed. It is not the task's result."""
        result, seconds = Result(self.outcome), self.at - turn.started_at
        ended = EndedTurn(turn.id, (), result, seconds, FinalReply(), stopped_by=turn.stopped_by, origin="outside")
        change.task = replace(change.task, ended=(*change.task.ended, ended))


@dataclass(frozen=True)
class TurnResumed:
    """It goes on as a turn with a new id, below the ending that the thread already shows."""

    def apply(self, change: Change) -> None:
        task = change.task
        if task.resumable and not task.possible_turn:
            turn = task.resumable.turn
            past_asks = tuple(replace(past, may_return=True) for past in turn.past_asks)
            change.task = replace(task, resumable=None)
            sending.begin(
                change,
                replace(turn, id=TurnId(change.new_id()), past_asks=past_asks, shown_before=task.resumable.shown),
            )


def _nudge(change: Change, turn: Turn) -> None:
    """The request is in the session already, so sending it again would double it."""
    assert turn.asked_at
    if not change.task.waiting:
        posts = [Post(turn.asked_at, user, "") for user in turn.requesters]
        posts += [Post(turn.asked_at, UserId(""), "", app=turn.app)] if turn.app else []
        nudges = (Request(post, change.now, nudge=turn.nudge + 1) for post in posts)
        change.task = replace(change.task, requests=change.task.requests.adding(*nudges))
