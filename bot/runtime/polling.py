"""One budget for the reads that nobody is waiting for, however many turns are open."""

import asyncio
import random

from bot import clock
from bot.background import first_of
from bot.core.ids import SessionId

ONE_EVERY_S = 8
DOWN_AFTER_SESSIONS = 3
RESUME_EVERY_S = 0.03


class Polling:
    def __init__(self) -> None:
        self._line = asyncio.Lock()
        self._dropped = asyncio.Lock()
        self._next_at = 0.0
        self._failing: set[SessionId] = set()
        self._recovered = asyncio.Event()
        self._held = 0

    async def turn(self) -> None:
        """First come, first served. A caller that gives up uses none of the budget."""
        async with self._line:
            await asyncio.sleep(self._next_at - clock.monotonic())
            self._next_at = clock.monotonic() + ONE_EVERY_S

    def succeeded(self) -> None:
        self._failing.clear()
        self._recovered.set()
        self._recovered = asyncio.Event()

    def failed(self, session: SessionId) -> None:
        self._failing.add(session)

    async def may_retry(self) -> None:
        """At once, unless several sessions have failed with no success between: then one at a time tries for all."""
        if len(self._failing) < DOWN_AFTER_SESSIONS:
            return
        self._held += 1
        try:
            await first_of(self.turn(), self._spread_after(self._recovered))
        finally:
            self._held -= 1

    async def after_a_drop(self) -> None:
        """Streams that drop together are checked one after another, so that the first few reveal an outage."""
        async with self._dropped:
            await asyncio.sleep(RESUME_EVERY_S)
        await self.may_retry()

    async def _spread_after(self, recovered: asyncio.Event) -> None:
        await recovered.wait()
        await asyncio.sleep(random.uniform(0, self._held * RESUME_EVERY_S))
