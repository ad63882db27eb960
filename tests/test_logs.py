import logging
import os
import sys

import pytest
import structlog

from bot import app, logs
from bot.cli.demo import GivenSettings
from tests.support.slack_client import until
from tests.support.time_travel import VirtualTime


@pytest.fixture
async def now(monkeypatch):
    return VirtualTime(monkeypatch).now


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
async def test_the_bot_works_on_while_the_logs_disk_is_full(sandbox, slack, team, tmp_path, monkeypatch, request):
    request.addfinalizer(structlog.reset_defaults)
    monkeypatch.setattr(logging.root, "handlers", [])
    settings = GivenSettings.of(sandbox.settings() | {"DATABASE_URL": f"sqlite:///{tmp_path}/bot.db"})
    with open("/dev/full", "w") as full, monkeypatch.context() as patch:  # Closing raises if a line is left buffered.
        patch.setattr(sys, "stderr", full)
        logs.configure()
        async with app.running(settings):
            await until(lambda: slack.delivery.sockets)
            logging.getLogger("a.library").error("trouble")
            await (await team.member.mention("go")).ends()
