"""The audit trail. Entries are appended with the task change that they describe, and never altered."""

import json
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Self

from sqlalchemy import ColumnElement, Text, cast, func, inspect, or_, select

from bot.core.change import AuditEvent
from bot.store.database import Database
from bot.store.documents import Documents
from bot.store.schema import audit, names, turns

WORKSPACE_URL = "workspace_url"
"""The key of the document that holds it."""
_PAGE = 1000


@dataclass(frozen=True)
class Entry:
    at: float
    team: str
    task: str
    card: str
    event: AuditEvent
    person: str
    choice: str
    place: str
    action: str
    askers: list[str]
    shown: str
    detail: str
    turn: str = ""


@dataclass(frozen=True)
class Name:
    id: str
    name: str
    display_name: str
    at: float


@dataclass(frozen=True)
class Line:
    """An entry, with what the store has learned since it was written."""

    entry: Entry
    names: Mapping[str, str]
    workspace_url: str
    micros: int | None = None
    estimated: bool = False


class Audit:
    def __init__(self, database: Database, *, first_format: bool = False) -> None:
        self._database, self._first_format = database, first_format

    @classmethod
    async def of_any_format(cls, database: Database) -> Self:
        """A store that the bot has not migrated, such as a backup, has no names and no turns."""
        async with database.transaction() as connection:
            has_turns = await connection.run_sync(lambda plain: inspect(plain).has_table(turns.name))
        return cls(database, first_format=not has_turns)

    async def search(
        self, since: float | None, until: float | None, person: str | None, action: str | None
    ) -> AsyncIterator[Line]:
        """`person` finds what they did and what they asked for. `action` may hold `*`."""
        ends = select(func.min(audit.c.id), func.max(audit.c.id)).where(*_between(audit.c.at, since, until))
        [(first_id, last_id)] = await self._database.rows(ends)
        if first_id is None:
            return
        # `at + 0` keeps the index on `at` unused. With it, the whole period would be sorted again for each page.
        conditions = [audit.c.id <= last_id, *_between(audit.c.at + 0, since, until)]
        if person:
            asked = cast(audit.c.askers, Text).contains(f'"{person}"', autoescape=True)
            conditions.append(or_(audit.c.person == person, asked))
        if action:
            literal = action.lower().replace("!", "!!").replace("%", "!%").replace("_", "!_")
            conditions.append(func.lower(audit.c.action).like(literal.replace("*", "%"), escape="!"))
        known, url = {each.id: each.name for each in await self.names()}, await self._workspace_url()
        async for page in self._pages(*conditions, after_id=first_id - 1):
            costs = await self._costs([entry.turn for entry in page if entry.turn])
            for entry in page:
                yield Line(entry, known, url, *costs.get(entry.turn, (None, False)))

    async def names(self) -> list[Name]:
        return [] if self._first_format else [Name(*row) for row in await self._database.rows(select(names))]

    async def people_after(self, last_id: int) -> tuple[list[str], int]:
        """Everyone in the later entries, the latest first, and the id to go on from."""
        askers, newest = cast(audit.c.askers, Text), func.max(audit.c.id)
        query = select(audit.c.person, askers, newest).where(audit.c.id > last_id).group_by(audit.c.person, askers)
        rows = await self._database.rows(query.order_by(newest.desc()))
        people = (each for person, asked, _ in rows for each in [person, *json.loads(asked)] if each)
        return list(dict.fromkeys(people)), rows[0][2] if rows else last_id

    async def of_card(self, card: str) -> list[Entry]:
        return [entry async for entry in self._entries(audit.c.card == card)]

    async def lasting_approvals(self) -> list[Entry]:
        """The latest Always for each action, unless it is known not to have reached Mobilerun."""
        by_card: dict[str, list[Entry]] = {}
        outcomes = audit.c.event.in_(["decided", "undelivered"])
        async for entry in self._entries(audit.c.choice == "always", outcomes):
            granted = by_card.setdefault(entry.card, [])
            # An `undelivered` takes back only the decision before it. An earlier one may still have arrived.
            granted[:] = [*granted, entry] if entry.event == "decided" else granted[:-1]
        return list({entry.action: entry for granted in by_card.values() for entry in granted}.values())

    async def _workspace_url(self) -> str:
        return "" if self._first_format else await Documents(self._database).get(WORKSPACE_URL) or ""

    async def _costs(self, ids: Sequence[str]) -> dict[str, tuple[int | None, bool]]:
        """A cost that was last read while its turn ran is only an estimate."""
        query = select(turns.c.id, turns.c.micros, turns.c.estimated, turns.c.read_at).where(turns.c.id.in_(ids))
        rows = await self._database.rows(query) if ids else []
        return {row.id: (row.micros, row.estimated or (row.micros is not None and not row.read_at)) for row in rows}

    async def _entries(self, *conditions: ColumnElement[bool]) -> AsyncIterator[Entry]:
        async for page in self._pages(*conditions):
            for entry in page:
                yield entry

    async def _pages(self, *conditions: ColumnElement[bool], after_id: int = 0) -> AsyncIterator[list[Entry]]:
        columns = [audit.c[each.name] for each in fields(Entry) if not (self._first_format and each.name == "turn")]
        while True:
            page = select(audit.c.id, *columns).where(audit.c.id > after_id, *conditions).order_by(audit.c.id)
            rows = await self._database.rows(page.limit(_PAGE))
            yield [Entry(*row[1:]) for row in rows]
            if len(rows) < _PAGE:
                return
            after_id = rows[-1].id


def _between(at: ColumnElement[float], since: float | None, until: float | None) -> list[ColumnElement[bool]]:
    return [*([] if since is None else [at >= since]), *([] if until is None else [at < until])]
