"""Work that runs beside its caller, and waiting for it."""

import asyncio
from collections.abc import Awaitable, Coroutine
from contextlib import suppress
from typing import Any, TypeVar

import structlog

T = TypeVar("T")

log = structlog.get_logger()


class Background:
    """Keeps tasks alive, logs their failures, and cancels them together."""

    def __init__(self) -> None:
        self._tasks: set[asyncio.Task[None]] = set()
        self.closed = False

    def spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._finished)
        return task

    def cancel(self) -> None:
        self.closed = True
        for task in self._tasks:
            task.cancel()

    async def aclose(self) -> None:
        self.closed = True
        while self._tasks:
            self.cancel()
            # Cancelled again if need be: HTTP clients can swallow a cancellation while they connect.
            await asyncio.wait(self._tasks, timeout=0.2)

    def _finished(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and task.exception():
            log.error("background work failed", exc_info=task.exception())


async def first_of(*alternatives: Awaitable[T]) -> T:
    """The result of whichever ends first, or of the earliest listed if several do. The others are cancelled."""
    running = [asyncio.ensure_future(each) for each in alternatives]
    try:
        await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
        return next(each for each in running if each.done()).result()
    finally:
        for each in running:
            each.cancel()


async def woken(event: asyncio.Event, within_s: float | None = None) -> bool:
    """Wait for the event and reset it. False if the time ran out first."""
    with suppress(TimeoutError):
        async with asyncio.timeout(within_s):
            await event.wait()
    was_set = event.is_set()
    event.clear()
    return was_set
