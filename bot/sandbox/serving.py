"""Starts both stand-ins."""

import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler

from bot.sandbox.assistant.server import API_KEY, AssistantServer
from bot.sandbox.slack import workspace as names
from bot.sandbox.slack.server import SlackServer


@dataclass(frozen=True)
class Sandbox:
    slack: SlackServer
    assistant: AssistantServer

    def settings(self, *, socket_mode: bool = True) -> dict[str, str]:
        """What a bot needs in its environment to run against this sandbox."""
        mode = {"SLACK_APP_TOKEN": names.APP_TOKEN} if socket_mode else {"SLACK_SIGNING_SECRET": names.SIGNING_SECRET}
        return mode | {
            "SLACK_BOT_TOKEN": names.BOT_TOKEN,
            "SLACK_API_URL": f"{self.slack.workspace.url}/api/",
            "MOBILERUN_API_KEY": API_KEY,
            "MOBILERUN_BASE_URL": f"{self.assistant.url}/v1",
            "APPROVERS": names.APPROVER,
            "HOST": "127.0.0.1",
            "PORT": "0",
        }


@asynccontextmanager
async def sandbox(manifest: dict[str, Any], now: Callable[[], float] = time.time) -> AsyncIterator[Sandbox]:
    slack, assistant = SlackServer(manifest, now), AssistantServer()
    async with (
        serve(slack.routes()) as slack.workspace.url,
        serve(assistant.routes()) as assistant.url,
        serve(assistant.files.storage_routes()) as assistant.files.storage_url,
    ):
        try:
            yield Sandbox(slack, assistant)
        finally:
            await slack.delivery.close()
            await assistant.close()


@web.middleware
async def _callers_may_vanish(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except ConnectionError:
        return web.Response(status=400)


@asynccontextmanager
async def serve(routes: list[web.RouteDef], port: int = 0) -> AsyncIterator[str]:
    app = web.Application(client_max_size=2**28, middlewares=[_callers_may_vanish])
    app.add_routes(routes)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", port, backlog=1024).start()
        yield f"http://127.0.0.1:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()
