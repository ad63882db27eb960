"""A real process between the two stand-ins, in real time, with 40 ms for each call to Slack."""

from contextlib import asynccontextmanager
from dataclasses import dataclass
from tempfile import TemporaryDirectory

import psutil

from bot import manifest
from bot.sandbox import serving
from tests.support.process import PROGRAM, BotProcess
from tests.support.slack_client import Team


@dataclass
class Rig:
    slack: object
    assistant: object
    team: Team
    bot: BotProcess

    @property
    def cpu_s(self):
        return sum(psutil.Process(self.bot.process.pid).cpu_times()[:2])

    @property
    def memory_mb(self):
        return psutil.Process(self.bot.process.pid).memory_info().rss / 2**20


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
