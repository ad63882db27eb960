"""Writes changes to the store in batches.

A batch holds every changed task as it stands, with the events that changed it and the audit entries that
say so. So an event takes effect exactly once, provided that its handler awaits nothing after its first change.
"""

import asyncio
from collections.abc import Callable
from typing import Protocol

from bot.state import Task
from bot.store.audit import Entry
from bot.store.records import Changes, Record, Records


class Journalled(Protocol):
    task: Task

    @property
    def at_rest(self) -> bool: ...


class Journal:
    def __init__(self, records: Records, wake: Callable[[], None]) -> None:
        self._records = records
        self._wake = wake
        self._changed: dict[str, Journalled] = {}
        self._next = Changes()
        self._waiters: list[asyncio.Future[None]] = []

    def has_unsaved(self, key: str) -> bool:
        return key in self._changed

    def changed(self, thread: Journalled) -> None:
        self._changed[thread.task.key] = thread
        self._wake()

    def handled(self, event_id: int) -> None:
        self._next.handled.append(event_id)
        self._wake()

    def append(self, entry: Entry) -> None:
        self._next.entries.append(entry)
        self._wake()

    async def written(self) -> None:
        """Returns once all that has changed so far is on disk."""
        self._waiters.append(asyncio.get_running_loop().create_future())
        self._wake()
        await self._waiters[-1]

    async def flush(self) -> Changes:
        changed, changes, waiters = self._changed, self._next, self._waiters
        self._changed, self._next, self._waiters = {}, Changes(), []
        for thread in changed.values():
            task = thread.task
            if task.starter or not thread.at_rest:
                changes.saved.append(
                    Record(task.key, task.model_dump_json(exclude_defaults=True), not thread.at_rest, task.tidy_at)
                )
                changes.askers += [(task.key, user, task.active_at) for user in task.askers]
            else:
                changes.removed.append(task.key)
        try:
            if changed or changes.handled or changes.entries:
                await self._records.write(changes)
        except Exception:
            self._changed = changed | self._changed
            self._next.handled[:0], self._next.entries[:0], self._waiters[:0] = (
                changes.handled,
                changes.entries,
                waiters,
            )
            raise
        for waiter in waiters:
            if not waiter.done():
                waiter.set_result(None)
        return changes
