"""Sends events and taps to the bot, over Socket Mode or signed HTTP, and retries events as Slack does."""

import asyncio
import hashlib
import hmac
import json
import random
import secrets
import time
from contextlib import suppress
from urllib.parse import urlencode

import aiohttp
from aiohttp import web

from bot.sandbox.slack.workspace import SIGNING_SECRET, TEAM, ApiError, Json

ACK_WITHIN_S = 3
RETRY_AFTER_S = (0, 60, 300)
_EVENT_SCOPES = {
    "app_mention": "app_mentions:read",
    "message.channels": "channels:history",
    "message.groups": "groups:history",
    "message.im": "im:history",
    "message.mpim": "mpim:history",
}
_MESSAGE_EVENTS = {"channel": "message.channels", "group": "message.groups", "im": "message.im", "mpim": "message.mpim"}


class Delivery:
    def __init__(self, manifest: Json) -> None:
        self.request_urls: list[str] = []
        """Where HTTP requests go. Without any, Socket Mode is used."""
        self.sockets: list[web.WebSocketResponse] = []
        self._manifest = manifest
        self._dead: set[web.WebSocketResponse] = set()
        self._acks: dict[str, asyncio.Future[Json]] = {}
        self._retries: set[asyncio.Task[bool]] = set()
        self._http = aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0))

    async def close(self) -> None:
        for retry in self._retries:
            retry.cancel()
        await self._http.close()

    def play_dead(self) -> None:
        """The sockets stay open, but carry nothing."""
        self._dead.update(self.sockets)
        self.sockets.clear()

    def go_deaf(self) -> None:
        """The sockets answer pings, but carry no events."""
        self.sockets.clear()

    async def refresh(self) -> None:
        """Asks for new connections, as Slack does every few hours."""
        for socket in list(self.sockets):
            await socket.send_json({"type": "disconnect", "reason": "refresh_requested"})

    def event(self, event: Json) -> asyncio.Task[bool]:
        """Resolves to whether the bot acknowledged it, at the first try or a later one."""
        name = _MESSAGE_EVENTS[event["channel_type"]] if event["type"] == "message" else event["type"]
        scopes = [None, *self._manifest["oauth_config"]["scopes"]["bot"]]
        if (
            name not in self._manifest["settings"]["event_subscriptions"]["bot_events"]
            or _EVENT_SCOPES.get(name) not in scopes
        ):
            raise ApiError("not_subscribed", name)
        body = {"type": "event_callback", "team_id": TEAM, "event_id": f"Ev{secrets.token_hex(6)}", "event": event}
        task = asyncio.create_task(self._with_retries(body))
        self._retries.add(task)
        task.add_done_callback(self._retries.discard)
        return task

    async def once(self, kind: str, body: Json) -> bool:
        return await self.answer_to(kind, body) is not None

    async def answer_to(self, kind: str, body: Json) -> Json | None:
        """The body of the bot's acknowledgement, which may be empty. None if none came in time."""
        commands = [command["command"] for command in self._manifest["features"].get("slash_commands", [])]
        if body.get("command") not in (None, *commands) or (
            kind == "interactive" and not self._manifest["settings"]["interactivity"]["is_enabled"]
        ):
            raise ApiError("not_subscribed", kind)
        with suppress(TimeoutError, aiohttp.ClientError, ConnectionError):
            async with asyncio.timeout(ACK_WITHIN_S):
                return await (self._post(kind, body) if self.request_urls else self._send(kind, body))
        return None

    async def link(self, request: web.Request) -> web.WebSocketResponse:
        socket = web.WebSocketResponse(autoping=False, timeout=0.1)
        await socket.prepare(request)
        await socket.send_json({"type": "hello"})
        self.sockets.append(socket)
        with suppress(ConnectionError):
            async for frame in socket:
                if socket in self._dead:
                    continue
                if frame.type == aiohttp.WSMsgType.PING:
                    await socket.pong(frame.data)
                elif frame.type == aiohttp.WSMsgType.TEXT:
                    ack = self._acks.get(frame.json()["envelope_id"])
                    if ack and not ack.done():
                        ack.set_result(frame.json().get("payload") or {})
        if socket in self.sockets:
            self.sockets.remove(socket)
        return socket

    async def _with_retries(self, body: Json) -> bool:
        for pause in (0, *RETRY_AFTER_S):
            await asyncio.sleep(pause)
            if await self.once("events_api", body):
                return True
        return False

    async def _send(self, kind: str, body: Json) -> Json | None:
        if not self.sockets:
            return None
        envelope = secrets.token_hex(8)
        self._acks[envelope] = asyncio.get_running_loop().create_future()
        try:
            await random.choice(self.sockets).send_json({"type": kind, "envelope_id": envelope, "payload": body})
            return await self._acks[envelope]
        finally:
            del self._acks[envelope]

    async def _post(self, kind: str, body: Json) -> Json | None:
        forms = {"interactive": {"payload": json.dumps(body)}, "slash_commands": body}
        data = urlencode(forms[kind]) if kind in forms else json.dumps(body)
        content_type = "application/x-www-form-urlencoded" if kind in forms else "application/json"
        headers = sign(data) | {"Content-Type": content_type}
        async with self._http.post(random.choice(self.request_urls), data=data, headers=headers) as response:
            if response.status != 200:
                return None
            return (await response.json() or {}) if response.content_type == "application/json" else {}


def sign(body: str, secret: str = SIGNING_SECRET) -> dict[str, str]:
    timestamp = str(int(time.time()))
    digest = hmac.new(secret.encode(), f"v0:{timestamp}:{body}".encode(), hashlib.sha256).hexdigest()
    return {"X-Slack-Request-Timestamp": timestamp, "X-Slack-Signature": f"v0={digest}"}
