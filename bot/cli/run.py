"""`run`: serve until told to stop."""

import asyncio
import os
import signal
import sys
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

import httpx
import typer

from bot import app, logs, network
from bot.settings import ENV_FILE, SOURCES, Settings


def run() -> None:
    unconfigured = not ENV_FILE.exists() and not any(name in os.environ for name in SOURCES)
    if unconfigured and sys.stdin.isatty() and typer.confirm("Nothing is configured yet. Set it up now?", default=True):
        from bot.cli.setup import setup

        setup(None)
    settings = Settings.load()
    logs.configure()
    _allow_many_connections()
    until_signalled(_serve(settings))


def until_signalled(work: Coroutine[Any, Any, None]) -> None:
    async def main() -> None:
        loop, task = asyncio.get_running_loop(), asyncio.create_task(work)
        with suppress(NotImplementedError):  # Windows has only Ctrl-C, which asyncio handles itself.
            for number in (signal.SIGTERM, signal.SIGINT):
                # Once only: a second signal must not cut the clean-up short.
                loop.add_signal_handler(number, lambda: task.cancelling() or task.cancel())
        with suppress(asyncio.CancelledError):
            await task

    asyncio.run(main())


async def _serve(settings: Settings) -> None:
    async with app.running(settings) as bot:
        await _try_to_reach(settings.mobilerun_base_url)
        await bot.until_it_fails()


async def _try_to_reach(address: str) -> None:
    """So that a bad certificate or proxy is logged now, not at the first request. An outage must not end the start."""
    if address.startswith("https:"):
        with suppress(httpx.HTTPError):
            async with httpx.AsyncClient(transport=network.transport(httpx.Limits())) as client:
                await client.head(address)


def _allow_many_connections() -> None:
    """Each open turn holds one, and the usual soft limit is 256 or 1,024."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < 10_000:
            resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, 10_000) if hard >= 0 else 10_000, hard))
