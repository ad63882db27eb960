"""Runs a workspace's tasks. Only those with something to do are in memory."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import asynccontextmanager, suppress

import structlog

from bot import clock
from bot.background import woken
from bot.core.card import MaybeDelivered
from bot.core.ids import TaskKey, thread_of
from bot.core.task import Task
from bot.runtime.runner import TaskRunner, Work
from bot.runtime.services import Services
from bot.runtime.unusable import give_up_on
from bot.slack import events
from bot.store import task_json
from bot.store.errors import StoreError
from bot.store.records import Pending
from bot.views.layout import Display

SWEEP_EVERY_S = 600
DRAIN_S = 1.5
RESUME_EVERY_S = 0.03

Handle = Callable[[int, events.Event, TaskRunner | None], asyncio.Task[None]]
"""Starts on one stored event. A task's event comes without a runner if the task's record is unusable."""

log = structlog.get_logger()


class Workspace:
    def __init__(self, services: Services, wake: asyncio.Event, work: Work) -> None:
        self._services, self._wake, self._work = services, wake, work
        self._runners: dict[TaskKey, TaskRunner] = {}
        self.runners: Mapping[TaskKey, TaskRunner] = self._runners
        self.loaded = asyncio.Event()
        """Set once the tasks that were open at the start are in memory."""
        self.on_changed: list[Callable[[Task], None]] = []
        self.on_unloaded: list[Callable[[TaskKey], None]] = []
        self._events_in_hand: set[int] = set()
        self._users: Counter[TaskKey] = Counter()
        """How many handlers, and others, need each task to stay in memory."""
        self._wanted: list[tuple[TaskKey, asyncio.Future[TaskRunner | None]]] = []
        self._maybe_resting: set[TaskKey] = set()
        self._unusable: set[TaskKey] = set()
        self._has_events = True
        self._sweep_at: float | None = None

    def event_stored(self) -> None:
        self._has_events = True
        self._wake.set()

    async def run(self, handle: Handle) -> None:
        """Writing, unloading and loading take turns in this one loop, so a task is never loaded stale."""
        pauses: Iterator[float] | None = None
        while True:
            failure = await self._write()
            try:
                if self._sweep_at is None or clock.now() >= self._sweep_at:
                    await self._sweep()
                if self._has_events:
                    self._has_events = False
                    for row in await self._services.records.pending():
                        self._hand_out(row, handle)
                await self._load_one_that_is_wanted()
            except StoreError as error:
                failure, self._has_events = error, True
            if failure and not pauses:
                log.error("the store failed; tasks wait until it is back", cause=str(failure))
            pauses = (pauses or clock.backoff(0.2, 5)) if failure else None
            await woken(self._wake, next(pauses) if pauses else 30)

    @asynccontextmanager
    async def in_memory(self, key: TaskKey) -> AsyncIterator[TaskRunner | None]:
        """Loads a task for something other than an event, and keeps it loaded. None if its record is unusable."""
        self._users[key] += 1
        try:
            self._wanted.append((key, loaded := asyncio.get_running_loop().create_future()))
            self._wake.set()
            yield await loaded
        finally:
            self._release(key)

    async def drain(self) -> None:
        """Before a planned exit: a decision cut off on its way could only be shown as unconfirmed."""

        def none_in_flight(task: Task) -> bool:
            return not any(isinstance(card.state, MaybeDelivered) and not card.state.accepted for card in task.cards)

        with suppress(TimeoutError):
            async with asyncio.timeout(DRAIN_S):
                for runner in list(self._runners.values()):
                    await runner.until(none_in_flight)
                await self._services.commits.next_flush()

    def changed(self, task: Task) -> None:
        for tell in self.on_changed:
            tell(task)

    def drawn(self, runner: TaskRunner) -> None:
        if self._runners.get(runner.task.key) is runner and runner.at_rest:
            self._maybe_resting.add(runner.task.key)
            self._wake.set()

    async def _write(self) -> StoreError | None:
        commits = self._services.commits
        handled, failure = await commits.flush()
        self._events_in_hand.difference_update(handled)
        for key, its_events in commits.take_unwritable().items():
            self._events_in_hand.difference_update(its_events)
            if runner := self._runners.pop(TaskKey(key), None):
                runner.close()
                self._give_up_on(runner.task.key, task_json.dump(runner.task), "written")
                self.event_stored()
        for key in [key for key in self._maybe_resting if not commits.has_unsaved(key)]:
            runner = self._runners.get(key)
            resting = runner and runner.at_rest and not self._users[key]
            if runner and resting and runner.stored_as_open:
                runner.save()
                continue
            self._maybe_resting.remove(key)
            if resting:
                self._runners.pop(key).close()  # Or whoever still holds it could store it over a later change.
                for tell in self.on_unloaded:
                    tell(key)
        return failure

    async def _sweep(self) -> None:
        """Load the tasks that were open when the last process ended, and those that are due to be tidied."""
        if self._sweep_at is not None:
            await self._services.inbox.forget_old()
        rows = await self._services.records.needing_work(clock.now())
        loaded = [self._load(TaskKey(row.key), row.state, row.display) for row in rows if row.key not in self._runners]
        runners = [runner for runner in loaded if runner]
        if self._sweep_at is None and any(runner.task.turn for runner in runners):
            self._services.slack.scheduler.assume_spent()
        self._sweep_at = clock.now() + SWEEP_EVERY_S
        self.loaded.set()
        for index, runner in enumerate(runners):
            runner.stored_as_open = True
            # One after another: resuming hundreds at once would stall the process for long enough to lose its lock.
            asyncio.get_running_loop().call_later(index * RESUME_EVERY_S, runner.start)

    async def _load_one_that_is_wanted(self) -> None:
        """Only one, so that events never wait behind many."""
        if not self._wanted:
            return
        key, loaded = self._wanted[0]
        runner = self._runners.get(key)
        if not runner and (row := await self._services.records.get(key)):
            runner = self._load(key, row.state, row.display)
        if runner:
            runner.start()
        if not loaded.done():
            loaded.set_result(runner)
        del self._wanted[0]
        self._wake.set()

    def _hand_out(self, row: Pending, handle: Handle) -> None:
        if row.id in self._events_in_hand:
            return
        self._events_in_hand.add(row.id)
        try:
            event = events.from_json(row.payload)
        except ValueError:
            log.exception("an event can't be read; it is kept in the store", thread=row.task)
            return
        key = TaskKey(row.task)
        runner = None
        if isinstance(event, events.TaskEvent) and (
            runner := self._runners.get(key) or self._load(key, row.state, row.display)
        ):
            runner.start()
        self._users[key] += 1
        handle(row.id, event, runner).add_done_callback(lambda _: self._release(key))

    def _release(self, key: TaskKey) -> None:
        self._users[key] -= 1
        if not self._users[key]:
            del self._users[key]
            self._maybe_resting.add(key)
            self._wake.set()

    def _load(self, key: TaskKey, record: str | None, display: str | None) -> TaskRunner | None:
        if key in self._unusable:
            return None
        try:
            task = task_json.load(record) if record else Task(*thread_of(key))
            runner = TaskRunner(task, Display.model_validate_json(display or "{}"), self._services, self._work, self)
        except ValueError:
            self._give_up_on(key, record or "", "read")
            return None
        self._runners[key] = runner
        return runner

    def _give_up_on(self, key: TaskKey, record: str, failed_to_be: str) -> None:
        log.error(f"a task can't be {failed_to_be}, and is set aside; its record is kept", thread=key)
        self._unusable.add(key)
        self._services.background.spawn(give_up_on(self._services, key, record))
