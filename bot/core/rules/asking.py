"""People write requests, change them, and release or cancel those that are held."""

import math
from dataclasses import dataclass, replace

from bot.core import rights
from bot.core.change import Change
from bot.core.ids import HoldId, MessageTs, TaskKey, TurnId, UserId
from bot.core.notices import ROOT_DELETED, Cancelled
from bot.core.post import Post
from bot.core.refusal import Reason, Refusal
from bot.core.requests import LATE_AFTER_S, HeldRequests, Request, authors
from bot.core.rights import Actor
from bot.core.rules import sending
from bot.core.send import MaybeSent
from bot.core.task import Task
from bot.core.turn import CANCELLED

MOST_WAITING = 50
MOST_UNSENT_CHARS = 100_000
"""In one thread. All of them may go as one prompt."""
TELL_TO_MENTION_EVERY_S = 600


@dataclass(frozen=True)
class PeopleSpoke:
    messages: tuple[tuple[UserId, MessageTs], ...]
    whole_thread: bool = False

    def apply(self, change: Change) -> None:
        participants = change.task.participants.with_messages(self.messages, whole_thread=self.whole_thread)
        change.task = replace(change.task, participants=participants)


@dataclass(frozen=True)
class MessageHandled:
    """It is never taken again, nor quoted to the assistant as context."""

    ts: MessageTs
    why_not_sent: Refusal | None = None

    def apply(self, change: Change) -> None:
        change.task = replace(change.task, participants=change.task.participants.handled(self.ts))
        change.hint = self.why_not_sent or change.hint


@dataclass(frozen=True)
class MentionMissing:
    """The starter followed up without a mention, in a thread where that may be meant for someone else."""

    def apply(self, change: Change) -> None:
        participants = change.task.participants
        if change.now - (participants.told_to_mention_at or -math.inf) > TELL_TO_MENTION_EVERY_S:
            change.task = replace(change.task, participants=participants.told_to_mention(change.now))
            change.hint = Refusal(Reason.MENTION_ME)


@dataclass(frozen=True)
class MakeRequest:
    actor: Actor
    request: Request
    card_in: TaskKey | None = None
    """Another task, whose card the message may have been meant for."""
    missed: bool = False
    """Whether Slack did not deliver the message, and the bot found it by reading."""
    predates_the_store: bool = False
    """An edit brought it up again, and a store that has since been lost may have sent it."""

    def apply(self, change: Change) -> None:
        task, ts = change.task, self.request.post.ts
        rights.check_may_ask(self.actor)
        if task.participants.has_handled(ts):
            return
        if task.participants.stopped_since(ts):
            MessageHandled(ts, Refusal(Reason.STOPPED_MEANWHILE)).apply(change)
            return
        if len(task.requests.all) >= MOST_WAITING:
            raise Refusal(Reason.TOO_MANY_WAITING, limit=MOST_WAITING)
        if task.halted == ROOT_DELETED:
            raise Refusal(Reason.ROOT_GONE)
        participants = task.participants.started_by(self.actor.id, at_root=ts == task.root)
        change.task = replace(task, participants=participants.handled(ts))
        enqueue(change, replace(self.request, may_answer=not task.busy or rights.may_steer(task, self.actor)))
        if too_much := _too_much_text(change.task):
            raise too_much
        if self.card_in:
            sending.hold(change, "card-waiting", change.task.waiting, self.card_in)
        elif self.predates_the_store:
            sending.hold(change, "unconfirmed", tuple(each for each in change.task.waiting if each.post.ts == ts))
        elif self.missed:
            _hold_if_late(change, ts)


@dataclass(frozen=True)
class AppStartsTask:
    """An app can start a task, and do nothing else."""

    app: str
    request: Request
    missed: bool = False

    def apply(self, change: Change) -> None:
        task, ts = change.task, self.request.post.ts
        if not task.exists:
            participants = task.participants.started_by(UserId(self.app), at_root=ts == task.root).handled(ts)
            change.task = replace(task, participants=participants, session=task.session.started_by_app(self.app))
            enqueue(change, self.request)
            if self.missed:
                _hold_if_late(change, ts)


