"""The account's sessions, listed by one poller for the whole workspace. Mobilerun has no call for one session."""

import asyncio
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress

import structlog

from bot.assistant import errors
from bot.assistant.client import Assistant
from bot.assistant.history import Session
from bot.background import woken
from bot.core.ids import SessionId

EVERY_S = 20
SESSIONS_A_SECOND = 400
"""A longer list is read less often, so that its share of the processor stays the same."""
TOO_LARGE_EVERY_S = 3600
QUICK_LIST_SESSIONS, QUICK_LIST_WITHIN_S = 1000, 1

log = structlog.get_logger()


class SessionList:
    def __init__(self, assistant: Assistant) -> None:
        self.sessions: Mapping[SessionId, Session] = {}
        """As last listed. An archived one is not among them."""
        self.failure: errors.AssistantError | None = None
        """Why the latest try failed, if it did."""
        self._assistant = assistant
        self._subscribers: set[Callable[[], None]] = set()
        self._wanted = asyncio.Event()
        self._next_try = asyncio.Event()

    @contextmanager
    def watching(self, on_listed: Callable[[], None]) -> Iterator[None]:
        """It is called after each new list, and must be quick."""
        self._subscribers.add(on_listed)
        try:
            yield
        finally:
            self._subscribers.discard(on_listed)

    async def refreshed(self) -> None:
        """Returns after a try that began after this call. That brings it forward by up to half its interval."""
        self._wanted.set()
        await self._next_try.wait()

    async def current(self, session_id: SessionId) -> Session | None:
        """For a person who is waiting: fresh if that is quick, and otherwise as last listed."""
        if len(self.sessions) <= QUICK_LIST_SESSIONS and not self.failure:
            with suppress(errors.AssistantError, TimeoutError):
                async with asyncio.timeout(QUICK_LIST_WITHIN_S):
                    return await self._assistant.session(session_id)
        return self.sessions.get(session_id)

    async def run(self) -> None:
        while True:
            self._wanted.clear()
            this_try, self._next_try = self._next_try, asyncio.Event()
            await self._list()
            this_try.set()
            await asyncio.sleep(self._interval_s / 2)
            await woken(self._wanted, self._interval_s / 2)

    @property
    def _interval_s(self) -> float:
        if isinstance(self.failure, errors.TooLarge):
            return TOO_LARGE_EVERY_S
        return max(
            EVERY_S, len(self.sessions) / SESSIONS_A_SECOND, 2 * self.failure.retry_after_s if self.failure else 0
        )

    async def _list(self) -> None:
        try:
            self.sessions, self.failure = {session.id: session for session in await self._assistant.sessions()}, None
        except errors.AssistantError as error:
            self.failure = error.with_traceback(None)
            if isinstance(error, errors.TooLarge):
                log.warning("the session list is too large to read; archive old sessions", limit_mb=error.limit_mb)
            return
        for on_listed in list(self._subscribers):
            try:
                on_listed()
            except Exception:
                log.exception("a watcher of the session list failed")
