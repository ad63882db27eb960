"""How much the bot takes on. Past a limit it refuses at once, and says so."""

import asyncio

from cachetools import TTLCache

from bot import clock
from bot.core.ids import UserId
from bot.core.post import Post
from bot.core.refusal import Reason, Refusal

MESSAGE_CHARS = 30_000
REQUESTS_PER_MINUTE = 120
TASKS_PER_APP_HOUR = 60
PICTURES_PER_MINUTE = 20
STARTS_AT_ONCE, START_EVERY_S = 2, 0.1


def too_long(post: Post) -> Refusal | None:
    length = len(post.text)
    return Refusal(Reason.TOO_LONG, length=length, limit=MESSAGE_CHARS) if length > MESSAGE_CHARS else None


class Admission:
    def __init__(self) -> None:
        self._written_at: TTLCache[str, list[float]] = TTLCache(100_000, 7200, clock.monotonic)
        self._next_start_at = 0.0

    def check_rate(self, user: UserId, written_at: float) -> None:
        if not self._admits(user, written_at, REQUESTS_PER_MINUTE, 60):
            raise Refusal(Reason.TOO_FAST, limit=REQUESTS_PER_MINUTE)

    def check_picture_rate(self, user: UserId, asked_at: float) -> None:
        if not self._admits(f"picture:{user}", asked_at, PICTURES_PER_MINUTE, 60):
            raise Refusal(Reason.TOO_MANY_PICTURES, limit=PICTURES_PER_MINUTE)

    def admits_app(self, app: str, written_at: float) -> bool:
        return self._admits(app, written_at, TASKS_PER_APP_HOUR, 3600)

    def _admits(self, author: str, written_at: float, most: int, within_s: float) -> bool:
        """Counts by when a message was written, so that a backlog after an outage is not taken for a flood."""
        recent = [at for at in self._written_at.get(author, []) if abs(written_at - at) < within_s]
        if len(recent) < most:
            self._written_at[author] = [*recent, written_at]
        return len(recent) < most

    async def pace_start(self) -> None:
        """Hundreds of tasks starting at once would hold up acks and taps, and Slack could not show them anyway."""
        now = clock.monotonic()
        self._next_start_at = max(self._next_start_at, now - STARTS_AT_ONCE * START_EVERY_S) + START_EVERY_S
        if self._next_start_at > now:
            await asyncio.sleep(self._next_start_at - now)
