"""Reads the answers that can be huge, a page of history and the session list, without stalling other work."""

import asyncio
from collections.abc import Callable
from contextlib import aclosing
from typing import Any, TypeVar

from bot import unicode
from bot.assistant.errors import TooLarge
from bot.assistant.http import Http, typed_errors
from bot.background import first_of

T = TypeVar("T")

LARGE_BYTES = 2**19
MOST_LARGE_AT_ONCE = 1


class Pages:
    def __init__(self, http: Http) -> None:
        self._http = http
        self._large = 0
        self._one_ended = asyncio.Event()

    async def get(
        self,
        path: str,
        query: dict[str, Any],
        read: Callable[[Any], T],
        most_bytes: int,
        urgent: asyncio.Event | None = None,
    ) -> tuple[T, int]:
        """What `read` makes of the JSON, and its size. A large answer waits its turn, until `urgent` is set."""
        body, large = bytearray(), False
        try:
            with typed_errors():
                async with aclosing(await self._http.open(path, query)) as response:
                    if int(response.headers.get("Content-Length", 0)) > most_bytes:
                        raise TooLarge(most_bytes)
                    async for chunk in response.aiter_bytes():
                        body += chunk
                        if len(body) > most_bytes:
                            raise TooLarge(most_bytes)
                        if len(body) > LARGE_BYTES and not large:
                            await self._until_there_is_room(urgent or asyncio.Event())
                            self._large, large = self._large + 1, True
                size = len(body)
                return await asyncio.to_thread(_parse, body, read) if large else _parse(body, read), size
        finally:
            if large:
                self._large -= 1
                self._one_ended.set()
                self._one_ended = asyncio.Event()

    async def _until_there_is_room(self, urgent: asyncio.Event) -> None:
        while self._large >= MOST_LARGE_AT_ONCE and not urgent.is_set():
            await first_of(self._one_ended.wait(), urgent.wait())


def _parse(body: bytearray, read: Callable[[Any], T]) -> T:
    source = body.decode(errors="replace")
    body.clear()  # So that at most two copies exist at a time.
    value = unicode.loads(source)
    del source
    return read(value)
