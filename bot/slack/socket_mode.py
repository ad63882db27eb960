"""Keeps a Socket Mode connection alive. Left to itself, the SDK can retry one dead address for ever."""

import asyncio
from contextlib import suppress

import structlog
from slack_bolt.adapter.socket_mode.aiohttp import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncApp

from bot import clock, network

PING_EVERY_S = 10
CONNECT_WITHIN_S = 8

log = structlog.get_logger()


class SocketMode:
    def __init__(self, app: AsyncApp, app_token: str) -> None:
        self.connected = False
        self._app = app
        self._app_token = app_token

    async def run(self) -> None:
        pauses = clock.backoff(0.2)
        while True:
            started_at = clock.monotonic()
            await self._hold_one_connection()
            log.warning("the connection to Slack is down; opening a new one")
            if clock.monotonic() - started_at > 3 * PING_EVERY_S:
                pauses = clock.backoff(0.2)
            await asyncio.sleep(next(pauses))

    async def _hold_one_connection(self) -> None:
        client = AsyncSocketModeHandler(self._app, self._app_token, ping_interval=PING_EVERY_S).client
        try:
            # The SDK takes no session, and its own would have other proxy rules and trust other certificates.
            await client.aiohttp_client_session.close()
            client.aiohttp_client_session, client.proxy = network.session(), None
            with suppress(TimeoutError):
                async with asyncio.timeout(CONNECT_WITHIN_S):
                    await client.connect()  # type: ignore[no-untyped-call]
            # A missed pong closes the socket. Two looks in a row let the SDK make Slack's routine refresh.
            was_connected = False
            while (connected := await client.is_connected()) or was_connected:
                self.connected = was_connected = connected
                await asyncio.sleep(1)
        finally:
            self.connected = False
            with suppress(TimeoutError):
                async with asyncio.timeout(1):
                    await client.disconnect()  # type: ignore[no-untyped-call]
            await client.close()  # type: ignore[no-untyped-call]
