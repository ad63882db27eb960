"""One budget for the reads that nobody is waiting for, however many turns are open."""

import asyncio
import random

from bot import clock
from bot.assistant.errors import AssistantError, Unavailable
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
        self._failing: dict[SessionId, AssistantError] = {}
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

    def failed(self, session: SessionId, error: AssistantError) -> None:
        self._failing[session] = error

    async def may_retry(self) -> None:
        """At once, unless several sessions have failed with no success between: then one at a time tries for all."""
        if len(self._failing) < DOWN_AFTER_SESSIONS:
            return
        self._held += 1
        try:
            await first_of(self.turn(), self._spread_after(self._recovered))
        finally:
            self._held -= 1

    async def is_an_outage(self) -> bool:
        """For a stream that has dropped. Those that drop together ask one after another, so the first few find out."""
        async with self._dropped:
            await asyncio.sleep(RESUME_EVERY_S)
        return sum(isinstance(error, Unavailable) for error in self._failing.values()) >= DOWN_AFTER_SESSIONS

    async def _spread_after(self, recovered: asyncio.Event) -> None:
        await recovered.wait()
        await asyncio.sleep(random.uniform(0, self._held * RESUME_EVERY_S))
