"""When a call may be made without a 429. Pure: the caller supplies the time."""

from collections import deque
from enum import IntEnum

from bot.slack import limits

WINDOW_S = 61  # Slack counts a call when it arrives, which is a little after we count it.
RESERVE = 2
EAGERNESS = 1.5
FULL_LIMIT_AGAIN_AFTER_S = 600
_PACED = ("chat.update", "chat.appendStream")


class Priority(IntEnum):
    URGENT = 0
    """Cards and decisions. Only these may spend the reserve."""
    PROMPT = 1
    """First words and final answers."""
    LIVE = 2
    COSMETIC = 3


class Window:
    """One method's calls in a rolling minute."""

    def __init__(self, method: str, spent_until: float | None) -> None:
        self._published = self._limit = limits.CALLS_PER_MINUTE[method]
        self._paced = method in _PACED
        self._calls: deque[float] = deque()
        self._paused_until = self._next_paced_at = self._restore_at = float("-inf")
        if spent_until is not None:
            # An earlier process spent an unknown amount. Assume a steady pace, which rules out a burst.
            count = self._limit - RESERVE - 1
            self._calls.extend(spent_until - WINDOW_S * (count - index) / (count + 1) for index in range(count))

    def ready_at(self, priority: Priority, now: float) -> float:
        self._expire(now)
        free = self._limit - len(self._calls) - (0 if priority is Priority.URGENT else RESERVE)
        has_room_at = now if free > 0 else self._calls[-free] + WINDOW_S
        paced = self._paced and priority >= Priority.LIVE
        return max(has_room_at, self._paused_until, self._next_paced_at if paced else now)

    def spend(self, priority: Priority, now: float) -> None:
        self._calls.append(now)
        if self._paced and priority >= Priority.LIVE:
            gap = self._gap(now)
            # Time left idle earns one call, so a status line does not hold up the words after it.
            self._next_paced_at = max(self._next_paced_at, now - self._eager_gap) + gap

    def refused(self, now: float, retry_after_s: float) -> None:
        """Slack is stricter than we thought: wait, then keep to what it did accept."""
        self._expire(now)
        if now >= self._paused_until:
            self._limit = max(min(len(self._calls), self._limit) - 1, self._limit // 2, self._published // 4)
        self._paused_until = max(self._paused_until, now + retry_after_s)
        self._restore_at = now + FULL_LIMIT_AGAIN_AFTER_S

    def used(self, now: float) -> float:
        return sum(at > now - WINDOW_S for at in list(self._calls)) / self._published

    @property
    def _eager_gap(self) -> float:
        return WINDOW_S / self._limit / EAGERNESS

    def _gap(self, now: float) -> float:
        """Most replies are short, so spend early; then stretch the rest so that text never stalls."""
        free = max(self._limit - RESERVE - len(self._calls), 0)
        if free > self._limit / 4:
            return self._eager_gap
        even = max((at + WINDOW_S - now) / (free + freed) for freed, at in enumerate(self._calls, 1))
        return max(even, self._eager_gap)

    def _expire(self, now: float) -> None:
        while self._calls and self._calls[0] + WINDOW_S <= now:
            self._calls.popleft()
        if now >= self._restore_at:
            self._limit = self._published


class Bucket:
    """One channel's posts: a small burst, refilled steadily."""

    _CAPACITY = limits.POST_BURST - 0.25  # Room for calls that overtake each other on the way.
    _REFILL_S = 1.02 / limits.POSTS_PER_SECOND

    def __init__(self, spent_until: float | None) -> None:
        self._empty_at = float("-inf") if spent_until is None else spent_until - self._REFILL_S

    def ready_at(self, priority: Priority, now: float) -> float:
        left_for_others = min(priority, Priority.LIVE)
        return max(now, self._empty_at + (1 + left_for_others) * self._REFILL_S)

    def spend(self, priority: Priority, now: float) -> None:
        self._empty_at = max(self._empty_at, now - self._CAPACITY * self._REFILL_S) + self._REFILL_S

    def refused(self, now: float, retry_after_s: float) -> None:
        self._empty_at = max(self._empty_at, now + retry_after_s - self._REFILL_S)
