"""How many approvers get a card by direct message. No more copies go out than can be closed."""

import math

from bot import clock

MOST_COPIES = 20
FEWEST_COPIES = 2
"""Whatever the load, a card reaches enough people to allow it."""
COPIES_AT_ONCE, COPIES_A_MINUTE = 40, 20
"""For the whole workspace. Slack allows 50 deletions a minute, and status lines and reminders need some."""


class CopyAllowance:
    def __init__(self) -> None:
        self._left, self._counted_at = 0.0, -math.inf

    def take(self, wanted: int) -> int:
        now = clock.monotonic()
        left = min(self._left + (now - self._counted_at) * COPIES_A_MINUTE / 60, COPIES_AT_ONCE)
        granted = min(wanted, MOST_COPIES, max(int(left), FEWEST_COPIES))
        self._left, self._counted_at = max(left - granted, 0), now
        return granted
