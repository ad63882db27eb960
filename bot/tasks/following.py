"""Follows a running turn to its end. A live stream, a replay, a restart and polling all take this one path."""

import asyncio
import math
from contextlib import suppress
from dataclasses import replace

import structlog

from bot import clock
from bot.assistant import errors
from bot.assistant.client import WAKES_WITHIN_S
from bot.assistant.history import Snapshot
from bot.assistant.reply import Reply, UnreadableFrame
from bot.assistant.stream import Stream, shape
from bot.background import woken
from bot.slack.api import Refused
from bot.state import Obstacle, Turn
from bot.tasks import cards, concluding
from bot.tasks.obstacles import RECHECK_ACCOUNT_S, obstacle
from bot.tasks.thread import REDRAW_EVERY_S, Thread
from bot.views import endings
from bot.views import reply as reply_view

POLL_S = 2
REPLAY_WITHIN_S = 0.3
SILENCE_S, LONGEST_SILENCE_S = 15, 120
RESUMES_WITHIN_S = 45
OUTCOME_WITHIN_S = 30

log = structlog.get_logger()


class Follower:
    def __init__(self, thread: Thread, turn: Turn) -> None:
        self._thread, self._turn = thread, turn
        self._assistant = thread.services.assistant
        self._frames = 0
        self._attach_from = 0.0
        self._turn_id: str | None = None
        self._shut_down_at: float | None = None
        self._told_of_account = False
        self._aborted = False
        self._alive_at = clock.monotonic()

    async def follow(self, fresh: Stream | None) -> None:
        thread, turn, pauses = self._thread, self._turn, clock.backoff(0.3, 10)
        while True:
            known, wait_s = len(thread.transcript.text), 0.0
            try:
                snapshot = await self._connect_once(fresh)
                if self._is_over(snapshot):
                    notes = [note.text for note in snapshot.notes]
                    return await concluding.conclude(thread, turn, snapshot.outcome, snapshot.reply, notes)
            except errors.Gone:
                return await concluding.conclude(thread, turn, "session-lost", None)
            except errors.AccountProblem as problem:
                if turn.stopped_by:
                    return await concluding.conclude(thread, turn, obstacle(problem), None)
                self._wait_for_the_account(obstacle(problem))
                wait_s = RECHECK_ACCOUNT_S
            except errors.AssistantError as failure:
                if isinstance(failure, errors.Rejected | errors.TurnInFlight) and self._has_waited_enough():
                    outcome = None if self._aborted or self._stream_finished else "unreadable"
                    return await concluding.conclude(thread, turn, outcome, None, [failure.reason])
                thread.note_trouble("unanswered")
                wait_s = failure.retry_after_s
            fresh = None
            if len(thread.transcript.text) > known:
                self._alive_at = clock.monotonic()
                pauses = clock.backoff(0.3, 10)
            await self._pause(max(wait_s, min(next(pauses), POLL_S if turn.stopped_by else math.inf)))

    async def _pause(self, seconds: float) -> None:
        """Only a Stop cuts it short."""
        stopped_before, ends_at = self._turn.stopped_by, clock.monotonic() + seconds
        while self._turn.stopped_by == stopped_before and (left_s := ends_at - clock.monotonic()) > 0:
            await woken(self._thread.attention, left_s)

    def _wait_for_the_account(self, problem: Obstacle) -> None:
        """The turn runs on in Mobilerun, so giving it up would lose its reply and its cards."""
        self._thread.note_trouble(problem)
        if not self._told_of_account:
            self._told_of_account = True
            self._thread.say(endings.account_notice(self._turn, problem))

    async def _connect_once(self, fresh: Stream | None) -> Snapshot:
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
        assert self._thread.task.session
        if clock.monotonic() < self._attach_from:
            return None
        try:
            return await self._assistant.attach(self._thread.task.session)
        except errors.AssistantError as refusal:
            if isinstance(refusal, errors.MachineReplaced) and (await self._look()).running:
                raise
            self._attach_from = clock.monotonic() + refusal.retry_after_s
            return None

    async def _listen(self, stream: Stream, snapshot: Snapshot | None) -> Snapshot:
        thread, reply = self._thread, Reply()
        reply.from_the_start = snapshot is None
        if snapshot:  # So that the replay does not raise cards that have closed since.
            cards.review(thread, self._turn, snapshot, raise_new=False)
            thread.transcript.read_history(snapshot.reply)  # And is not trusted if it tells of only a part.
        thread.transcript.follow(reply)
        reader = asyncio.create_task(self._read(stream, reply))
        try:
            if snapshot:
                # The replay goes first, because only it knows where in the text each card belongs.
                await asyncio.wait([reader], timeout=REPLAY_WITHIN_S)
                self._take_in(snapshot)
            return await self._watch(reader, reply)
        finally:
            reader.cancel()
            await asyncio.wait([reader])

    async def _watch(self, reader: asyncio.Task[None], reply: Reply) -> Snapshot:
        """Until the turn or the stream is over. Silence is normal, so history is asked what it means."""
        thread, silences, lively = self._thread, clock.backoff(SILENCE_S, LONGEST_SILENCE_S), True
        while True:
            frames, in_step = self._frames, thread.transcript.in_step
            impatient = self._turn.stopped_by or (lively and not in_step)
            called = reader.done() or await woken(thread.attention, POLL_S if impatient else next(silences))
            lively = called or self._frames > frames
            if self._frames > frames:
                self._alive_at = clock.monotonic()
            if lively:
                silences = clock.backoff(SILENCE_S, LONGEST_SILENCE_S)
                if in_step and not called and not impatient:
                    continue
            stream_ended = reader.done()
            try:
                snapshot = await self._look()
            except (errors.Unavailable, errors.Rejected) as failure:
                if stream_ended:
                    raise
                await self._pause(failure.retry_after_s)
                continue
            if not snapshot.running or stream_ended or (in_step and not lively and _is_ahead(snapshot.reply, reply)):
                return snapshot
            if in_step:
                cards.review(thread, self._turn, snapshot, raise_new=False)
            else:
                self._take_in(snapshot)
                self._sight_cards(reply)

    async def _read(self, stream: Stream, reply: Reply) -> None:
        try:
            async for frame in stream.frames():
                try:
                    reply.feed(frame)
                except UnreadableFrame:
                    log.warning("skipped a frame", shape=shape(frame))
                    continue
                self._react(frame["type"], reply)
        except errors.FrameTooLarge:
            log.warning("a frame is too large; following the turn through history instead")
            self._attach_from = math.inf
        except errors.Unavailable:
            log.info("the stream was cut")
        finally:
            self._thread.attention.set()

    def _react(self, kind: str, reply: Reply) -> None:
        thread = self._thread
        if not kind.startswith("data-"):  # These may be mere heartbeats.
            self._frames += 1
        if kind.endswith("-delta"):
            thread.grew()
            return
        thread.redraw(REDRAW_EVERY_S)
        if kind == "reset-step":
            for ask in reply.retractions[-1].asks:
                cards.retracted(thread, self._turn, ask)
        may_be_a_card = "tool" in kind
        if may_be_a_card and thread.transcript.in_step:
            self._sight_cards(reply)
        elif may_be_a_card or kind == "finish":  # Out of step, history must first supply the text above a card.
            thread.attention.set()

    def _sight_cards(self, reply: Reply) -> None:
        for ask in reply.asks:
            cards.sighted(self._thread, self._turn, ask)

    async def _look(self) -> Snapshot:
        try:
            snapshot = await self._thread.snapshot(self._turn)
        except (errors.Unavailable, errors.Rejected):
            await self._abort_if_stopped()  # The phone must not go on acting because history is down.
            raise
        self._thread.note_trouble(None)
        # History that has not heard of an accepted turn may be waiting for the runtime to wake.
        unheard_of = not (snapshot.running or snapshot.begun or self._stream_finished)
        if snapshot.running or unheard_of:
            self._turn_id = snapshot.turn_id
            await self._abort_if_stopped()
        if snapshot.idle or unheard_of:
            return replace(snapshot, running=not self._has_waited_enough())
        self._alive_at = clock.monotonic()
        return snapshot

    @property
    def _stream_finished(self) -> bool:
        stream = self._thread.transcript.stream
        return bool(stream and stream.finished)

    def _has_waited_enough(self) -> bool:
        """For a turn of which history says neither that it is active nor how it ended."""
        if self._thread.task.open_cards and not self._aborted:
            self._alive_at = clock.monotonic()
        patience_s = POLL_S if self._aborted else OUTCOME_WITHIN_S if self._stream_finished else WAKES_WITHIN_S
        return clock.monotonic() - self._alive_at > patience_s

    async def _abort_if_stopped(self) -> None:
        assert self._thread.task.session
        if self._turn.stopped_by:
            await self._thread.save()
            with suppress(errors.Unavailable, errors.TurnInFlight):  # It is sent again at the next look.
                await self._assistant.abort(self._thread.task.session, self._turn_id)
                self._aborted = True

    def _take_in(self, snapshot: Snapshot) -> None:
        self._thread.transcript.read_history(snapshot.reply)
        cards.review(self._thread, self._turn, snapshot, raise_new=snapshot.running)
        self._thread.redraw()

    def _is_over(self, snapshot: Snapshot) -> bool:
        """After its own restart Mobilerun may resume the turn, so that outcome is final only after a while."""
        if snapshot.running or snapshot.outcome != "aborted-shutdown" or self._turn.stopped_by:
            self._shut_down_at = None
            return not snapshot.running
        self._shut_down_at = self._shut_down_at or clock.monotonic()
        return clock.monotonic() - self._shut_down_at > RESUMES_WITHIN_S


async def find_what_is_shown(thread: Thread, turn: Turn) -> None:
    """After a restart: how much of the turn's text Slack has. Streamed text is never stored, so Slack is asked."""
    transcript, last = thread.transcript, turn.places[-1]
    shown = last.start
    with suppress(Refused):
        shown = await thread.outbox.shown_up_to(reply_view.key(turn, last), last.start)
    transcript.already_shown = shown


def _is_ahead(history: Reply, stream: Reply) -> bool:
    """Whether history knows something that the stream should have brought, which means that it is dead."""
    unheard = [
        ask for ask in history.asks if not any(heard.is_same(ask) and heard.open <= ask.open for heard in stream.asks)
    ]
    return bool(unheard) or len(history.text) > len(stream.text)
