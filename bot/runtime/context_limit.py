"""Which sessions have used up their context."""

import asyncio
from contextlib import suppress

from bot import clock
from bot.assistant.client import Assistant
from bot.assistant.errors import AssistantError

LIST_EVERY_S = 10


class ContextLimit:
    """Only the list of all sessions tells, and it can be long, so turns that end close together share one."""

    def __init__(self, assistant: Assistant) -> None:
        self._assistant = assistant
        self._one_at_a_time = asyncio.Lock()
        self._listed_at = float("-inf")
        self._exhausted: set[str] = set()

    async def is_exhausted(self, session_id: str) -> bool:
        asked_at = clock.monotonic()
        async with self._one_at_a_time:
            if self._listed_at < asked_at:
                await asyncio.sleep(max(self._listed_at + LIST_EVERY_S - clock.monotonic(), 0))
                self._listed_at = clock.monotonic()
                with suppress(AssistantError):  # It is looked up again after the next turn.
                    self._exhausted = {
                        session.id for session in await self._assistant.sessions() if session.context_exhausted_at
                    }
        return session_id in self._exhausted
