"""Authenticated calls to Mobilerun, with failures turned into typed errors. Nothing here retries."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import httpx

from bot import network
from bot.assistant import errors

CHAT = "assistant/chat"
SEND = f"POST {CHAT}/message"

OnAnswer = Callable[[str, errors.AssistantError | None], None]
"""Is given a chat endpoint, such as `SEND`, and how a call to it failed."""


class Http:
    def __init__(self, base_url: str, api_key: str) -> None:
        self.base_url = httpx.URL(base_url)
        self.credentials = {"Authorization": f"Bearer {api_key}"}
        self.on_answer: OnAnswer = lambda _endpoint, _error: None
        # Two pools, so that hundreds of open streams never delay a decision. Neither holds the key:
        # they also serve presigned addresses.
        self._calls = httpx.AsyncClient(transport=network.transport(httpx.Limits(max_connections=None)), timeout=20)
        self.transfers = httpx.AsyncClient(
            transport=network.transport(httpx.Limits(max_connections=None, max_keepalive_connections=0)),
            timeout=httpx.Timeout(60, connect=20),
        )

    async def close(self) -> None:
        await self._calls.aclose()
        await self.transfers.aclose()

    async def call(
        self, method: str, path: str, *, idempotency_key: str | None = None, **request: Any
    ) -> httpx.Response:
        headers = self.credentials | ({"Idempotency-Key": idempotency_key} if idempotency_key else {})
        with self._observed(method, path), typed_errors():
            response = await self._calls.request(method, self.base_url.join(path), headers=headers, **request)
            return await checked(response)

    async def open(self, path: str, query: dict[str, Any], method: str = "GET") -> httpx.Response:
        """A call whose body the caller reads, and closes."""
        request = self._calls.build_request(method, self.base_url.join(path), headers=self.credentials, params=query)
        with self._observed(method, path), typed_errors():
            return await checked(await self._calls.send(request, stream=True))

    async def open_stream(self, method: str, path: str, **request: Any) -> httpx.Response:
        headers = self.credentials | {"Accept": "text/event-stream", "Accept-Encoding": "identity"}
        # No read timeout: a stream is rightly silent for as long as a card is open.
        timeout = httpx.Timeout(20, read=None)
        built = self.transfers.build_request(
            method, self.base_url.join(path), headers=headers, timeout=timeout, **request
        )
        with self._observed(method, path), typed_errors():
            return await checked(await self.transfers.send(built, stream=True))

    @contextmanager
    def _observed(self, method: str, path: str) -> Iterator[None]:
        """A key may rightly lack the scopes for files and devices, so those calls say nothing about the bot."""
        tell = self.on_answer if path.startswith(CHAT) else lambda _endpoint, _error: None
        endpoint = f"{method} {re.sub(r'(?<=sessions/)[^/]+', 'id', path)}"
        try:
            yield
        except errors.AssistantError as error:
            tell(endpoint, error)
            raise
        tell(endpoint, None)


async def checked(response: httpx.Response) -> httpx.Response:
    if not response.is_success:
        await response.aread()
        raise errors.from_response(response)
    return response


@contextmanager
def typed_errors() -> Iterator[None]:
    try:
        yield
    except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
        raise errors.NotReached from error
    except (httpx.HTTPError, TimeoutError, ValueError, KeyError, TypeError) as error:
        # The last three come from a body that is not what the endpoint promises, such as a proxy's page.
        raise errors.Unavailable from error
