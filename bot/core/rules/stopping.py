"""A person stops the task, or the bot must."""

from dataclasses import dataclass, replace

from bot.core import rights
from bot.core.card import MaybeDelivered, Surface
from bot.core.change import AuditFact, Change
from bot.core.ids import MessageTs, UserId, unique
from bot.core.notices import ROOT_DELETED, Cancelled, News, SetAside, Unreachable
from bot.core.refusal import Reason, Refusal
from bot.core.requests import LATE_AFTER_S, Request, Requests, authors
from bot.core.rights import Actor
from bot.core.rules import delivering, sending, turns
from bot.core.turn import CANCELLED


@dataclass(frozen=True)
class Stop:
    actor: Actor
    ts: MessageTs
    """When it was typed or tapped. Slack may deliver it late, so it spares whatever was asked after that."""
    surface: Surface = "thread"
    round: int | None = None
    """For a button, the round that it was posted in."""
    said_more: bool = False

    def apply(self, change: Change) -> None:
        task, user = change.task, self.actor.id
        may_resume = task.resumable if task.resumable and not task.resumable.turn.stopped_by else None
        if self.round is None and not (task.busy or task.requests.held or may_resume):
            raise Refusal(Reason.NOTHING_TO_STOP)
        rights.check_may_stop(task, self.actor)
        if self.round is not None and (self.round != task.round or not task.busy):
            raise Refusal(Reason.OLD_BUTTON)
        turn = task.possible_turn
        # A turn from outside Slack has no message, and began some time before the bot noticed it.
        if turn and self._covers(turn.asked_at or MessageTs(str(turn.started_at - LATE_AFTER_S))):
            change.put_turn(turn.stopped(user))
            delivering.withdraw_allows(change)
        if may_resume:
            change.task = replace(change.task, resumable=replace(may_resume, turn=may_resume.turn.stopped(user)))
        if may_resume and not task.busy:
            change.notify(News("will_not_resume"))
        self._cancel_requests(change)
        task = replace(change.task, participants=task.participants.stopped(self.ts))
        change.task = task if task.busy else replace(task, last_result=CANCELLED)
        sending.stop_missed_sends(change, user)
        change.audit.append(AuditFact("stopped", None, user, "stop", self.surface))
        change.hint = Refusal(Reason.REST_NOT_SENT) if self.said_more else None

    def _covers(self, ts: MessageTs) -> bool:
        return self.round is not None or float(ts) <= float(self.ts)

    def _cancel_requests(self, change: Change) -> None:
        def covered(request: Request) -> bool:
            return self._covers(request.post.ts)

        requests = change.task.requests
        in_doubt = [each for hold in requests.held if hold.obstacle == "unconfirmed" for each in hold.requests]
        change.task = replace(change.task, requests=requests.without(covered))
        for may_have_arrived in (False, True):
            if count := sum(covered(each) and (each in in_doubt) == may_have_arrived for each in requests.all):
                change.notify(Cancelled(self.actor.id, count, may_have_arrived))


@dataclass(frozen=True)
class StopAndSend:
    """Aborts the turn, so that what is waiting goes next. A running turn can't be steered in any other way."""

    actor: Actor
    round: int

    def apply(self, change: Change) -> None:
        task = change.task
        rights.check_may_stop(task, self.actor)
        if self.round != task.round or not (task.turn and task.waiting):
            raise Refusal(Reason.OLD_BUTTON)
        change.task = replace(task, requests=task.requests.confirmed(change.now))
        change.put_turn(task.turn.stopped(self.actor.id))
        delivering.withdraw_allows(change)
        change.audit.append(AuditFact("stopped", None, self.actor.id, "stop_and_send", "thread"))


@dataclass(frozen=True)
class Halt:
    """The bot stops the task by itself, because it can't post in the thread, or because it keeps failing on it."""

    why: Unreachable | SetAside
    bot: UserId

    def apply(self, change: Change) -> None:
        task, turn = change.task, change.task.possible_turn
        if task.halted and (isinstance(task.halted, SetAside) or isinstance(self.why, Unreachable)):
            return
        ended = [user for each in task.ended for user in each.requesters]
        askers = task.askers if isinstance(self.why, SetAside) else ()
        if task.busy or self.why != ROOT_DELETED:
            for user in unique(*(turn.requesters if turn else ()), *authors(task.requests.all), *ended, *askers):
                change.notify(self.why, to=user)
        if turn and not task.has_an_outside_turn:  # Trouble in our thread is no reason to abort someone else's turn.
            change.put_turn(turn.stopped(self.bot))
            delivering.withdraw_allows(change)
        change.task = replace(change.task, halted=self.why, requests=Requests(), continuable=None, resumable=None)


@dataclass(frozen=True)
class AbortedAfterSetAside:
    """No other job runs for a task that is set aside, so this closes whatever they had left open."""

    def apply(self, change: Change) -> None:
        if not isinstance(change.task.halted, SetAside):
            return
        for card in change.task.cards:
            if isinstance(card.state, MaybeDelivered):
                delivering.DeliveryAnswered(card.id, "unknown").apply(change)
        if change.task.turn:
            turns.TurnEnded(change.task.turn.id, "set-aside", change.now).apply(change)
        else:
            sending.HoldRequests("unconfirmed").apply(change)
