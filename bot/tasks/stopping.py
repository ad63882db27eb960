"""Stop, by button or by word."""

from bot.tasks.refusal import Refusal
from bot.tasks.thread import Thread
from bot.views import notes


async def check_may_steer(thread: Thread, user: str) -> None:
    if not await thread.services.authority.may_steer(user, thread.task):
        raise Refusal(
            notes.may_not_steer(thread.task.askers, thread.services.policy.approvers), "no right to steer the task"
        )


def stop(thread: Thread, user: str, place: str, typed_at: str = "inf") -> None:
    """Slack may deliver a typed stop late, so it spares whatever was asked after it."""
    task = thread.task

    def earlier(ts: str) -> bool:
        return float(ts) <= float(typed_at)

    turn = task.stoppable
    if turn and (not turn.requests or earlier(turn.requests[0].post.ts)):
        turn.stopped_by = turn.stopped_by or user
    # What is on its way to Mobilerun may have arrived, so it is stopped and not reported as dropped.
    on_its_way = [request.post.ts for request in task.attempt.turn.requests] if task.attempt else []
    dropped = [request for request in task.unsent if earlier(request.post.ts) and request.post.ts not in on_its_way]
    task.waiting, task.holds = [request for request in task.waiting if not earlier(request.post.ts)], []
    if dropped:
        thread.say(notes.dropped(user, len(dropped)))
    if not task.busy:
        task.round, task.last_outcome = task.round + 1, "aborted-fe"
    thread.record("stopped", None, user, "stop", place)
    thread.attention.set()
    thread.changed()
