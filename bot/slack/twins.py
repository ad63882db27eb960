"""Slack delivers a mention as both `app_mention` and `message`, and only the `message` is sure to have its files."""

import asyncio
from contextlib import suppress

from cachetools import TTLCache

from bot import clock

TWIN_WITHIN_S = 1


class Twins:
    """The two events have one identity, so the inbox keeps only the first. This lets the `message` be first."""

    def __init__(self) -> None:
        self._stored: TTLCache[str, asyncio.Event] = TTLCache(10_000, 10 * TWIN_WITHIN_S, clock.monotonic)

    def message_stored(self, identity: str) -> None:
        self._stored.setdefault(identity, asyncio.Event()).set()

    async def wait_for_message(self, identity: str) -> None:
        """Returns after a short while in any case: the twin may be lost, or have gone to another replica."""
        with suppress(TimeoutError):
            async with asyncio.timeout(TWIN_WITHIN_S):
                await self._stored.setdefault(identity, asyncio.Event()).wait()
