"""Runs a workspace's tasks. Only tasks with something to do are in memory, and each takes its events in order."""

import asyncio
from collections import deque
from contextlib import suppress
from functools import partial

import structlog
from pydantic import ValidationError

from bot import clock
from bot.background import woken
from bot.slack import events
from bot.state import Task, new_id
from bot.store.database import StoreError
from bot.store.records import Pending
from bot.tasks import duties, handling, reminders
from bot.tasks.home import Home
from bot.tasks.journal import Journal
from bot.tasks.sending import Sender
from bot.tasks.services import Services
from bot.tasks.thread import Thread

SWEEP_EVERY_S = 600
DRAIN_S = 1.5
RESUME_EVERY_S = 0.03
STARTS_AT_ONCE, START_EVERY_S = 2, 0.1

log = structlog.get_logger()


class Workspace:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._threads: dict[str, Thread] = {}
        self._mail: dict[str, deque[tuple[int, events.Event]]] = {}
        self._in_hand: set[int] = set()
        self._resting: set[str] = set()
        self._stored_as_open: set[str] = set()
        self._wake = asyncio.Event()
        self._journal = Journal(services.records, self._wake.set)
        self._home = Home(services, self._threads)
        self._has_mail = True
        self._next_start_at = 0.0
        self._sweep_at: float | None = None

    def event_stored(self) -> None:
        self._has_mail = True
        self._wake.set()

    async def run(self) -> None:
        """Writing, unloading and loading take turns in this one loop, so a task is never loaded stale."""
        services, pauses = self._services, clock.backoff(0.2, 5)
        reminders.measure_cards(self._threads)
        services.background.spawn(reminders.keep_reminding(services, self._threads, self._carrier))
        services.background.spawn(self._home.resume())
        while True:
            try:
                await self._write()
                if self._sweep_at is None or clock.now() >= self._sweep_at:
                    await self._sweep()
                if self._has_mail:
                    self._has_mail = False
                    self._hand_out(await services.records.pending())
                pauses = clock.backoff(0.2, 5)
            except StoreError as error:
                log.error("the store failed; tasks wait until it is back", cause=str(error))
                self._has_mail = True
                await asyncio.sleep(next(pauses))
            else:
                await woken(self._wake, 30)

    async def drain(self) -> None:
        """Before a planned exit: a decision cut off on its way could only be shown as unconfirmed."""
        with suppress(TimeoutError):
            async with asyncio.timeout(DRAIN_S):
                if deliveries := [
                    work for thread in self._threads.values() for work in thread.working_on(duties.DELIVERY)
                ]:
                    await asyncio.wait(deliveries)
                await self._journal.written()

    async def _write(self) -> None:
        changes = await self._journal.flush()
        self._in_hand.difference_update(changes.handled)
        self._stored_as_open.difference_update(changes.removed, (record.key for record in changes.saved))
        self._stored_as_open.update(record.key for record in changes.saved if record.open)
        for key in [key for key in self._resting if not self._journal.has_unsaved(key)]:
            thread = self._threads[key]
            if thread.at_rest and key in self._stored_as_open:
                self._journal.changed(thread)
                continue
            self._resting.remove(key)
            if thread.at_rest:
                del self._threads[key]
                self._home.forget(key)

    async def _sweep(self) -> None:
        """Load the tasks that were open when the last process ended, and those that are due to be tidied."""
        if self._sweep_at is not None:
            await self._services.inbox.forget_old()
        records = await self._services.records.needing_work(clock.now())
        tasks = [task for task in map(_read, records) if task and task.key not in self._threads]
        if self._sweep_at is None and any(task.turn for task in tasks):
            self._services.slack.scheduler.assume_spent()
        self._sweep_at = clock.now() + SWEEP_EVERY_S
        for index, task in enumerate(tasks):
            self._stored_as_open.add(task.key)
            # One after another: resuming hundreds at once would stall the process for long enough to lose its lock.
            thread = self._load(task, start_at=clock.monotonic() + index * RESUME_EVERY_S)
            if task.queued:  # Before any task runs, so that none can jump the queue.
                Sender(thread).join_queue()

    def _hand_out(self, pending: list[Pending]) -> None:
        for row in pending:
            if row.id in self._in_hand:
                continue
            self._in_hand.add(row.id)
            try:
                self._deliver(row, events.from_json(row.payload))
            except ValidationError:
                log.exception("an event or its task can't be read; it is kept in the store", thread=row.task)

    def _deliver(self, row: Pending, event: events.Event) -> None:
        if isinstance(event, events.OpenedHome):
            self._home.opened(event.user)
            return self._journal.handled(row.id)
        if not (thread := self._threads.get(row.task)):
            blank = Task(key=row.task, channel=event.channel or "", root=getattr(event, "root", None))
            thread = self._load(Task.model_validate_json(row.record) if row.record else blank)
        self._mail.setdefault(row.task, deque()).append((row.id, event))
        thread.ensure("events", partial(self._handle_mail, thread))
        return None

    async def _handle_mail(self, thread: Thread) -> None:
        mail = self._mail[thread.task.key]
        while mail:
            event_id, event = mail.popleft()
            if isinstance(event, events.Said) and not thread.task.busy:
                await self._turn_to_start()
            await handling.handle(thread, event, self._home)
            self._journal.handled(event_id)
        del self._mail[thread.task.key]

    async def _turn_to_start(self) -> None:
        """Hundreds of tasks starting at once would hold up acks and taps, and Slack could not show them anyway."""
        now = clock.monotonic()
        self._next_start_at = max(self._next_start_at, now - STARTS_AT_ONCE * START_EVERY_S) + START_EVERY_S
        if self._next_start_at > now:
            await asyncio.sleep(self._next_start_at - now)

    def _load(self, task: Task, start_at: float = 0) -> Thread:
        thread = self._threads[task.key] = Thread(task, self._services, self._journal, self._drawn)
        thread.draw_by(start_at)
        return thread

    def _carrier(self) -> Thread:
        """A record with no thread, which lasts until the messages that it is given have been posted."""
        return self._load(Task(key=f"carrier:{new_id()}", channel="", root=None))

    def _drawn(self, thread: Thread) -> None:
        if self._threads.get(thread.task.key) is not thread:
            return
        duties.start_what_is_due(thread)
        self._home.changed(thread.task)
        if thread.at_rest:
            self._resting.add(thread.task.key)
            self._wake.set()


def _read(record: str) -> Task | None:
    try:
        return Task.model_validate_json(record)
    except ValidationError:
        log.exception("a task can't be read; it is kept in the store")
        return None
