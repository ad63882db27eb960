"""When a call may be made without a 429. Pure: the caller supplies the time."""

from collections import deque
from enum import IntEnum

from bot.slack import limits

ARRIVES_WITHIN_S = 0.5  # Slack counts a call when it arrives, which is a little after we count it.
WINDOW_S = 60 + ARRIVES_WITHIN_S
RESERVE = 2
KEPT_FROM_BACKLOG = 0.16
KEPT_FROM_SPARE = 0.45
# Pacing after a lull, by the number of growing replies: (multiple of the steady rate, share of the minute kept back).
EARLY_FOR_ONE = (1.5, 0.25)  # A quarter of the budget still keeps one reply current.
EARLY_FOR_A_FEW = (1.25, 0.45)  # The steady rate is nearly enough, and running out would stall them all.
EARLY_FOR_A_CROWD = (1.7, 0.02)  # The steady rate is too slow for this many, and most replies end soon.
CROWDED_GAP_S = 4.5
LULL_S = 10
FULL_LIMIT_AGAIN_AFTER_S = 600
_NEVER_URGENT = ("chat.appendStream", "chat.startStream", "chat.delete", "reactions.add", "reactions.remove")
_PACED = ("chat.update", "chat.appendStream")


class Priority(IntEnum):
    URGENT = 0
    """Cards and decisions. Only these may spend the reserve."""
    PROMPT = 1
    """First words and final answers."""
    LIVE = 2
    COSMETIC = 3
    BACKLOG = 4
    """Catching up, which leaves a share of each budget to live work."""
    VISITOR = 5
    """Like `SPARE`, but for someone who has opened Home. The latest to come is served first."""
    SPARE = 6
    """Writes to a crowd and look-ups for it, which wait while about half of a budget is in use."""


class Window:
    """One method's calls in a rolling minute."""

    def __init__(self, method: str, spent_until: float | None) -> None:
        self._published = self._limit = limits.CALLS_PER_MINUTE[method]
        self._paced = method in _PACED
        self._reserve = 0 if method in _NEVER_URGENT else RESERVE
        self._calls: deque[float] = deque()
        self._unsent: deque[float] = deque(maxlen=self._limit)
        self._paused_until = self._next_paced_at = self._restore_at = self._busy_since = float("-inf")
        if spent_until is not None:
            # An earlier process spent an unknown amount. Assume a steady pace, which rules out a burst.
            count = self._limit - RESERVE - 1
            self._calls.extend(spent_until - WINDOW_S * (count - index) / (count + 1) for index in range(count))

    def ready_at(self, priority: Priority, now: float) -> float:
        self._expire(now)
        free = self._limit - len(self._calls) - (0 if priority is Priority.URGENT else self._reserve)
        free -= int(self._limit * KEPT_FROM_BACKLOG) if priority is Priority.BACKLOG else 0
        free -= int(self._limit * KEPT_FROM_SPARE) if priority >= Priority.VISITOR else 0
        has_room_at = now if free > 0 else self._calls[-free] + WINDOW_S
        paced = self._paced and priority >= Priority.LIVE
        return max(has_room_at, self._paused_until, self._next_paced_at if paced else now)

    def spend(self, priority: Priority, now: float, growing: int) -> None:
        if not self._calls or now - self._calls[-1] > LULL_S:
            self._busy_since = now
        self._calls.append(now)
        self._unsent.append(now)
        if self._paced and priority >= Priority.LIVE:
            gap = self._gap(now, growing)
            # Idle time is credited up to one call, so that a status edit does not delay the next text edit.
            self._next_paced_at = max(self._next_paced_at, now - WINDOW_S / self._limit) + gap

    def sending(self, now: float) -> None:
        """A call that leaves well after its grant, such as behind a slow store, counts from now."""
        granted_at = self._unsent.pop() if self._unsent else now  # The newest, since some grants are never used.
        if now - granted_at > ARRIVES_WITHIN_S / 2:
            if granted_at in self._calls:
                self._calls.remove(granted_at)
            self._calls.append(now)

    def refused(self, now: float, retry_after_s: float) -> None:
        """After a 429: pause, and lower the limit to about the number of calls that Slack accepted."""
        self._expire(now)
        if now >= self._paused_until:
            self._limit = max(min(len(self._calls), self._limit) - 1, self._limit // 2, self._published // 4)
        self._paused_until = max(self._paused_until, now + retry_after_s)
        self._restore_at = now + FULL_LIMIT_AGAIN_AFTER_S

    def used(self, now: float) -> float:
        return sum(at > now - WINDOW_S for at in list(self._calls)) / self._published

    def _gap(self, now: float, growing: int) -> float:
        """Seconds until the next paced call: short after a lull, then long enough that the budget never runs out."""
        crowd = growing * WINDOW_S / self._limit > CROWDED_GAP_S
        speed, held_back = EARLY_FOR_A_CROWD if crowd else EARLY_FOR_A_FEW if growing > 1 else EARLY_FOR_ONE
        free = max(self._limit - self._reserve - len(self._calls), 0)
        if free > self._limit * held_back and now - self._busy_since < WINDOW_S:
            return WINDOW_S / self._limit / speed
        return max((at + WINDOW_S - now) / (free + freed) for freed, at in enumerate(self._calls, 1))

    def _expire(self, now: float) -> None:
        while self._calls and self._calls[0] + WINDOW_S <= now:
            self._calls.popleft()
        if now >= self._restore_at:
            self._limit = self._published


class Bucket:
    """One channel's posts: a small burst, refilled steadily."""

    _CAPACITY = limits.POST_BURST - 0.25  # A margin for calls that reach Slack closer together than they left.
    _REFILL_S = 1.02 / limits.POSTS_PER_SECOND

    def __init__(self, spent_until: float | None) -> None:
        self._empty_at = float("-inf") if spent_until is None else spent_until - self._REFILL_S

    def ready_at(self, priority: Priority, now: float) -> float:
        left_for_others = min(priority, Priority.LIVE)
        return max(now, self._empty_at + (1 + left_for_others) * self._REFILL_S)

    def spend(self, priority: Priority, now: float, growing: int) -> None:
        self._empty_at = max(self._empty_at, now - self._CAPACITY * self._REFILL_S) + self._REFILL_S

    def refused(self, now: float, retry_after_s: float) -> None:
        self._empty_at = max(self._empty_at, now + retry_after_s - self._REFILL_S)
