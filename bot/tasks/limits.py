"""What the bot takes on. Past these it refuses at once, and says so."""

from cachetools import TTLCache

from bot import clock

MESSAGE_CHARS = 30_000
WAITING_PER_THREAD = 50
REQUESTS_PER_MINUTE = 120
FILES_PER_REQUEST = 10
FILE_MB = 100
FILE_BYTES = FILE_MB * 2**20
COPIES_PER_CARD = 50


class RequestRate:
    def __init__(self) -> None:
        self._written_at: TTLCache[str, list[float]] = TTLCache(100_000, 120, clock.monotonic)

    def admits(self, user: str, written_at: float) -> bool:
        """Counts by when a message was written, so that a backlog after an outage is not taken for a flood."""
        recent = [at for at in self._written_at.get(user, []) if abs(written_at - at) < 60]
        if len(recent) >= REQUESTS_PER_MINUTE:
            return False
        self._written_at[user] = [*recent, written_at]
        return True
