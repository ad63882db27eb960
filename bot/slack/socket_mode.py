"""Keeps a Socket Mode connection alive. Left to itself, the SDK can retry one dead address for ever."""

import asyncio
from contextlib import suppress

import structlog
from aiohttp import ClientError, WSMessage
from slack_bolt.adapter.socket_mode.aiohttp import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncApp
from slack_sdk.errors import SlackClientError

from bot import clock, network
from bot.slack.hearing import LONG_SILENCE_S, Hearing

PING_EVERY_S = 10
CONNECT_WITHIN_S = 8

log = structlog.get_logger()


class SocketMode:
    def __init__(self, app: AsyncApp, app_token: str, hearing: Hearing) -> None:
        self.connected = hearing.listening = False
        self._hearing = hearing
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
        hearing, refreshing = self._hearing, False

        async def on_frame(frame: WSMessage) -> None:
            """Slack announces a routine refresh. Any other new connection may follow a gap."""
            nonlocal refreshing
            match frame.json().get("type"):
                case "disconnect":
                    refreshing = True
                case "hello" if refreshing:
                    refreshing = False
                case "hello":
                    hearing.interrupted(listening=True)

        client.on_message_listeners.append(on_frame)
        try:
            # The SDK takes no session, and its own would have other proxy rules and trust other certificates.
            await client.aiohttp_client_session.close()
            client.aiohttp_client_session, client.proxy = network.session(), None
            with suppress(TimeoutError):
                async with asyncio.timeout(CONNECT_WITHIN_S):
                    await client.connect()  # type: ignore[no-untyped-call]
            # A missed pong closes the socket. So does Slack's routine refresh, so it must be found closed twice.
            was_connected, opened_at = False, clock.now()
            while (connected := await client.is_connected()) or was_connected:
                self.connected = was_connected = connected
                # A socket can answer pings and carry no events, and only a new one tells that from a quiet workspace.
                if clock.now() - max(hearing.heard_at, opened_at) > LONG_SILENCE_S:
                    refreshing, opened_at = True, clock.now()
                    with suppress(TimeoutError, SlackClientError, ClientError):
                        async with asyncio.timeout(CONNECT_WITHIN_S):
                            await client.connect_to_new_endpoint(force=True)
                await asyncio.sleep(1)
        finally:
            self.connected = False
            hearing.interrupted(listening=False)
            with suppress(TimeoutError):
                async with asyncio.timeout(1):
                    await client.disconnect()  # type: ignore[no-untyped-call]
            await client.close()  # type: ignore[no-untyped-call]
