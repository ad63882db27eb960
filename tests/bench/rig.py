"""A real process between the two stand-ins, in real time, with 40 ms for each call to Slack."""

import asyncio
import re
import sqlite3
import sys
import time
from contextlib import asynccontextmanager, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from bot import manifest
from bot.sandbox import serving
from tests.support.process import PROGRAM, BotProcess
from tests.support.relay import Relay, relayed
from tests.support.slack_client import Team


@dataclass
class Rig:
    slack: object
    assistant: object
    team: Team
    bot: BotProcess
    mobilerun: Relay | None = None

    @property
    def cpu_s(self):
        return sum(psutil.Process(self.bot.process.pid).cpu_times()[:2])

    @property
    def memory_mb(self):
        return psutil.Process(self.bot.process.pid).memory_info().rss / 2**20

    @property
    def peak_mb(self):
        return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{self.bot.process.pid}/status").read_text())[1]) / 1024

    @property
    def store(self):
        return Path(self.bot.settings["DATABASE_URL"].removeprefix("sqlite:///"))

    @contextmanager
    def opened_store(self):
        with closing(sqlite3.connect(self.store)) as store, store:
            yield store

    async def stop_with_finished_tasks(self, count):
        """Runs one task, and leaves that many copies of it in the store."""
        await (await self.team.member.mention("go")).ends()
        await asyncio.sleep(2)
        await self.bot.kill()
        with self.opened_store() as store:
            [record] = store.execute("SELECT state, display FROM tasks")
            keys = [(f"C1:{number}",) for number in range(count)]
            rows = [(*key, *record) for key in keys]
            store.executemany("INSERT INTO tasks (key, state, display, open) VALUES (?, ?, ?, 0)", rows)
            store.executemany("INSERT INTO askers VALUES (?, 'U1', 0)", keys)
            store.executemany(f"INSERT INTO events VALUES (NULL, ?1, ?1, {time.time()}, NULL)", keys)

    async def goes_quiet(self, within_s=60):
        for _ in range(within_s // 2):
            before = self.cpu_s
            await asyncio.sleep(2)
            if self.cpu_s - before < 0.1:
                return


@asynccontextmanager
async def rig(program=(*PROGRAM, "run"), *, socket_mode=True, **settings):
    with TemporaryDirectory() as folder:
        async with (
            serving.sandbox(manifest.load()) as sandbox,
            BotProcess(sandbox.settings(socket_mode=socket_mode) | settings, folder, program) as bot,
        ):
            sandbox.slack.latency_s = 0.04
            sandbox.slack.delivery.request_urls = [] if socket_mode else [bot.events_url]
            yield Rig(sandbox.slack, sandbox.assistant, Team(sandbox.slack), bot)


@asynccontextmanager
async def rig_of(checkout, *, speed=1, **settings):
    """Any checkout's bot over HTTP, with Slack's limits lifted, its clock sped up, and Mobilerun's bytes counted."""
    epoch = time.time()
    options = ["--lift=1000", *([f"--speed={speed}", f"--epoch={epoch}"] if speed != 1 else [])]
    program = (sys.executable, f"{checkout}/tests/support/launch.py", *options)
    with TemporaryDirectory() as folder:
        async with (
            serving.sandbox(manifest.load(), lambda: epoch + (time.time() - epoch) * speed) as sandbox,
            relayed(f"{sandbox.assistant.url}/v1") as mobilerun,
        ):
            sandbox.slack.latency_s, sandbox.slack.rates.share = 0.04 / speed, 1000
            settings |= {"MOBILERUN_BASE_URL": mobilerun.url, "PYTHONPATH": str(checkout)}
            async with BotProcess(sandbox.settings(socket_mode=False) | settings, folder, program) as bot:
                sandbox.slack.delivery.request_urls = [bot.events_url]
                yield Rig(sandbox.slack, sandbox.assistant, Team(sandbox.slack), bot, mobilerun)
