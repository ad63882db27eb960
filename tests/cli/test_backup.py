import sqlite3
import stat
from contextlib import closing
from pathlib import Path

import pytest

from bot import app
from bot.cli import backup as cli
from bot.cli.demo import GivenSettings
from bot.problems import SetupError
from bot.sandbox.assistant.script import ask_approval
from bot.store import backup
from tests.support.databases import execute, needs_postgres, postgres
from tests.support.process import BotProcess, command
from tests.support.slack_client import until


@pytest.fixture(autouse=True)
def a_card_to_come(assistant, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assistant.will(ask_approval("payments.send"))


async def test_a_running_store_is_copied_whole_over_no_other_file_and_put_back_once_it_has_stopped(
    sandbox, team, tmp_path, monkeypatch
):
    copy, notes = Path("a copy.db"), Path("notes.txt")
    notes.write_text("mine")
    async with BotProcess(sandbox.settings(), tmp_path) as bot:
        monkeypatch.setenv("DATABASE_URL", bot.settings["DATABASE_URL"])
        await cli.backup(copy)
        await (await team.member.mention("pay")).card()
        assert (await command("backup", copy, cwd=tmp_path, settings=bot.settings))[0] == 0
        for path, cause in [
            ("bot.db", "not an earlier"),
            (notes, "not an earlier"),
            ("no/such/folder", "No such file"),
        ]:
            with pytest.raises(SetupError, match=cause):
                await cli.backup(Path(path))
        for path, cause in [(copy, "Stop it first"), (notes, "not a copy"), (Path("bot.db"), "the store itself")]:
            with pytest.raises(SetupError, match=cause):
                await cli.restore(path)
    assert notes.read_text() == "mine"
    assert [stat.S_IMODE(path.stat().st_mode) for path in tmp_path.glob("a copy*")] == [0o600]
    with closing(sqlite3.connect(copy)) as store:
        assert store.execute("SELECT event FROM audit WHERE card != ''").fetchall() == [("shown",)]

    assert (tmp_path / "bot.db-wal").exists()  # The bot was killed.
    assert (await command("restore", copy, cwd=tmp_path, settings=bot.settings))[0] == 0
    assert backup.is_a_backup(tmp_path / "bot.db")
    assert {path.name for path in tmp_path.glob("replaced-*/*")} == {"bot.db", "bot.db-wal", "bot.db-shm"}


@needs_postgres
async def test_postgres_is_left_to_pg_dump_and_is_marked_by_a_command(sandbox, team, tmp_path, monkeypatch):
    monkeypatch.setattr("bot.store.lease.TAKE_OVER_AFTER_S", 0)
    async with postgres() as url:
        monkeypatch.setenv("DATABASE_URL", url)
        settings = sandbox.settings() | {"DATABASE_URL": url}
        async with app.running(GivenSettings.of(settings)):
            await until(lambda: sandbox.slack.delivery.sockets)
            thread = await team.member.mention("pay")
            card = await thread.card()
            with pytest.raises(SetupError, match=r'pg_dump .* "\$DATABASE_URL"'):
                await cli.backup(Path("copy"))
            with pytest.raises(SetupError, match="Stop it first"):
                await cli.mark_restored()
        assert (await command("mark-restored", cwd=tmp_path, settings=settings))[0] == 0
        async with app.running(GivenSettings.of(settings)):
            await team.approver.inbox.shows("started from a backup")
            await team.approver.tap(card, "Allow once")
            await thread.ends()
        assert len(await execute(url, "SELECT 1 FROM audit WHERE event = 'restored'")) == 1
