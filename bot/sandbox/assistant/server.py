"""The assistant's HTTP side: its key, its routes and its event streams."""

import asyncio
import json
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from aiohttp import web

from bot.sandbox.assistant.chat import Chat, Listen, Problem
from bot.sandbox.assistant.devices import Devices
from bot.sandbox.assistant.files import Files
from bot.sandbox.assistant.session import Json
from bot.sandbox.faults import Faults

API_KEY = "dr_sk_sandbox_key"


class AssistantServer(Chat):
    def __init__(self) -> None:
        super().__init__()
        self.url = ""
        self.faults = Faults()
        self.calls: Counter[str] = Counter()
        self.mistakes: list[str] = []
        self.files = Files(self.mistakes)
        self.devices = Devices(self.mistakes)
        self.streams: dict[asyncio.Transport | None, bool] = {}
        """Open streams, and whether each still carries anything."""

    def routes(self) -> list[web.RouteDef]:
        endpoints: dict[str, tuple[str, Callable[[Json], Any]]] = {
            "GET assistant/chat/sessions": ("list", self.list_sessions),
            "POST assistant/chat/sessions": ("create", self.create),
            "PATCH assistant/chat/sessions/{id}": ("update", self.update),
            "POST assistant/chat/message": ("send", self.send),
            "GET assistant/chat/stream": ("attach", self.attach),
            "GET assistant/chat/messages": ("history", self.history),
            "GET assistant/chat/sessions/{id}/messages": ("history", self.history),
            "POST assistant/chat/abort": ("abort", self.abort),
            "POST assistant/chat/question": ("answer", self.answer),
            "POST assistant/chat/question/reject": ("dismiss", self.dismiss),
            "POST assistant/chat/permission": ("decide", self.decide),
            "POST agents/files/upload-url": ("reserve", self.files.reserve),
            "POST agents/files/{id}/confirm": ("confirm", self.files.confirm),
            "GET agents/files/{id}/download": ("download", self.files.download),
            "DELETE agents/files/{id}": ("delete", self.files.delete),
            "DELETE agents/files/{id}/pending": ("cancel", partial(self.files.delete, ready=False)),
            "GET devices": ("devices", self.devices.list),
            "POST devices/{id}/screenshots": ("capture", self.devices.capture),
        }
        return [
            web.route(route.split()[0], f"/v1/{route.split()[1]}", self._handler(*endpoint))
            for route, endpoint in endpoints.items()
        ]

    async def close(self) -> None:
        for turn in list(self.running):
            turn.end("aborted-shutdown")
        await asyncio.sleep(0)

    def cut(self, stream: asyncio.Transport | None = None) -> None:
        """Drop one stream's connection, or all."""
        for connection in [stream] if stream else list(self.streams):
            del self.streams[connection]
            if connection:
                connection.abort()

    def silence_streams(self) -> None:
        self.streams.update(dict.fromkeys(self.streams, False))

    def _handler(self, name: str, endpoint: Callable[[Json], Any]) -> Callable[[web.Request], Any]:
        async def handle(request: web.Request) -> web.StreamResponse:
            args = {**request.query, **request.match_info, **(await request.json() if request.can_read_body else {})}
            if key := request.headers.get("Idempotency-Key"):
                args["idempotency_key"] = key

            async def carry_out() -> Any:
                try:
                    if request.headers.get("Authorization") != f"Bearer {API_KEY}":
                        raise Problem(401)
                    if name == "send" and request.headers.get("Accept") != "text/event-stream":
                        self.mistakes.append("a send that does not stream")
                    return endpoint(args)
                except Problem as problem:
                    return web.json_response(problem.body, status=problem.status)
                except KeyError as missing:
                    self.mistakes.append(f"{name} without {missing}")
                    return web.json_response({"message": f"{missing} is required"}, status=400)

            self.calls[name] += 1
            answer = await self.faults.around(name, args, request, carry_out)
            if isinstance(answer, Listen):
                return await self._stream(request, answer)
            if isinstance(answer, web.Response):
                return answer
            return web.json_response(answer) if answer else web.Response(status=204)

        return handle

    async def _stream(self, request: web.Request, listen: Listen) -> web.StreamResponse:
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        turn, sent = listen.turn, listen.skip
        self.streams[connection := request.transport] = True
        with suppress(ConnectionError):
            await response.prepare(request)
            await response.write(b": keep-alive\n\n")
            while connection in self.streams:
                news, frames, ended = turn.news, turn.frames[sent:], turn.outcome
                if self.streams[connection]:
                    sent += len(frames)
                    lines = [
                        *(frame if isinstance(frame, str) else json.dumps(frame) for frame in frames),
                        *(["[DONE]"] if ended else []),
                    ]
                    await response.write("".join(f"data: {line}\n\n" for line in lines).encode())
                    if ended:
                        break
                await news.wait()
        self.streams.pop(connection, None)
        return response
