"""Serves the demo's page: its files, the state that it draws, and the acts that it sends."""

import asyncio
import json
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

from aiohttp import web

from bot.sandbox.demo.client import Client, Refused
from bot.sandbox.demo.tryouts import KILLED, TRYOUTS, Hint, Tryout
from bot.sandbox.slack.server import SlackServer
from bot.sandbox.slack.workspace import APPROVER, CHANNEL, MEMBER, Json

_STATIC = Path(__file__).parent / "static"
# Stated, because Windows' registry can map .js to a type that browsers refuse for modules.
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_HEADERS = {"Content-Security-Policy": "default-src 'self'; img-src 'self' data:", "Cache-Control": "no-cache"}


@dataclass
class _Started:
    tryout: Tryout
    killed: bool = False


class Page:
    def __init__(self, slack: SlackServer, kill_bot: Callable[[], None]) -> None:
        self._slack, self._workspace, self._kill_bot = slack, slack.workspace, kill_bot
        self._clients = {user: Client(slack, user) for user in (MEMBER, APPROVER)}
        self._started: dict[str, _Started] = {}
        """By the thread's first message."""
        self._kills = 0

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/state", self._state),
            web.post("/act", self._act),
            web.get("/files/{id}", self._shared_file),
            web.get(r"/{name:((css|js)/\w+\.(css|js))?}", self._static_file),
        ]

    async def _static_file(self, request: web.Request) -> web.FileResponse:
        path = _STATIC / (request.match_info["name"] or "index.html")
        return web.FileResponse(path, headers=_HEADERS | {"Content-Type": f"{_TYPES[path.suffix]}; charset=utf-8"})

    async def _shared_file(self, request: web.Request) -> web.Response:
        if (ident := request.match_info["id"]) not in self._workspace.files:
            raise web.HTTPNotFound
        media_type = self._workspace.file_details[ident]["mimetype"]
        return web.Response(body=self._workspace.files[ident], content_type=media_type, headers=_HEADERS)

    async def _state(self, request: web.Request) -> web.Response:
        client = self._client(request)
        return web.json_response(
            {
                "me": client.person.id,
                "people": [each.about() for each in self._clients.values()],
                "bot": {"connected": bool(self._slack.delivery.sockets), "kills": self._kills},
                "tryouts": [{"icon": each.icon, "title": each.title, "about": each.about} for each in TRYOUTS],
                "hints": {root: asdict(self._hint(root, started)) for root, started in self._started.items()},
                **client.sees(request.query.get("window", "")),
            }
        )

    async def _act(self, request: web.Request) -> web.Response:
        try:
            answer = await self._carry_out(self._client(request), request.query.get("window", ""), await request.json())
        except (Refused, json.JSONDecodeError) as refusal:
            raise web.HTTPBadRequest(text=str(refusal)) from None
        return web.json_response(answer or {})

    async def _carry_out(self, client: Client, window: str, act: object) -> Json | None:
        # Slack would try an event again only after a minute, which is too long to wait in a demo.
        while not self._slack.delivery.sockets:
            await asyncio.sleep(0.05)
        match act:
            case {"do": "send", "text": str(text), "channel": str(channel), "thread": str() | None as thread}:
                message = await client.send(text, channel, thread)
                return {"ts": message and message.ts}
            case {"do": "tap", "ts": str() | None as ts, "button": dict(button), "inputs": dict(inputs)}:
                await client.tap(window, ts, button, inputs)
            case {"do": "submit", "inputs": dict(inputs)}:
                return {"errors": await client.submit_modal(inputs)}
            case {"do": "close"}:
                client.close_modal()
            case {"do": "read"}:
                client.mark_read()
            case {"do": "home"}:
                await client.person.open_home()
            case {"do": "try", "number": int(number)} if number in range(len(TRYOUTS)):
                return await self._try(TRYOUTS[number])
            case {"do": "kill"}:
                self._kill()
            case _:
                raise Refused("That is not an act that the demo knows.")
        return None

    async def _try(self, tryout: Tryout) -> Json:
        root = await self._clients[MEMBER].send(f"@Mobilerun {tryout.request}", CHANNEL, None)
        assert root
        self._started[root.ts] = _Started(tryout)
        return {"person": MEMBER, "ts": root.ts}

    def _kill(self) -> None:
        self._kills += 1
        for root, started in self._started.items():
            started.killed |= any(button.leads_to == "kill" for button in self._hint(root, started).buttons)
        self._kill_bot()

    def _hint(self, root: str, started: _Started) -> Hint:
        every, link = [*self._workspace.messages.values(), *self._workspace.private_notes], f"/p{root.replace('.', '')}"
        messages = [message.wire() for message in every if message.thread_ts == root or link in message.text]
        return started.tryout.hint(json.dumps(messages, ensure_ascii=False) + (KILLED if started.killed else ""))

    def _client(self, request: web.Request) -> Client:
        if not (client := self._clients.get(request.query.get("as", ""))):
            raise web.HTTPBadRequest(text=f"`as` must be one of {', '.join(self._clients)}.")
        return client
