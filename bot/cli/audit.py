"""`audit`: the trail as a table, JSON Lines or CSV."""

import asyncio
import csv
import io
import json
import sys
from collections.abc import AsyncIterator
from datetime import UTC, datetime, timedelta
from typing import Any

from bot import ids
from bot.core.ids import is_group
from bot.problems import SetupError
from bot.settings import Addresses
from bot.store.audit import Audit, Entry
from bot.store.database import Database, StoreError
from bot.store.location import locate
from bot.views.format import visible

COLUMNS = ("at", "event", "person", "choice", "place", "action", "askers", "shown", "detail", "card", "task", "team")
_TABLE = {"at": 20, "event": 11, "person": 11, "choice": 7, "place": 6, "action": 20, "askers": 11, "card": 16}


def audit(since: datetime | None, until: datetime | None, person: str | None, action: str | None, form: str) -> None:
    if since and until and since > until:
        raise SetupError("--since is after --until.")
    try:
        people = ids.people(person or "")
    except ValueError as error:
        raise SetupError(f"--person: {error}.") from None
    if len(people) > 1 or any(map(is_group, people)):
        raise SetupError("--person takes one user id.")
    database = Database(locate(Addresses.load(), None))
    start = since.replace(tzinfo=UTC).timestamp() if since else None
    end = (until.replace(tzinfo=UTC) + timedelta(days=1)).timestamp() if until else None
    if isinstance(sys.stdout, io.TextIOWrapper):
        # The mark tells Excel that it is UTF-8.
        sys.stdout.reconfigure(
            encoding="utf-8-sig" if form == "csv" else "utf-8", newline="" if form == "csv" else None
        )
    asyncio.run(_print(database, Audit(database).search(start, end, people[0] if people else None, action), form))


async def _print(database: Database, entries: AsyncIterator[Entry], form: str) -> None:
    try:
        if not await database.vet():
            raise SetupError("There is no audit trail in that store: the bot has not run on it. Check DATABASE_URL.")
        sheet = csv.writer(sys.stdout, quoting=csv.QUOTE_ALL)
        if form == "csv":
            sheet.writerow(COLUMNS)
        elif form == "table":
            print(_table_line({name: name.upper() for name in COLUMNS}))
        async for entry in entries:
            row = {name: getattr(entry, name) for name in COLUMNS}
            row["at"] = f"{datetime.fromtimestamp(entry.at, UTC):%Y-%m-%dT%H:%M:%SZ}"
            cells = row | {"askers": " ".join(entry.askers)}
            if form == "csv":
                sheet.writerow(map(_inert, cells.values()))
            else:
                print(json.dumps(row) if form == "jsonl" else _table_line(cells))
    except StoreError as error:
        raise SetupError(f"The store can't be read: {error}.") from None
    finally:
        await database.close()


def _table_line(cells: dict[str, Any]) -> str:
    story = " — ".join(filter(None, [cells["detail"], cells["shown"].replace("\n", " · ")]))
    # `visible` also disarms a terminal's escape codes.
    return visible("  ".join([*(cells[name].ljust(width) for name, width in _TABLE.items()), story])).rstrip()


def _inert(cell: str) -> str:
    """A spreadsheet runs a cell that starts like a formula. Line breaks go, lest one start a new row."""
    text = visible(cell.replace("\n", " · "))
    return f"'{text}" if text.lstrip().startswith(tuple("=+-@＝＋－＠")) else text
