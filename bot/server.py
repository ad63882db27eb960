"""The HTTP listeners: Slack's events, health, and metrics."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from aiohttp import web
from prometheus_client.aiohttp import make_aiohttp_handler
from slack_bolt.adapter.aiohttp import to_aiohttp_response, to_bolt_request
from slack_bolt.async_app import AsyncApp

from bot.manifest import EVENTS_PATH
from bot.problems import SetupError

Health = Callable[[], Awaitable[dict[str, bool]]]


def routes(health: Health, facts: Callable[[], dict[str, object]], bolt: AsyncApp | None) -> list[web.RouteDef]:
    """Without Bolt, as in Socket Mode, no events are taken here: nothing could verify them."""

    async def healthz(_request: web.Request) -> web.Response:
        checks = await health()
        report = {name: "ok" if passed else "down" for name, passed in checks.items()}
        return web.json_response(report | facts(), status=200 if all(checks.values()) else 503)

    async def slack_events(request: web.Request) -> web.Response:
        assert bolt
        try:
            return await to_aiohttp_response(await bolt.async_dispatch(await to_bolt_request(request)))
        except (ValueError, AttributeError, TypeError):  # Bolt parses the body before it checks the signature.
            return web.Response(status=401)

    return [web.get("/healthz", healthz), *([web.post(EVENTS_PATH, slack_events)] if bolt else [])]


def metrics_routes() -> list[web.RouteDef]:
    return [web.get("/metrics", make_aiohttp_handler())]


@asynccontextmanager
async def listening(served: list[web.RouteDef], host: str, port: int, setting: str) -> AsyncIterator[int]:
    """Yields the port, which the system chooses if it is 0."""
    app = web.Application(client_max_size=8 * 2**20)
    app.add_routes(served)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.5)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port, backlog=1024).start()
        except OSError as error:
            raise SetupError(f"Can't listen on {host}:{port} ({error.strerror}). Change {setting} or HOST.") from None
        yield runner.addresses[0][1]
    finally:
        await runner.cleanup()
