"""The audit trail. Entries are appended with the task change that they describe, and never altered."""

from collections.abc import AsyncIterator
from dataclasses import dataclass, fields

from sqlalchemy import ColumnElement, Text, cast, func, or_, select

from bot.core.change import AuditEvent
from bot.store.database import Database
from bot.store.schema import audit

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


class Audit:
    def __init__(self, database: Database) -> None:
        self._database = database

    def search(
        self, since: float | None, until: float | None, person: str | None, action: str | None
    ) -> AsyncIterator[Entry]:
        """`person` finds what they did and what they asked for. `action` may hold `*`."""
        conditions = []
        if since is not None:
            conditions.append(audit.c.at >= since)
        if until is not None:
            conditions.append(audit.c.at < until)
        if person:
            asked = cast(audit.c.askers, Text).contains(f'"{person}"', autoescape=True)
            conditions.append(or_(audit.c.person == person, asked))
        if action:
            literal = action.lower().replace("!", "!!").replace("%", "!%").replace("_", "!_")
            conditions.append(func.lower(audit.c.action).like(literal.replace("*", "%"), escape="!"))
        return self._entries(*conditions)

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

    async def _entries(self, *conditions: ColumnElement[bool]) -> AsyncIterator[Entry]:
        columns = [audit.c[field.name] for field in fields(Entry)]
        last_id = 0
        while True:
            page = select(audit.c.id, *columns).where(audit.c.id > last_id, *conditions).order_by(audit.c.id)
            async with self._database.transaction() as connection:
                rows = (await connection.execute(page.limit(_PAGE))).all()
            for row in rows:
                yield Entry(*row[1:])
            if len(rows) < _PAGE:
                return
            last_id = rows[-1].id
