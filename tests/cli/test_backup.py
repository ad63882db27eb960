import asyncio
import sqlite3
import stat
from contextlib import closing

from bot.sandbox.assistant.script import ask_approval
from bot.store import backup
from tests.support.databases import execute, needs_postgres, postgres
from tests.support.process import BotProcess, command


async def test_a_running_store_is_copied_whole_over_no_other_file_and_put_back_once_it_has_stopped(
    sandbox, team, tmp_path
):
    sandbox.assistant.will(ask_approval("payments.send"))
    (notes := tmp_path / "notes.txt").write_text("mine")
    async with BotProcess(sandbox.settings(), tmp_path) as bot:

        def back_up(to):
            return command("backup", to, cwd=tmp_path, settings=bot.settings)

        await (await team.member.mention("pay")).card()
        first, *refused = await asyncio.gather(*map(back_up, ["a copy.db", "bot.db", "notes.txt", "no/such/folder"]))
        second, too_soon = await asyncio.gather(
            back_up("a copy.db"), command("restore", "a copy.db", cwd=tmp_path, settings=bot.settings)
        )
    assert (too_soon[0], "Stop it first" in too_soon[2]) == (2, True)
    assert [status for status, _, _ in (first, second, *refused)] == [0, 0, 2, 2, 2]
    assert ["not an earlier backup" in err for _, _, err in refused] == [True, True, False]
    assert ("No such file" in refused[2][2], notes.read_text()) == (True, "mine")
    assert [stat.S_IMODE(path.stat().st_mode) for path in tmp_path.glob("a copy*")] == [0o600]
    with closing(sqlite3.connect(tmp_path / "a copy.db")) as copy:
        assert copy.execute("SELECT event FROM audit WHERE card != ''").fetchall() == [("shown",)]

    assert (tmp_path / "bot.db-wal").exists()  # The bot was killed.
    assert (await command("restore", "a copy.db", cwd=tmp_path, settings=bot.settings))[0] == 0
    assert backup.is_a_backup(tmp_path / "bot.db")
    assert {path.name for path in tmp_path.glob("replaced-*/*")} == {"bot.db", "bot.db-wal", "bot.db-shm"}


@needs_postgres
async def test_postgres_is_left_to_pg_dump_and_is_marked_by_a_command(sandbox, team, tmp_path):
    sandbox.assistant.will(ask_approval("payments.send"))
    async with postgres() as url:
        settings = sandbox.settings() | {"DATABASE_URL": url}
        async with BotProcess(settings, tmp_path):
            thread = await team.member.mention("pay")
            card = await thread.card()
            (status, _, err), too_soon = await asyncio.gather(
                command("backup", "copy", cwd=tmp_path, settings=settings),
                command("mark-restored", cwd=tmp_path, settings=settings),
            )
        assert (too_soon[0], "Stop it first" in too_soon[2]) == (2, True)
        marked = await command("mark-restored", cwd=tmp_path, settings=settings)
        assert (status, "pg_dump" in err, url in err, marked[0]) == (2, True, False, 0)
        async with BotProcess(settings, tmp_path):
            await team.approver.inbox.shows("started from a backup")
            await team.approver.tap(card, "Allow once")
            await thread.ends()
        assert len(await execute(url, "SELECT 1 FROM audit WHERE event = 'restored'")) == 1
