"""Chooses between edits and native streaming, which have separate budgets."""

from cachetools import TTLCache

from bot import clock
from bot.core import ids

FRESH_ON_EDITS = 2
"""How many growing replies the budget of chat.update can keep current."""
GROWING_FOR_S = 5
REFUSAL_HOLDS_S = 3600


class Lanes:
    def __init__(self, *, streaming: bool) -> None:
        self._streaming = streaming
        self._growing: TTLCache[int, bool] = TTLCache(10_000, GROWING_FOR_S, clock.monotonic)
        self._refused: TTLCache[tuple[str, str], bool] = TTLCache(10_000, REFUSAL_HOLDS_S, clock.monotonic)

    def may_stream(self, channel: str, reader: str | None) -> bool:
        return self._streaming and reader is not None and (channel, reader) not in self._refused

    def prefers_stream(self, reply: int, channel: str) -> bool:
        """In a channel only its recipient sees a stream live, so edits come first there."""
        others = [streams for other, streams in self._growing.items() if other != reply]
        edits, streams = others.count(False), others.count(True)
        # Streams have twice the budget, so they take two replies for each one on edits.
        has_room = streams < 2 * (edits + 1)
        if ids.is_direct_message(channel):
            return has_room or streams < 2 * FRESH_ON_EDITS
        return has_room and edits >= FRESH_ON_EDITS

    def grew(self, reply: int, *, streams: bool) -> None:
        self._growing[reply] = streams

    def finished(self, reply: int) -> None:
        self._growing.pop(reply, None)

    def refused(self, channel: str, reader: str) -> None:
        self._refused[channel, reader] = True
