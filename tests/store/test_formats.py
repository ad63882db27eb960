import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from bot.slack import events
from bot.state import Task
from bot.store.audit import Audit
from bot.store.database import MIGRATIONS, Database
from bot.store.records import Records


def kept(stored, read):
    """Whether everything that was stored is still there. A later release may add to it."""
    if isinstance(stored, dict):
        return all(name in read and kept(value, read[name]) for name, value in stored.items())
    if isinstance(stored, list):
        return len(stored) == len(read) and all(map(kept, stored, read))
    return stored == read


@pytest.mark.parametrize("revision", [path.stem for path in (MIGRATIONS / "versions").glob("*.py")])
async def test_a_store_of_each_format_opens_whole(tmp_path, revision):
    with closing(sqlite3.connect(tmp_path / "bot.db")) as store:
        store.executescript((Path(__file__).parent / f"formats/{revision}.sql").read_text(encoding="utf-8"))
    database = Database(tmp_path / "bot.db")
    await database.prepare("T0SANDBOX", "U0BOT0001")
    [record], [event] = (
        await Records(database.transaction).needing_work(0),
        await Records(database.transaction).pending(),
    )
    trail = [entry.event async for entry in Audit(database).search(None, None, None, None)]
    await database.close()

    task = Task.model_validate_json(record)
    assert kept(json.loads(record), task.model_dump(mode="json"))
    assert kept(json.loads(event.payload), events.from_json(event.payload).model_dump(mode="json"))
    assert (task.cards[0].decision.verdict, task.waiting[0].post.text, trail) == (
        "once",
        "then tip",
        ["shown", "decided"],
    )
