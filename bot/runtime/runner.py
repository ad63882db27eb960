"""One task in memory. `commit` is the only way that it changes."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import Context
from functools import partial
from typing import Protocol

import structlog

from bot import clock
from bot.background import woken
from bot.core.change import Change, Input, apply
from bot.core.due import Job, due
from bot.core.notices import SetAside
from bot.core.refusal import Refusal
from bot.core.rules.stopping import Halt
from bot.core.task import Task
from bot.runtime.live import Live
from bot.runtime.presenter import Presenter
from bot.runtime.services import Services
from bot.runtime.transcript import Transcript
from bot.store import task_json
from bot.store.records import Changes, Record
from bot.views import alerts, audit_entry
from bot.views.layout import Display

MOST_FAILURES = 5

Work = Callable[[Job, "TaskRunner"], Awaitable[None]]

log = structlog.get_logger()


class Observer(Protocol):
    def changed(self, task: Task) -> None: ...

    def drawn(self, runner: "TaskRunner") -> None: ...


class TaskRunner:
    def __init__(self, task: Task, display: Display, services: Services, work: Work, observer: Observer) -> None:
        self._task = self._stored = task
        self._record = task_json.dump(task)
        self._services, self._work, self._observer = services, work, observer
        self._jobs: dict[Job, asyncio.Task[None]] = {}
        self._watchers: set[Callable[[], None]] = set()
        self._started = self.closed = False
        self._context = Context()
        self._context.run(structlog.contextvars.bind_contextvars, thread=task.key)
        self.live = Live(Transcript(already_shown=None if task.turn else 0), lambda: self.presenter.redraw())
        self.presenter: Presenter = Presenter(self, display, services, self._context)
        self.stored_as_open = False
        services.queue.update(task, self._moved_in_queue)

    @property
    def task(self) -> Task:
        return self._task

    @property
    def at_rest(self) -> bool:
        return self._started and not (self._task.busy or self._jobs) and self.presenter.idle

    def start(self) -> None:
        self._started = True
        self.presenter.redraw()

    def close(self) -> None:
        """Ends its jobs. Nothing more of it is stored."""
        self.closed = True
        self._services.queue.remove(self._task.key)
        for job in self._jobs.values():
            job.cancel()

    def check(self, *inputs: Input) -> Change:
        """What the inputs would do. Raises `Refusal`, and changes nothing."""
        result = apply(self._task, *inputs, now=clock.now())
        if isinstance(result, Refusal):
            raise result
        return result

    def commit(self, *inputs: Input, event: int | None = None) -> asyncio.Future[Change]:
        """Applies the inputs at once, or raises. The result comes when the change, with its event, is stored."""
        before, change = self._task, self.check(*inputs)
        changed, task = change.task != before, change.task
        record = task_json.dump(task) if changed else self._record
        entries = [audit_entry.entry(self._services.identity.team, task, fact, change.now) for fact in change.audit]
        stored: asyncio.Future[Change] = asyncio.get_running_loop().create_future()

        def on_stored() -> None:
            self._stored = task
            if not stored.done():
                stored.set_result(change)
            self._start_what_is_due()

        if self.closed:
            return stored
        self._task, self._record = task, record
        snapshot = self._snapshot if changed else None
        self._services.commits.add(task.key, snapshot, event=event, entries=entries, on_stored=on_stored)
        if changed:
            self._react(before)
        return stored

    def save(self) -> asyncio.Future[None]:
        """Stores which messages show the task. Never done once the runner is closed, so that nothing is posted."""
        if self.closed:
            return asyncio.get_running_loop().create_future()
        return self._services.commits.stored(self._task.key, self._snapshot)

    def drawn(self) -> None:
        self._start_what_is_due()
        self._observer.drawn(self)

    @contextmanager
    def watching(self, on_change: Callable[[], None]) -> Iterator[None]:
        self._watchers.add(on_change)
        try:
            yield
        finally:
            self._watchers.discard(on_change)

    async def until(self, holds: Callable[[Task], object], within_s: float | None = None) -> bool:
        """Waits for the task to be as wanted. False if the time ran out first."""
        changed = asyncio.Event()
        with self.watching(changed.set), suppress(TimeoutError):
            async with asyncio.timeout(within_s):
                while not holds(self._task):
                    await woken(changed)
        return bool(holds(self._task))

    def _react(self, before: Task) -> None:
        task = self._task
        if task.turn and not before.turn:
            self.live.begin_turn()
        if before.turn and not task.turn:
            self.live.mobilerun_turn_id, self.live.abort_accepted = None, False
            self._services.queue.slot_freed.set()
        if (set_aside := isinstance(task.halted, SetAside)) != isinstance(before.halted, SetAside):
            self._services.alerts.report("set-aside", alerts.SET_ASIDE if set_aside else None, task.key)
        if set_aside and task.halted != before.halted:
            for job, running in self._jobs.items():
                if job.kind != "abort":
                    running.cancel()
        self._services.queue.update(task, self._moved_in_queue)
        self.presenter.task_changed()
        self._observer.changed(task)
        self._tell_watchers()

    def _moved_in_queue(self) -> None:
        if self._started:
            self.presenter.redraw()
            self._tell_watchers()

    def _tell_watchers(self) -> None:
        for on_change in list(self._watchers):
            on_change()

    def _snapshot(self) -> Changes:
        task, self.stored_as_open = self._task, not self.at_rest
        if not (task.exists or task.phone) and self.at_rest:
            return Changes(removed=[task.key])
        display = self.presenter.display.model_dump_json(exclude_defaults=True)
        return Changes(
            saved=[Record(task.key, self._record, self.stored_as_open, task.tidy_at, display, task.session.id)],
            askers=[(task.key, user, task.active_at) for user in task.participants.everyone],
        )

    def _start_what_is_due(self) -> None:
        """A job starts only once the change that calls for it is stored."""
        if self.closed or not self._started or self._services.background.closed:
            return
        now = clock.now()
        for job in (due(self._task, now) & due(self._stored, now)) - self._jobs.keys():
            self._jobs[job] = self._context.copy().run(self._services.background.spawn, self._run(job))
            self._jobs[job].add_done_callback(partial(self._job_ended, job))

    def _job_ended(self, job: Job, _work: asyncio.Task[None]) -> None:
        del self._jobs[job]
        self.presenter.redraw()

    async def _run(self, job: Job) -> None:
        """A job that fails runs again from the start, so it must take all that it knows from the task."""
        structlog.contextvars.bind_contextvars(session=self._task.session.id)
        for failures, pause in enumerate(clock.backoff(1, 60), 1):
            try:
                await self._work(job, self)
                return
            except Exception:
                log.exception("work on a task failed, and will be tried again", work=job.kind)
            if failures == MOST_FAILURES:
                log.error("a task keeps failing, and is set aside", work=job.kind)
                self.commit(Halt(SetAside(), self._services.identity.bot_user))
            await asyncio.sleep(pause)
