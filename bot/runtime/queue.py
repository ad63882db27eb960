"""The first-come queue for Mobilerun's parallel slots: an index of the tasks that are `Queued`."""

import asyncio
from bisect import bisect_left, insort
from collections.abc import Callable

from bot.core.ids import TaskKey
from bot.core.task import Task
from bot.views.status import EXACT_POSITIONS


class SlotQueue:
    def __init__(self) -> None:
        self.slot_freed = asyncio.Event()
        """For the task at the head, which is the only one that asks Mobilerun for a slot."""
        self._line: list[tuple[float, TaskKey]] = []
        self._members: dict[TaskKey, tuple[float, Callable[[], None]]] = {}

    def update(self, task: Task, on_moved: Callable[[], None]) -> None:
        if task.queued and task.key not in self._members:
            self._members[task.key] = (task.queued.since, on_moved)
            insort(self._line, (task.queued.since, task.key))
            self._moved()
        elif not task.queued:
            self.remove(task.key)

    def remove(self, key: TaskKey) -> None:
        if member := self._members.pop(key, None):
            self._line.remove((member[0], key))
            self._moved()

    def position(self, key: TaskKey) -> int | None:
        """From 1. All positions beyond those that are shown exactly count as the same."""
        if key not in self._members:
            return None
        return min(bisect_left(self._line, (self._members[key][0], key)), EXACT_POSITIONS) + 1

    def anyone_before(self, task: Task) -> bool:
        if task.queued:
            return self.position(task.key) != 1
        return bool(self._line and task.waiting) and self._line[0][0] <= task.waiting[0].at

    def _moved(self) -> None:
        for _, key in self._line[: EXACT_POSITIONS + 1]:
            self._members[key][1]()
