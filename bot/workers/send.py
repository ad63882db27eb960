"""Gets a task's waiting requests to the assistant, and finds out whether they arrived."""

import asyncio
from dataclasses import replace

import structlog

from bot import clock
from bot.assistant import errors
from bot.assistant.client import WAKES_WITHIN_S
from bot.assistant.history import History
from bot.assistant.stream import Stream
from bot.background import first_of
from bot.core.evidence import HISTORY_LAG_S
from bot.core.ids import SessionId
from bot.core.rules import sending, sessions
from bot.core.send import MaybeSent
from bot.runtime import history
from bot.runtime.runner import TaskRunner
from bot.runtime.services import Services
from bot.slack.budget import Priority
from bot.workers.context import READ_WITHIN_S
from bot.workers.draft import Draft, draft, waiting_for_the_thread

ASK_FOR_A_SLOT_EVERY_S = 5
SLOW_SEND_S = 30
ANSWERS_A_STOPPED_SEND_WITHIN_S = 2
MOST_NEW_SESSIONS, MOST_CONFLICTS = 2, 3

log = structlog.get_logger()


class Sender:
    def __init__(self, runner: TaskRunner, services: Services) -> None:
        self._runner, self._services = runner, services
        self._assistant, self._queue = services.assistant, services.queue
        self._draft: Draft | None = None
        self._new_sessions = self._conflicts = 0
        self._pauses, self._between_checks = clock.backoff(), clock.backoff(0.5, 8)

    async def run(self) -> None:
        try:
            while self._runner.task.busy and not self._runner.task.turn:
                await self._try()
        finally:
            self._runner.live.note_trouble(None)

    async def _try(self) -> None:
        runner, generation = self._runner, self._runner.task.session.generation
        try:
            await self._next_step()
        except errors.ParallelLimit:
            runner.live.note_trouble(None)
            self._queue.slot_freed.clear()
            await runner.commit(sending.QueueForSlot(queued=True))
            await first_of(self._queue.slot_freed.wait(), self._pause(ASK_FOR_A_SLOT_EVERY_S))
        except errors.TurnInFlight as conflict:  # If there is such a turn, the next try finds it in history.
            self._conflicts += 1
            if self._conflicts > MOST_CONFLICTS:
                await runner.commit(sending.HoldRequests("rejected", conflict.reason))
            await self._back_off(conflict)
        except errors.Unavailable as failure:
            runner.live.note_trouble("unanswered")
            if self._draft and self._draft.has_gaps:
                self._draft = None
            await self._back_off(failure)
        except (errors.Gone, errors.KeyReused) as error:
            self._new_sessions += 1
            if self._new_sessions > MOST_NEW_SESSIONS:
                runner.commit(sending.HoldRequests("rejected", error.reason))
            await runner.commit(sessions.SessionLost(generation))
        except errors.AssistantError as error:
            await runner.commit(sending.HoldRequests(error.obstacle, error.reason))

    async def _next_step(self) -> None:
        runner, task = self._runner, self._runner.task
        if isinstance(task.send, MaybeSent):
            await self._look_for_the_send(task.send)
        elif not (task.requests.may_go_without_thread or self._services.gaps.is_read(task)):
            await self._read_the_gap()
        elif task.requests.any_stale(clock.now()):
            await runner.commit(sending.HoldRequests("stale"))
        elif not self._services.budget.is_counted:
            await self._services.budget.recount()
        elif self._services.budget.used_up:
            await runner.commit(sending.HoldRequests("over-budget"))
        elif self._queue.anyone_before(task):
            await runner.commit(sending.QueueForSlot(queued=True))
            await runner.until(lambda task: not (task.waiting and self._queue.anyone_before(task)))
        elif not self._draft or not self._draft.send.is_current(task):
            self._draft = await draft(runner, self._services)  # Then look again: messages may have changed meanwhile.
        else:
            await self._send_unless_a_turn_runs(self._draft.send)

    async def _read_the_gap(self) -> None:
        """It may hold a stop, or an edit or the deletion of what waits."""
        runner, gaps = self._runner, self._services.gaps
        with waiting_for_the_thread(runner):
            read = await first_of(
                gaps.read(runner.task, Priority.PROMPT), runner.until(lambda task: not task.waiting, READ_WITHIN_S)
            )
        if not read:
            await runner.commit(sending.HoldRequests("unread"))

    async def _send_unless_a_turn_runs(self, drafted: sending.BeginSend) -> None:
        runner, unused = self._runner, self._runner.task.session.stage == "unused"
        known = History(messages=[], turnActive=False) if unused else await history.read(runner, self._assistant)
        if found := history.unfollowed_turn(runner.task, known):
            await runner.commit(found)
        else:
            prompt = drafted.bookmark.prompt or ""
            async with runner.live.aborting:  # An abort that is still on its way would end the new turn.
                stored = (await runner.commit(replace(drafted, bookmark=known.bookmark_next(prompt)))).task
            if isinstance(stored.send, MaybeSent) and stored.session.id:
                await self._call(stored.session.id, prompt)

    async def _call(self, session: SessionId, prompt: str) -> None:
        runner, stream = self._runner, None
        if runner.task.stopped_by:  # It came while the send was being stored.
            await runner.commit(sending.SendAnswered("no"))
            return
        try:
            stream = await first_of(self._assistant.send(session, prompt), self._a_while_after_stop())
        except errors.AssistantError as error:
            await runner.commit(sending.SendAnswered("unknown" if error.may_have_taken_effect else "no"))
            raise
        runner.live.fresh_stream = stream
        await runner.commit(sending.SendAnswered("yes" if stream else "unknown", hung_up=not stream))

    async def _a_while_after_stop(self) -> Stream | None:
        """A first prompt can take minutes to be answered, and a Stop must not wait for that."""
        await self._runner.until(lambda task: task.stopped_by)
        await asyncio.sleep(ANSWERS_A_STOPPED_SEND_WITHIN_S)
        return None

    async def _look_for_the_send(self, send: MaybeSent) -> None:
        runner, turn, read_at = self._runner, send.attempt.turn, clock.now()
        if send.unanswered_at is None:  # An earlier process made the call.
            await runner.commit(sending.SendAnswered("unknown", hung_up=True))
            return None
        known = await history.read(runner, self._assistant)
        arrived = known.evidence_of(turn.bookmark)
        # A send that failed only after a long wait, or a turn that is open but not active, suggests a waking runtime.
        slow = known.has_an_open_turn or send.unanswered_at - turn.started_at > SLOW_SEND_S
        if arrived != "yes" and slow and not known.turn_active and read_at - turn.started_at < WAKES_WITHIN_S:
            arrived = "unknown"
            if not runner.task.stopped_by:
                return await self._pause(next(self._between_checks))
        running = known.bookmark_running() if known.turn_active and not known.last_prompt_is_from_elsewhere else None
        await runner.commit(sending.SendChecked(arrived, read_at, running))
        if isinstance(runner.task.send, MaybeSent):
            await self._pause(min(next(self._between_checks), send.unanswered_at + HISTORY_LAG_S - read_at))
        return None

    async def _back_off(self, failure: errors.AssistantError) -> None:
        await self._runner.commit(sending.QueueForSlot(queued=False))  # So that its trouble holds up no other task.
        if isinstance(self._runner.task.send, MaybeSent):
            await self._pause(max(failure.retry_after_s, next(self._between_checks)))
        else:
            await self._pause(max(failure.retry_after_s, next(self._pauses)))

    async def _pause(self, seconds: float) -> None:
        """Cut short by a Stop, and when nothing is left to send."""
        stopped_by = self._runner.task.stopped_by
        await self._runner.until(lambda task: not task.busy or task.stopped_by != stopped_by, seconds)
