import asyncio
import csv
import io
import json
from functools import partial

import pytest
from typer.testing import CliRunner

from bot.cli.main import app
from bot.problems import SetupError
from bot.sandbox.assistant.script import ask_approval
from bot.store.audit import Entry, Name
from bot.store.database import Database
from bot.store.records import Changes, Records
from tests.support.databases import write_recorded_store
from tests.support.process import BotProcess, command


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("gc.freeze", lambda: None)  # Or earlier tests' garbage would be kept for ever.


async def audit(*arguments, **settings):
    """In this process, which is a second quicker."""
    run = partial(CliRunner().invoke, app, ["audit", *arguments], env=settings, catch_exceptions=False)
    result = await asyncio.to_thread(run)
    assert (result.exit_code, result.stderr, "hunter2" in result.stdout) == (0, "", False)
    return result.stdout


async def test_the_trail_is_printed_filtered_masked_and_safe_while_the_bot_runs(sandbox, team, assistant, tmp_path):
    home = {"XDG_DATA_HOME": str(tmp_path), "HOME": str(tmp_path), "DATABASE_URL": ""}
    async with BotProcess(sandbox.settings() | home, tmp_path):
        assistant.will(ask_approval("payments.send", ' =HYPERLINK("x")\x1b[2J', password="hunter2"))
        thread = await team.member.mention("pay")
        card = await thread.card()
        await team.hire("Intruder").tap(card, "Allow once")
        await team.approver.tap(card, "Reject")
        await thread.ends("was rejected")
        as_csv = ("audit", "--format", "csv", "--action", "payments.*")
        status, out, err = await command(*as_csv, cwd=tmp_path, settings=home)
    assert (status, err, "hunter2" in out) == (0, "", False)
    rows = list(csv.DictReader(io.StringIO(out.lstrip("\ufeff"))))
    assert [row["event"] for row in rows] == ["shown", "refused", "decided", "delivered"]
    assert rows[0]["shown"] == '\'=HYPERLINK("x")[U+001B][2J · password: ••••••'
    day = rows[1]["at"][:10]
    by_person = ("--format", "jsonl", "--person", "<@u0intruder001>", "--since", day, "--until", day)
    refusal = json.loads(await audit(*by_person, **home))
    assert (refusal["detail"], refusal["askers"]) == ("not an approver", [team.member.id])
    assert [line.split()[1] for line in (await audit("--until", "2020-01-01", **home)).splitlines()] == ["EVENT"]


async def test_a_missing_store_is_named_and_not_created(tmp_path):
    with pytest.raises(SetupError, match="no audit trail"):
        await audit(DATABASE_URL="sqlite:///typo.db")
    assert list(tmp_path.iterdir()) == []


async def test_a_person_is_found_by_name_and_a_name_that_fits_several_is_refused(tmp_path):
    people = {"U0ADA0001": ("Ada Lovelace", "countess"), "U0ADAM001": ("Adam Williams", "U0ADA0001")}
    database = Database(tmp_path / "bot.db")
    await database.prepare("T1", "U1")
    entries = [Entry(0, "T1", "C1:1.5", "", "stopped", user, "stop", "thread", "", [], "", "") for user in people]
    names = [Name(user, *called, 0) for user, called in people.items()]
    await Records(database.transaction).write(Changes(entries=entries, names=names))
    await database.close()

    async def found(person):
        out = await audit("--person", person, "--format", "jsonl", DATABASE_URL="sqlite:///bot.db")
        return json.loads(out)["person_name"]

    assert {await found(typed) for typed in ("ada lovelace", "@Countess", "LOVE", "U0ADA0001")} == {"Ada Lovelace"}
    assert await found("adam") == "Adam Williams"
    for typed, cause in [("ada", r"fits 2 people.*Ada Lovelace \(U0ADA0001\)"), ("grace", "nobody called")]:
        with pytest.raises(SetupError, match=cause):
            await found(typed)


async def test_a_store_of_the_first_release_is_read_as_it_is(tmp_path):
    write_recorded_store(tmp_path / "bot.db", "0001")
    out = await audit(DATABASE_URL="sqlite:///bot.db")
    assert [line.split()[1] for line in out.splitlines()] == ["EVENT", "shown", "decided"]