@dataclass(frozen=True)
class EditRequest:
    post: Post

    def apply(self, change: Change) -> None:
        task, send = change.task, change.task.send
        if isinstance(send, MaybeSent):  # If it turns out not to have arrived, it goes as edited.
            edited = tuple(request.edited(self.post) for request in send.attempt.requests)
            send = replace(send, attempt=replace(send.attempt, requests=edited))
        change.task = replace(task, requests=task.requests.edited(self.post), send=send)
        if _unsent_chars(change.task) > _unsent_chars(task) and (too_much := _too_much_text(change.task)):
            WithdrawRequest(self.post.ts, too_much).apply(change)


@dataclass(frozen=True)
class WithdrawRequest:
    """Its message was deleted, or edited into something that can't be sent."""

    ts: MessageTs
    why: Refusal | None = None

    def apply(self, change: Change) -> None:
        task, send = change.task, change.task.send
        if isinstance(send, MaybeSent):
            kept = tuple(request for request in send.attempt.requests if request.post.ts != self.ts)
            send = replace(send, attempt=replace(send.attempt, requests=kept))
        change.task = replace(task, requests=task.requests.without(lambda each: each.post.ts == self.ts), send=send)
        change.hint = self.why if change.task != task else None


@dataclass(frozen=True)
class Continue:
    actor: Actor
    turn: TurnId
    ts: MessageTs

    def apply(self, change: Change) -> None:
        rights.check_may_ask(self.actor)
        if change.task.continuable != self.turn:
            raise Refusal(Reason.OLD_BUTTON)
        enqueue(change, Request(Post(self.ts, self.actor.id, ""), change.now, nudge=1))


@dataclass(frozen=True)
class SendHeld:
    actor: Actor
    hold: HoldId

    def apply(self, change: Change) -> None:
        hold = _take_hold(change, self.actor, self.hold)
        without_thread = hold.obstacle == "unread"
        enqueue(change, *(replace(request, at=change.now, without_thread=without_thread) for request in hold.requests))


@dataclass(frozen=True)
class CancelHeld:
    actor: Actor
    hold: HoldId

    def apply(self, change: Change) -> None:
        hold = _take_hold(change, self.actor, self.hold)
        change.task = replace(change.task, last_result=change.task.last_result or CANCELLED)
        sending.stop_missed_sends(change, self.actor.id)
        change.notify(Cancelled(self.actor.id, len(hold.requests), hold.obstacle == "unconfirmed"))


def enqueue(change: Change, *requests: Request) -> None:
    task = change.task
    if task.halted and task.stopped_by:
        raise Refusal(Reason.STOPPING)
    if not task.busy:  # Writing into someone's running turn gives no right to stop it.
        change.add_askers(authors(requests))
    change.task = replace(
        change.task, requests=task.requests.adding(*requests), active_at=change.now, continuable=None, halted=None
    )


def _unsent_chars(task: Task) -> int:
    """A send that turns out not to have arrived goes again with what waits."""
    return sum(request.chars for request in (*task.requests.all, *task.maybe_sent))


def _too_much_text(task: Task) -> Refusal | None:
    return (
        Refusal(Reason.TOO_MUCH_WAITING, limit=MOST_UNSENT_CHARS) if _unsent_chars(task) > MOST_UNSENT_CHARS else None
    )


def _hold_if_late(change: Change, ts: MessageTs) -> None:
    """What was missed after a late request waits with it, since it may make no sense alone."""
    requests = change.task.requests
    found = tuple(request for request in requests.waiting if request.post.ts == ts)
    if earlier := next((hold for hold in requests.held if hold.obstacle == "late"), None):
        together = replace(earlier, requests=earlier.requests + found)
        change.task = replace(change.task, requests=requests.without(earlier.requests.__contains__).holding(together))
    elif change.now - float(ts) > LATE_AFTER_S:
        sending.hold(change, "late", found)


def _take_hold(change: Change, actor: Actor, hold_id: HoldId) -> HeldRequests:
    task = change.task
    hold = next((hold for hold in task.requests.held if hold.id == hold_id), None)
    if not (hold and actor.may_ask and actor.id in authors(hold.requests)):
        rights.check_may_steer(task, actor)
    if not hold:
        raise Refusal(Reason.OLD_BUTTON)
    change.task = replace(task, requests=task.requests.without(hold.requests.__contains__))
    return hold
