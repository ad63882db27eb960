"""Rare states of the first release's records, and its stores on PostgreSQL. Whole upgrades are among the scenarios."""

import json
import sqlite3
from contextlib import closing

import asyncpg
import pytest
from sqlalchemy import select

from bot.store import schema, task_json
from bot.store.audit import Audit
from bot.store.database import Database
from tests.support.databases import needs_postgres, postgres_of_the_first_release, write_recorded_store

ANSWER = {"post": {"ts": "1798908250.000000", "user": "U0MEMBER1", "text": "yes"}, "at": 1798908250}


def first_release_store(folder, name):
    write_recorded_store(folder / "bot.db", name)
    return closing(sqlite3.connect(folder / "bot.db"))


async def prepared(location):
    database = Database(location)
    await database.prepare("T0SANDBOX", "U0BOT0001")
    return database


@pytest.fixture
def old(tmp_path):
    """A running turn with a decided card and one waiting request, for the test to alter."""
    with first_release_store(tmp_path, "0001") as store:
        return json.loads(store.execute("SELECT record FROM tasks").fetchone()[0])


async def migrate(old, folder):
    with closing(sqlite3.connect(folder / "bot.db")) as store, store:
        store.execute("UPDATE tasks SET record = ?", [json.dumps(old)])
    database = await prepared(folder / "bot.db")
    [(state,)] = await database.rows(select(schema.tasks.c.state))
    lasting, trail = await Audit(database).lasting_approvals(), await Audit(database).of_card("c6024c57faa00baa")
    await database.close()
    return task_json.load(state), lasting, trail


def lapse(card, **decision):
    card["ask"]["open"] = False
    card["decision"] |= {"attempted": False, **decision}


@pytest.mark.parametrize(
    ("obstacle", "origin", "requesters"), [("unconfirmed", "unsure", ("U0MEMBER1",)), ("late", "outside", ())]
)
async def test_a_turn_that_may_be_a_held_requests_own_stays_in_its_thread(old, tmp_path, obstacle, origin, requesters):
    old["holds"] = [{"id": "h", "obstacle": obstacle, "requests": old["turns"][0].pop("requests")}]
    task, *_ = await migrate(old, tmp_path)
    assert {(each.origin, each.requesters) for each in (task.turn, *task.cards)} == {(origin, requesters)}


@pytest.mark.parametrize(("stopped_by", "waiting"), [(None, ["yes"]), ("U0MEMBER1", [])])
async def test_a_typed_answer_that_was_never_sent_waits_again_unless_it_was_stopped(old, tmp_path, stopped_by, waiting):
    lapse(old["cards"][0], message=ANSWER)
    old["turns"][0]["stopped_by"], old["waiting"] = stopped_by, []
    task, *_ = await migrate(old, tmp_path)
    assert [request.post.text for request in task.waiting] == waiting


async def test_a_send_that_was_stopped_on_its_way_still_knows_its_request(old, tmp_path):
    old |= {"attempt": {"turn": old["turns"][0] | {"stopped_by": "U0MEMBER1"}}, "turns": [], "cards": [], "waiting": []}
    task, *_ = await migrate(old, tmp_path)
    assert ([request.post.text for request in task.maybe_sent], task.waiting) == (["pay the venue"], ())


async def test_an_always_that_was_never_sent_is_audited_as_undelivered_and_does_not_last(old, tmp_path):
    lapse(old["cards"][0], verdict="always")
    with closing(sqlite3.connect(tmp_path / "bot.db")) as store, store:
        store.executescript("DROP TRIGGER audit_no_UPDATE; UPDATE audit SET choice = 'always' WHERE event = 'decided'")
    _, lasting, trail = await migrate(old, tmp_path)
    assert (lasting, [entry.event for entry in trail]) == ([], ["shown", "decided", "undelivered"])
    assert (trail[-1].person, trail[-1].choice, trail[-1].askers) == ("U0APPROVER1", "always", ["U0MEMBER1"])


@needs_postgres
async def test_a_busy_store_is_migrated_on_postgres_as_it_is_on_sqlite(tmp_path):
    async def contents(location):
        database = await prepared(location)
        tables = (schema.tasks, schema.events, schema.documents, schema.turns)
        rows = [await database.rows(select(table)) for table in tables]
        rows.append(await database.rows(select(schema.audit.c.card).where(schema.audit.c.event == "undelivered")))
        await database.close()
        return [sorted(each) for each in rows]

    async with postgres_of_the_first_release() as url:
        connection = await asyncpg.connect(url)
        with first_release_store(tmp_path, "0001-busy") as store:
            lapsed = "json_set(record, '$.cards[0].ask.open', json('false'))"
            store.execute(f"UPDATE tasks SET record = {lapsed} WHERE record ->> '$.cards[0].decision' IS NOT NULL")
            store.commit()
            tasks = [(key, record, bool(open_), at) for key, record, open_, at in store.execute("SELECT * FROM tasks")]
            await connection.copy_records_to_table("tasks", records=tasks)
            for table in ("events", "audit"):
                await connection.copy_records_to_table(table, records=store.execute(f"SELECT * FROM {table}"))
                await connection.execute(f"SELECT setval('{table}_id_seq', max(id)) FROM {table}")
        await connection.close()
        migrated = await contents(url)
    assert migrated == await contents(tmp_path / "bot.db")
    assert all(migrated)
