"""Gets a thread's waiting messages to the assistant, as one turn and exactly once."""

import asyncio

import structlog

from bot import clock
from bot.assistant import errors
from bot.assistant.client import WAKES_WITHIN_S
from bot.assistant.history import History
from bot.assistant.stream import Stream
from bot.background import woken
from bot.state import REMEMBERED, Attempt, Hold, Obstacle, Turn
from bot.tasks import drafting
from bot.tasks.obstacles import obstacle
from bot.tasks.thread import Thread
from bot.tasks.transcript import Transcript
from bot.views import notes, prompt

STALE_AFTER_S = 30 * 60
ARRIVES_WITHIN_S = 4
ASK_FOR_A_SLOT_EVERY_S = 5
SLOW_SEND_S, ASK_WHILE_WAKING_EVERY_S = 30, 10
MOST_NEW_SESSIONS = 2
MOST_CONFLICTS = 3


class Sender:
    def __init__(self, thread: Thread) -> None:
        self._thread, self._task = thread, thread.task
        self._assistant, self._slots = thread.services.assistant, thread.services.slots
        self._draft: drafting.Draft | None = None
        self._new_sessions = self._conflicts = 0
        self._missing_since: float | None = None

    async def start_turn(self) -> Stream | None:
        """Returns when a turn is running or nothing waits. The stream is that of a send made just now."""
        thread, task, pauses = self._thread, self._task, clock.backoff()
        try:
            while (task.waiting or task.attempt) and not task.turn:
                try:
                    if stream := await self._try():
                        return stream
                except errors.ParallelLimit:
                    thread.note_trouble(None)
                    self.join_queue()
                    await woken(thread.attention, ASK_FOR_A_SLOT_EVERY_S)
                except errors.TurnInFlight as conflict:
                    # If a turn is in flight, the next try finds it in history and follows it.
                    self.leave_queue()
                    self._conflicts += 1
                    if self._conflicts > MOST_CONFLICTS:
                        self._hold("rejected", conflict.reason)
                    else:
                        await asyncio.sleep(conflict.retry_after_s)
                        await woken(thread.attention, next(pauses))
                except errors.Unavailable as failure:
                    self.leave_queue()  # So that this thread's trouble holds up no other.
                    thread.note_trouble("unanswered")
                    if self._draft and self._draft.has_gaps:
                        self._draft = None
                    await asyncio.sleep(failure.retry_after_s)
                    await woken(thread.attention, next(pauses))
                except (errors.Gone, errors.KeyReused) as error:
                    self._replace_session(error)
                except errors.AssistantError as error:
                    self._hold(obstacle(error), error.reason)
            if not task.waiting and task.missed:
                task.missed = []
                thread.changed()
            return None
        finally:
            self.leave_queue()
            thread.note_trouble(None)

    def join_queue(self) -> None:
        def moved() -> None:
            self._thread.attention.set()
            self._thread.redraw()

        if self._task.waiting:
            self._slots.join(self._task.key, self._task.waiting[0].at, moved)
            if not self._task.queued:
                self._task.queued = True
                self._thread.changed()

    def leave_queue(self) -> None:
        self._slots.leave(self._task.key)
        if self._task.queued and not self._thread.services.background.closed:
            self._task.queued = False
            self._thread.changed()

    async def _try(self) -> Stream | None:
        thread, task = self._thread, self._task
        if task.attempt:
            await self._settle_attempt(task.attempt)
        elif any(clock.now() - request.at > STALE_AFTER_S for request in task.waiting):
            self._hold("stale")
        elif self._slots.anyone_before(task.key, task.waiting[0].at):
            self.join_queue()
            await woken(thread.attention)
        elif not self._draft or not self._draft.is_current(task):
            self._draft = await drafting.draft(thread)  # Then look again: messages may have changed meanwhile.
        elif not task.session:
            await self._create_session()
        else:
            history = await thread.history() if task.session_used else History(messages=[], turnActive=False)
            if late := next((missed for missed in task.missed if history.received(missed.turn.bookmark)), None):
                self._arrived(late)
            elif history.turn_active:
                self._begin(Turn(bookmark=history.bookmark_running(), started_at=clock.now()))
            elif self._draft.is_current(task):
                return await self._send(self._draft.attempt(history.bookmark_next(self._draft.text), clock.now()))
        return None

    async def _create_session(self) -> None:
        thread, task = self._thread, self._task
        await thread.save()  # A retry must send the same title under the same key.
        key = f"slack-{thread.services.identity.bot_user}-{task.key}-{task.generation}"
        task.session = (await self._assistant.create_session(task.title, prompt.description(thread.link), key)).id
        structlog.contextvars.bind_contextvars(session=task.session)
        thread.changed()

    async def _send(self, attempt: Attempt) -> Stream | None:
        task, text = self._task, attempt.turn.bookmark.prompt
        assert task.session and text
        task.attempt, task.session_used = attempt, True
        await self._thread.save()
        if attempt.turn.stopped_by:
            self._never_arrived(attempt)
            return None
        try:
            stream = await self._assistant.send(task.session, text)
        except errors.AssistantError as error:
            if isinstance(error, errors.NotReached) or not isinstance(error, errors.Unavailable):
                self._never_arrived(attempt)
            raise
        self._arrived(attempt)
        return stream

    async def _settle_attempt(self, attempt: Attempt) -> None:
        """A send had no clear answer. Only history may say that it is safe to make it again."""
        history = await self._thread.history()
        received = history.received(attempt.turn.bookmark)
        self._missing_since = self._missing_since or clock.monotonic()
        age_s, missing_s = clock.now() - attempt.turn.started_at, clock.monotonic() - self._missing_since
        # A send that failed only after a long wait, or a turn that is open but not active, suggests a waking runtime.
        waking = not history.turn_active and (history.has_an_open_turn or age_s - missing_s > SLOW_SEND_S)
        waking = waking and age_s < WAKES_WITHIN_S
        if received:
            self._arrived(attempt)
        elif waking and not attempt.turn.stopped_by:
            await woken(self._thread.attention, ASK_WHILE_WAKING_EVERY_S)
        elif missing_s < ARRIVES_WITHIN_S:
            await asyncio.sleep(ARRIVES_WITHIN_S / 2)  # It may still be on its way.
        elif (
            received is None or waking or history.has_an_open_turn or history.has_a_prompt_after(attempt.turn.bookmark)
        ):
            # Something has happened that may be our turn under other words, so it is not sent again unasked.
            self._hold("unconfirmed")
            if history.turn_active:
                self._begin(
                    Turn(
                        bookmark=history.bookmark_running(), started_at=clock.now(), stopped_by=attempt.turn.stopped_by
                    )
                )
        else:
            if all(missed.turn.bookmark != attempt.turn.bookmark for missed in self._task.missed):
                self._task.missed.append(attempt)
            self._never_arrived(attempt)

    def _never_arrived(self, attempt: Attempt) -> None:
        task = self._task
        task.attempt = self._missing_since = None
        if attempt.turn.stopped_by:
            self._thread.say(notes.dropped(attempt.turn.stopped_by, len(attempt.turn.requests)))
            task.round, task.last_outcome = task.round + 1, "aborted-fe"
        self._thread.changed()

    def _arrived(self, attempt: Attempt) -> None:
        task = self._task
        sent = [request.post.ts for request in attempt.turn.requests]
        task.waiting = [request for request in task.waiting if request.post.ts not in sent]
        task.attempt, task.missed, task.session_lost = None, [], False
        task.sent = [*task.sent, *sent][-REMEMBERED:]
        task.quoted_authors = list(dict.fromkeys(task.quoted_authors + attempt.quoted_authors))
        if attempt.read_up_to:
            task.read_up_to, task.root_quoted = attempt.read_up_to, True
        task.add_askers(*attempt.turn.askers)
        for remark in attempt.remarks:
            self._thread.say(remark)
        self._begin(attempt.turn)

    def _begin(self, turn: Turn) -> None:
        self._thread.transcript = Transcript()
        self._task.turns.append(turn)
        for notice in self._task.notices:
            notice.above = notice.above or turn.id
        self._thread.changed()

    def _replace_session(self, error: errors.AssistantError) -> None:
        task, lost = self._task, self._task.session is not None
        self._new_sessions += 1
        if task.attempt:
            self._hold("unconfirmed")
        elif self._new_sessions > MOST_NEW_SESSIONS:
            self._hold(obstacle(error), error.reason)
        elif lost and not task.session_lost:
            self._thread.say(notes.SESSION_REPLACED)
        task.leave_session(lost=lost or task.session_lost)
        self._thread.changed()

    def _hold(self, why: Obstacle, reason: str = "") -> None:
        task = self._task
        if task.waiting:
            # If it may have arrived, that is the one thing that whoever sends it again must know.
            task.holds.append(
                Hold(obstacle="unconfirmed" if task.attempt else why, reason=reason, requests=task.waiting)
            )
        task.waiting, task.attempt, task.round = [], None, task.round + 1
        self._thread.changed()
