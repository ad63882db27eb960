"""Follows a running turn to its end. A live stream, a replay, a restart and polling all take this one path."""

import asyncio
import math
from collections.abc import Iterator
from dataclasses import replace

import structlog

from bot import clock
from bot.assistant import errors
from bot.assistant.client import WAKES_WITHIN_S
from bot.assistant.history import Snapshot
from bot.assistant.reply import Reply
from bot.assistant.stream import Stream
from bot.background import first_of
from bot.core.rules.notifying import Say
from bot.core.task import Task
from bot.runtime import history
from bot.runtime.runner import TaskRunner
from bot.runtime.services import Services
from bot.views import endings
from bot.workers.conclude import conclude
from bot.workers.files_out import FileSharer
from bot.workers.listen import Listener

POLL_S = 2
REPLAY_WITHIN_S = 0.3
SILENCE_S, LONGEST_SILENCE_S = 15, 120
CHECK_BYTES_A_SECOND, LONGEST_CHECK_S = 50_000, 600
"""A large turn's silences are checked less often, so that the bytes read grow with its length and no faster."""
RESUMES_WITHIN_S = 45
OUTCOME_WITHIN_S = 30
RECHECK_ACCOUNT_S = 60

log = structlog.get_logger()


class Follower:
    def __init__(self, runner: TaskRunner, services: Services) -> None:
        assert runner.task.turn
        self._runner, self._services, self._live = runner, services, runner.live
        self._turn = runner.task.turn
        assert runner.task.session.id
        self._session = runner.task.session.id
        self._files = FileSharer(runner, services)
        self._usual_silence_s: float = SILENCE_S
        self._attach_from = 0.0
        self._alive_at = clock.monotonic()
        self._shut_down_at: float | None = None
        self._told_of_account = False
        self._stop_and_cards = _stop_and_cards(runner.task)
        self._listed_as_active = True

    async def run(self) -> None:
        self._live.worth_a_look.clear()
        with self._runner.watching(self._task_changed), self._services.session_list.watching(self._sessions_listed):
            try:
                outcome, snapshot, reason = await self._until_over()
                await conclude(self._runner, self._services, self._files, outcome, snapshot, reason)
            finally:
                self._files.close()

    def _task_changed(self) -> None:
        """History confirms a Stop, and lists a new card. It also shows whether the stream died under an open one."""
        before, self._stop_and_cards = self._stop_and_cards, _stop_and_cards(self._runner.task)
        if before != self._stop_and_cards:
            self._live.worth_a_look.set()

    def _sessions_listed(self) -> None:
        if listed := self._services.session_list.sessions.get(self._session):
            if self._listed_as_active and listed.turn_active is False:  # It may have ended behind a dead stream.
                self._live.worth_a_look.set()
            self._listed_as_active = listed.turn_active is not False

    async def _until_over(self) -> tuple[str | None, Snapshot | None, str]:
        """The outcome if it is known, history's last word, and Mobilerun's reason if it refused to give one."""
        live, pauses = self._live, clock.backoff(0.3, 10)
        while True:
            known, wait_s, failed = len(live.transcript.text), 0.0, False
            try:
                snapshot = await self._connect_once()
                if self._is_over(snapshot):
                    return snapshot.outcome, snapshot, ""
            except errors.Gone:
                return "session-lost", None, ""
            except errors.AccountProblem as problem:
                if self._stopping:
                    return problem.obstacle, None, problem.reason
                self._wait_for_the_account(problem)
                wait_s, failed = RECHECK_ACCOUNT_S, True
            except errors.AssistantError as failure:
                if not isinstance(failure, errors.Unavailable) and self._has_waited_enough():
                    return None if live.abort_accepted or self._stream_finished else "unreadable", None, failure.reason
                live.note_trouble("unanswered")
                wait_s, failed = failure.retry_after_s, True
            if len(live.transcript.text) > known:
                self._alive_at, pauses = clock.monotonic(), clock.backoff(0.3, 10)
            await self._pause(max(wait_s, min(next(pauses), POLL_S if self._stopping else math.inf)), failed=failed)

    @property
    def _stopping(self) -> bool:
        return self._runner.task.stopped_by is not None

    @property
    def _stream_finished(self) -> bool:
        stream = self._live.transcript.stream
        return bool(stream and stream.finished)

    async def _pause(self, seconds: float, *, failed: bool) -> None:
        """After a failure it also waits for its turn, if Mobilerun seems to be down. Only a Stop cuts it short."""
        stopped_by = self._runner.task.stopped_by

        async def wait() -> bool:
            await asyncio.sleep(seconds)
            if failed and not stopped_by:
                await self._services.polling.may_retry()
            return False

        await first_of(wait(), self._runner.until(lambda task: task.stopped_by != stopped_by))

    def _wait_for_the_account(self, problem: errors.AccountProblem) -> None:
        """The turn runs on in Mobilerun, so giving it up would lose its reply and its cards."""
        self._live.note_trouble(problem.obstacle)
        if not (self._told_of_account or self._runner.task.has_an_outside_turn):
            self._told_of_account = True
            self._runner.commit(Say(endings.account_notice(self._turn, problem.obstacle)))

    async def _connect_once(self) -> Snapshot:
        fresh, self._live.fresh_stream = self._live.fresh_stream, None
        stream = fresh or await self._attach()
        try:
            # The stream is that of whichever turn runs now, so history first says that it is ours.
            snapshot = None if fresh else await self._look()
            if stream and (not snapshot or snapshot.running):
                return await self._listen(stream, snapshot)
            assert snapshot
            self._take_in(snapshot)
            return snapshot
        finally:
            if stream:
                await stream.aclose()

    async def _attach(self) -> Stream | None:
        """Without a stream, history still tells all, only later."""
        if clock.monotonic() < self._attach_from:
            return None
        try:
            return await self._services.assistant.attach(self._session)
        except errors.AssistantError as refusal:
            if isinstance(refusal, errors.MachineReplaced) and (await self._look()).running:
                raise
            self._attach_from = clock.monotonic() + refusal.retry_after_s
            return None

    async def _listen(self, stream: Stream, snapshot: Snapshot | None) -> Snapshot:
        if snapshot:
            # History goes first, so that the replay neither raises cards that have closed since, nor is taken for
            # the whole text if it lacks the beginning.
            self._runner.commit(history.cards_in(snapshot, self._turn, raise_new=False))
            self._live.transcript.read_history(snapshot.reply)
        listener = Listener(self._runner, self._turn.id, self._files.share_new, from_the_start=snapshot is None)
        reading = asyncio.create_task(listener.read(stream))
        try:
            if snapshot:
                # New cards are left to the replay, because only it knows where in the text each belongs.
                await asyncio.wait([reading], timeout=REPLAY_WITHIN_S)
                self._take_in(snapshot)
            return await self._watch(reading, listener)
        finally:
            reading.cancel()
            await asyncio.wait([reading])
            if listener.frame_too_large:
                self._attach_from = math.inf
            if not reading.cancelled():
                reading.result()

    async def _watch(self, reading: asyncio.Task[None], listener: Listener) -> Snapshot:
        """Until the turn or the stream is over. Silence is normal, so history is asked what it means."""
        live, silences, lively = self._live, self._silences(), True
        while True:
            frames, in_step = listener.frames, live.transcript.in_step
            impatient = self._stopping or (lively and not in_step)
            if not reading.done():
                waiting = asyncio.sleep(POLL_S) if impatient else self._sit_out(next(silences), listener)
                await first_of(waiting, live.worth_a_look.wait())
            called = reading.done() or live.worth_a_look.is_set()
            live.worth_a_look.clear()
            if listener.frames > frames:
                self._alive_at = clock.monotonic()
            if lively := called or listener.frames > frames:
                silences = self._silences()
                if in_step and not called and not impatient:
                    continue
            if (stream_ended := reading.done()) and await self._dropped_in_an_outage():
                raise errors.Unavailable
            try:
                snapshot = await self._look()
            except (errors.Unavailable, errors.Rejected) as failure:
                if stream_ended:
                    raise
                await self._pause(failure.retry_after_s, failed=not isinstance(failure, errors.TooLarge))
                continue
            dead = in_step and not lively and _is_ahead(snapshot.reply, listener.reply)
            if not snapshot.running or stream_ended or dead:
                return snapshot
            if in_step and not lively and not self._runner.task.open_cards:  # A false alarm: its steps are slow.
                self._usual_silence_s = min(2 * self._usual_silence_s, LONGEST_SILENCE_S)
            if in_step:
                self._runner.commit(history.cards_in(snapshot, self._turn, raise_new=False))
            else:
                self._take_in(snapshot)
                listener.report_cards()

    def _silences(self) -> Iterator[float]:
        return clock.backoff(self._usual_silence_s, LONGEST_SILENCE_S)

    async def _sit_out(self, silence_s: float, listener: Listener) -> None:
        """A card can be open for days, so all turns that wait on one share a budget for their checks."""
        frames = listener.frames
        await asyncio.sleep(max(silence_s, min(self._live.history_bytes / CHECK_BYTES_A_SECOND, LONGEST_CHECK_S)))
        if self._runner.task.open_cards and listener.frames == frames:
            await self._services.polling.turn()

    async def _dropped_in_an_outage(self) -> bool:
        """Hundreds of turns can wait on cards, and need not each find out. A decision or a Stop is worth a try."""

        def is_in_use(task: Task) -> bool:
            return task.stopped_by is not None or not task.undecided_cards

        if self._stream_finished or is_in_use(self._runner.task):
            return False
        answer = await first_of(self._runner.until(is_in_use), self._services.polling.is_an_outage())
        return answer and not is_in_use(self._runner.task)

    async def _look(self) -> Snapshot:
        try:
            snapshot = await history.snapshot(self._runner, self._services.assistant, self._turn, urgent=self._stopping)
        except errors.AssistantError as error:
            if not isinstance(error, errors.Gone | errors.TooLarge):
                self._services.polling.failed(self._session, error)
            raise
        self._services.polling.succeeded()
        self._live.note_trouble(None)
        # History that has not heard of an accepted turn may be waiting for the runtime to wake.
        if snapshot.idle or not (snapshot.running or snapshot.begun or self._stream_finished):
            return replace(snapshot, running=not self._has_waited_enough())
        self._alive_at = clock.monotonic()
        return snapshot

    def _has_waited_enough(self) -> bool:
        """For a turn of which history says neither that it is active nor how it ended."""
        aborted = self._live.abort_accepted
        if self._runner.task.open_cards and not aborted:
            self._alive_at = clock.monotonic()
        patience_s = POLL_S if aborted else OUTCOME_WITHIN_S if self._stream_finished else WAKES_WITHIN_S
        return clock.monotonic() - self._alive_at > patience_s

    def _take_in(self, snapshot: Snapshot) -> None:
        self._live.transcript.read_history(snapshot.reply)
        if snapshot.running:
            self._runner.commit(history.cards_in(snapshot, self._turn, raise_new=True))
        self._files.share_new()
        self._runner.presenter.redraw()

    def _is_over(self, snapshot: Snapshot) -> bool:
        """After its own restart Mobilerun may resume the turn, so that outcome is final only after a while."""
        if snapshot.running or snapshot.outcome != "aborted-shutdown" or self._stopping:
            self._shut_down_at = None
            return not snapshot.running
        self._shut_down_at = self._shut_down_at or clock.monotonic()
        return clock.monotonic() - self._shut_down_at > RESUMES_WITHIN_S


def _stop_and_cards(task: Task) -> object:
    return task.stopped_by, [card.id for card in task.open_cards]


def _is_ahead(listed: Reply, streamed: Reply) -> bool:
    """Whether history knows something that the stream should have brought, which means that the stream is dead."""
    unheard = [
        ask for ask in listed.asks if not any(heard.is_same(ask) and heard.open <= ask.open for heard in streamed.asks)
    ]
    return bool(unheard) or len(listed.text) > len(streamed.text)
