"""The real program, as a process of its own."""

import asyncio
import os
import socket
import sys
import time
from pathlib import Path

import aiohttp

from bot.settings import Settings

ROOT = Path(__file__).parents[2]
PROGRAM = (sys.executable, "-m", "bot")


def environment(settings):
    """The developer's own settings must never reach a test."""
    inherited = {name: value for name, value in os.environ.items() if name.lower() not in Settings.model_fields}
    inherited.pop("PYTHONDONTWRITEBYTECODE", None)  # Compiling the libraries at each start takes seconds.
    return inherited | settings


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


async def command(*arguments, cwd, settings=None, typed=""):
    process = await asyncio.create_subprocess_exec(
        *PROGRAM,
        *arguments,
        cwd=cwd,
        env=environment(settings or {}),
        stdin=-1,
        stdout=-1,
        stderr=-1,
        start_new_session=True,
    )
    try:
        out, err = await asyncio.wait_for(process.communicate(typed.encode()), 60)
    finally:
        if process.returncode is None:
            process.kill()
    return process.returncode, out.decode(), err.decode()


async def get(url):
    try:
        async with aiohttp.ClientSession() as session, session.get(url) as response:
            return response.status, await response.text()
    except aiohttp.ClientError:
        return None, ""


class BotProcess:
    def __init__(self, settings, folder, program=(*PROGRAM, "run")):
        self.port = free_port()
        self.settings = {"DATABASE_URL": f"sqlite:///{folder}/bot.db"} | settings | {"PORT": str(self.port)}
        self.events_url = f"http://127.0.0.1:{self.port}/slack/events"
        self.log = Path(folder) / f"bot-{self.port}.log"
        self._folder, self._program = folder, program

    async def __aenter__(self):
        await self.start()
        return self

    async def __aexit__(self, *_):
        await self.kill()

    async def start(self, *, wait=True):
        with self.log.open("ab") as log:
            self.process = await asyncio.create_subprocess_exec(
                *self._program,
                cwd=self._folder,
                env=environment(self.settings),
                stdin=-3,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        if wait:
            await self.serving()

    async def serving(self, role=""):
        for _ in range(3000):
            status, report = await self.health()
            if status == 200 and role in report:
                return
            assert self.process.returncode is None, self.log.read_text()
            await asyncio.to_thread(time.sleep, 0.02)  # Real time, however fast the loop runs.
        raise AssertionError(self.log.read_text())

    async def health(self):
        return await get(f"http://127.0.0.1:{self.port}/healthz")

    async def kill(self):
        if self.process.returncode is None:
            os.killpg(self.process.pid, 9)
            await self.process.wait()
