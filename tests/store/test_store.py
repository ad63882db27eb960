import asyncio
import stat
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from bot.background import Background
from bot.core.spend import TurnCost
from bot.problems import SetupError
from bot.store import schema
from bot.store.audit import Audit, Entry, Name
from bot.store.database import Database
from bot.store.errors import StoreError
from bot.store.inbox import Inbox
from bot.store.records import Changes, Record, Records
from bot.store.spend import Spend, Total
from tests.support.databases import needs_postgres, postgres
from tests.support.relay import relayed
from tests.support.slack_client import until


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=needs_postgres)])
async def location(request, tmp_path):
    if request.param == "sqlite":
        yield tmp_path / "new folder" / "bot 100%.db"
    else:
        async with postgres() as url:
            yield url.replace("postgresql://", "postgres://") + "?sslmode=disable"


@pytest.fixture
async def database(location):
    database = Database(location)
    await database.prepare("T1", "U1")
    yield database
    await database.close()


async def execute(database, statement):
    async with database.transaction() as connection:
        return await connection.execute(text(statement))


def entry(at=0, card="c", event="decided", person="U2", choice="once", action="payments.send"):
    return Entry(at, "T1", "task", card, event, person, choice, "thread", action, ["U3"], "shown", "")


async def test_the_migrations_build_the_schema_in_an_owner_only_file(database):
    async with database.transaction() as connection:
        assert (
            await connection.run_sync(lambda sync: compare_metadata(MigrationContext.configure(sync), schema.metadata))
            == []
        )
    if isinstance(database.location, Path):
        assert {stat.S_IMODE(path.stat().st_mode) for path in database.location.parent.iterdir()} == {0o600}


async def test_replicas_that_start_together_migrate_once(location):
    replicas = [Database(location) for _ in range(3 if isinstance(location, str) else 1)]
    await asyncio.gather(*(replica.prepare("T1", "U1") for replica in replicas))
    assert (await execute(replicas[0], "SELECT bot_user FROM owner")).all() == [("U1",)]
    await asyncio.gather(*(replica.close() for replica in replicas))


