"""The first-come queue for Mobilerun's parallel slots. Only the task at its head asks for one."""

from bisect import insort
from collections.abc import Callable

from bot import metrics
from bot.views.status import EXACT_PLACES


class Slots:
    def __init__(self) -> None:
        self._line: list[tuple[float, str]] = []
        self._moved: dict[str, Callable[[], None]] = {}

    def place(self, key: str) -> int | None:
        """From 1. All places beyond those that are shown exactly count as the same."""
        if key not in self._moved:
            return None
        return next(
            (place for place, entry in enumerate(self._line[:EXACT_PLACES], 1) if entry[1] == key), EXACT_PLACES + 1
        )

    def anyone_before(self, key: str, asked_at: float) -> bool:
        return bool(self._line) and self._line[0][1] != key and (key in self._moved or self._line[0][0] <= asked_at)

    def join(self, key: str, asked_at: float, moved: Callable[[], None]) -> None:
        if key not in self._moved:
            insort(self._line, (asked_at, key))
            self._tell(self._line[1:])
            self._moved[key] = moved
        metrics.queue_depth.set(len(self._line))

    def leave(self, key: str) -> None:
        if self._moved.pop(key, None):
            self._line = [entry for entry in self._line if entry[1] != key]
            self._tell(self._line)
        metrics.queue_depth.set(len(self._line))

    def freed(self) -> None:
        self._tell(self._line[:1])

    def _tell(self, entries: list[tuple[float, str]]) -> None:
        for _, key in entries[: EXACT_PLACES + 1]:
            if key in self._moved:
                self._moved[key]()
