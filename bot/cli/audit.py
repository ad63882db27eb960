"""`audit`: the trail as a table, JSON Lines or CSV."""

import asyncio
import csv
import io
import json
import sys
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from bot import ids
from bot.core.ids import is_group
from bot.problems import SetupError
from bot.settings import Addresses
from bot.store.audit import Audit, Name
from bot.store.database import Database
from bot.store.errors import StoreError
from bot.store.location import locate
from bot.views import audit_sheet
from bot.views.format import visible

_TABLE = {
    "at": 20,
    "event": 11,
    "person": 11,
    "choice": 7,
    "place": 6,
    "action": 20,
    "askers": 11,
    "card": 16,
    "person_name": 16,
    "cost_usd": 8,
}


def audit(since: datetime | None, until: datetime | None, person: str | None, action: str | None, form: str) -> None:
    if since and until and since > until:
        raise SetupError("--since is after --until.")
    database = Database(locate(Addresses.load(), None))
    start = since.replace(tzinfo=UTC).timestamp() if since else None
    end = (until.replace(tzinfo=UTC) + timedelta(days=1)).timestamp() if until else None
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(
            encoding=audit_sheet.ENCODING if form == "csv" else "utf-8", newline="" if form == "csv" else None
        )
    asyncio.run(_print(database, start, end, person, action, form))


async def _print(
    database: Database, start: float | None, end: float | None, person: str | None, action: str | None, form: str
) -> None:
    try:
        if not await database.vet():
            raise SetupError("There is no audit trail in that store: the bot has not run on it. Check DATABASE_URL.")
        trail = await Audit.of_any_format(database)
        user = _user_id(person, await trail.names()) if person else None
        sheet = csv.writer(sys.stdout, quoting=csv.QUOTE_ALL)
        if form == "csv":
            sheet.writerow(audit_sheet.COLUMNS)
        elif form == "table":
            print(_table_line({name: name.upper() for name in audit_sheet.COLUMNS}))
        async for line in trail.search(start, end, user, action):
            if form == "csv":
                sheet.writerow(audit_sheet.cells(line))
            else:
                print(json.dumps(audit_sheet.row(line)) if form == "jsonl" else _table_line(audit_sheet.as_text(line)))
    except StoreError as error:
        raise SetupError(f"The store can't be read: {error}.") from None
    finally:
        await database.close()


def _user_id(typed: str, names: Sequence[Name]) -> str:
    """An id, a whole name, or a part of a name that only one person has. People choose their names, so ids win."""
    pasted: tuple[str, ...] = ()
    with suppress(ValueError):
        pasted = ids.people(typed)
    wanted = " ".join(typed.strip().removeprefix("@").casefold().split())
    whole = [each for each in names if wanted in (each.name.casefold(), each.display_name.casefold())]
    found = whole or [each for each in names if wanted in f"{each.name}\n{each.display_name}".casefold()]
    if pasted and (any(map(str.isdigit, typed)) or not found):  # "WILLIAMS" has the form of an id too.
        if len(pasted) > 1 or is_group(pasted[0]):
            raise SetupError("--person takes one person, and no group.")
        return pasted[0]
    if not found:
        raise SetupError(f"--person: the audit trail has nobody called “{visible(typed)}”. Try their user id.")
    if len(found) > 1:
        listed = ", ".join(f"{visible(each.name)} ({each.id})" for each in found[:10])
        raise SetupError(f"--person: “{visible(typed)}” fits {len(found)} people, so give one's id: {listed}.")
    return found[0].id


def _table_line(cells: dict[str, str]) -> str:
    story = " — ".join(filter(None, [cells["detail"], cells["shown"].replace("\n", " · "), cells["link"]]))
    # `visible` also disarms a terminal's escape codes.
    return visible("  ".join([*(cells[name].ljust(width) for name, width in _TABLE.items()), story])).rstrip()
