"""How much the bot takes on. Past a limit it refuses at once, and says so."""

import asyncio

from cachetools import TTLCache

from bot import clock
from bot.core.ids import UserId
from bot.core.post import Post
from bot.core.refusal import Reason, Refusal

MESSAGE_CHARS = 30_000
REQUESTS_PER_MINUTE = 120
STARTS_AT_ONCE, START_EVERY_S = 2, 0.1


def too_long(post: Post) -> Refusal | None:
    length = len(post.text)
    return Refusal(Reason.TOO_LONG, length=length, limit=MESSAGE_CHARS) if length > MESSAGE_CHARS else None


class Admission:
    def __init__(self) -> None:
        self._written_at: TTLCache[UserId, list[float]] = TTLCache(100_000, 120, clock.monotonic)
        self._next_start_at = 0.0

    def check_rate(self, user: UserId, written_at: float) -> None:
        """Counts by when a message was written, so that a backlog after an outage is not taken for a flood."""
        recent = [at for at in self._written_at.get(user, []) if abs(written_at - at) < 60]
        if len(recent) >= REQUESTS_PER_MINUTE:
            raise Refusal(Reason.TOO_FAST, limit=REQUESTS_PER_MINUTE)
        self._written_at[user] = [*recent, written_at]

    async def pace_start(self) -> None:
        """Hundreds of tasks starting at once would hold up acks and taps, and Slack could not show them anyway."""
        now = clock.monotonic()
        self._next_start_at = max(self._next_start_at, now - STARTS_AT_ONCE * START_EVERY_S) + START_EVERY_S
        if self._next_start_at > now:
            await asyncio.sleep(self._next_start_at - now)