async def test_a_store_of_another_bot_or_a_newer_release_is_refused_untouched(database):
    with pytest.raises(SetupError, match="another bot"):
        await database.prepare("T1", "U2")
    await execute(database, "UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(SetupError, match="newer release"):
        await database.prepare("T1", "U1")
    assert (await execute(database, "SELECT version_num, bot_user FROM alembic_version, owner")).all() == [
        ("9999", "U1")
    ]


async def test_an_event_is_pending_once_however_often_it_arrives_before_or_after_it_is_handled(database):
    inbox, records = Inbox(database, Background(), lambda: None), Records(database.transaction)
    await asyncio.gather(*(inbox.add(identity, "task", identity) for identity in "abab"))
    first, second = await records.pending()
    await records.write(Changes(saved=[Record("task", "state", True, None)], handled=[first.id]))
    await inbox.add("a", "task", "a")
    assert [(row.id, row.payload, row.state) for row in await records.pending()] == [(second.id, "b", "state")]


async def test_only_open_tasks_and_those_due_for_tidying_are_loaded(database):
    records = Records(database.transaction)
    saved = [
        Record("1", "open", True, None),
        Record("2", "due", False, 5),
        Record("3", "later", False, 50),
        Record("4", "gone", True, None),
    ]
    await records.write(Changes(saved=saved, askers=[("1", "U2", 1), ("2", "U2", 3), ("3", "U2", 2)]))
    await records.write(Changes(removed=["4"], askers=[("1", "U2", 4)]))
    assert sorted(row.state for row in await records.needing_work(10)) == ["due", "open"]
    assert await records.recent("U2", 2) == ["open", "due"]


@pytest.mark.parametrize("statement", ["UPDATE audit SET person = 'U9'", "DELETE FROM audit"])
async def test_the_audit_trail_can_only_be_appended_to(database, statement):
    await Records(database.transaction).write(Changes(entries=[entry()]))
    with pytest.raises(StoreError, match="append-only"):
        await execute(database, statement)


async def test_the_audit_trail_is_searched_by_time_person_and_action(database):
    await Records(database.transaction).write(
        Changes(entries=[entry(at, action="A_b.c" if at < 5 else "axb.c") for at in range(2500)])
    )

    async def times(since=None, until=None, person=None, action=None):
        return [found.entry.at async for found in Audit(database).search(since, until, person, action)]

    assert await times(person="U3") == list(range(2500))
    assert (await times(2, 4, "U2"), await times(person="U"), await times(3, action="a_b.*")) == ([2, 3], [], [3, 4])


async def test_an_always_counts_as_lasting_unless_it_is_known_not_to_have_arrived(database):
    entries = [entry(card=name, choice="always", action=name) for name in ("unknown", "refused")]
    entries += [entry(card="refused", choice="always", event="undelivered"), entry(choice="always", event="refused")]
    await Records(database.transaction).write(Changes(entries=entries))
    assert [found.action for found in await Audit(database).lasting_approvals()] == ["unknown"]


async def test_a_write_that_the_store_refuses_in_part_leaves_nothing(database):
    inbox, records = Inbox(database, Background(), lambda: None), Records(database.transaction)
    await inbox.add("a", "task", "a")
    [event] = await records.pending()
    with pytest.raises(StoreError):
        await records.write(
            Changes(saved=[Record("task", "state", True, None)], handled=[event.id], entries=[entry(person=None)])
        )
    assert await records.pending() == [event]


async def test_a_transaction_after_a_lone_statement_is_still_rolled_back(database):
    await database.probe()
    with suppress(ZeroDivisionError):
        async with database.transaction() as connection:
            await connection.execute(text("DELETE FROM owner"))
            raise ZeroDivisionError
    assert (await execute(database, "SELECT bot_user FROM owner")).all() == [("U1",)]


@needs_postgres
async def test_each_use_of_postgres_is_one_round_trip_and_a_closed_connection_is_replaced():
    async with postgres() as url, relayed(url) as relay:
        database = Database(relay.url)
        await database.prepare("T1", "U1")
        inbox, records = Inbox(database, Background(), lambda: None), Records(database.transaction)
        for size in (1, 3):  # The first pass prepares the statements.
            before, keys = relay.round_trips, [f"{size}:{number}" for number in range(size)]
            await asyncio.gather(*(inbox.add(key, key, "payload") for key in keys))
            handled = [row.id for row in await records.pending()]
            saved = [Record(key, "state", True, None) for key in keys]
            await records.write(Changes(saved, ["old"], [(keys[0], "U2", 1)], {"o": "{}"}, handled, [entry()] * size))
        assert (relay.round_trips - before, len(handled)) == (3, 3)
        relay.cut()
        await until(lambda: not relay.connections)
        assert await records.pending() == []
        await database.close()


async def test_costs_are_summed_by_month_and_person_and_joined_to_the_audit_trail(database):
    records, spend, trail = Records(database.transaction), Spend(database), Audit(database)
    begun = [TurnCost(f"t{at}", "turn", at, "C1:1", "C1", "s", who) for at, who in enumerate(["U2", "U2 U22", "U22"])]
    read = [replace(turn, micros=3_000_000_000, read_at=9) for turn in begun]
    await records.write(Changes(turns_begun=begun, entries=[replace(entry(event="turn"), askers=["U3"], turn="t1")]))
    await records.write(Changes(turns_begun=begun, turns_read=read, names=[Name("U2", "Second", "", 0)]))
    await records.write(Changes(turns_begun=begun))
    assert (await spend.of_sessions(["s"]), await spend.between(1, 3)) == (read, 6_000_000_000)
    assert set(await spend.totals(0, 3, "U2")) == {Total(who, "C1", 1, 3_000_000_000) for who in ("U2", "U2 U22")}
    [line] = [line async for line in trail.search(None, None, None, None)]
    assert (line.micros, line.names, await trail.people_after(0)) == (
        3_000_000_000,
        {"U2": "Second"},
        (["U2", "U3"], 1),
    )
