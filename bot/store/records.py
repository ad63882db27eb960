"""The leader's queries: task records, and the events that it has yet to handle."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from sqlalchemy import null, select, update

from bot.core.spend import TurnCost
from bot.store.audit import Entry, Name
from bot.store.batch import Batch, Write, deleting, inserting, upserting
from bot.store.lease import Transaction
from bot.store.schema import askers, audit, documents, events, names, tasks, turns

_MOST_PARAMETERS = 1000
_WRITE = Batch(
    {
        "saved": upserting(tasks),
        "removed": deleting(tasks.c.key),
        "askers": upserting(askers),
        "kept": upserting(documents),
        "dropped": deleting(documents.c.key),
        "handled": Write(
            [events.c.id], lambda _insert, row: update(events).where(events.c.id == row["id"]).values(payload=null())
        ),
        "entries": inserting(audit),
        "turns_begun": inserting(turns, lambda statement: statement.on_conflict_do_nothing()),
        "turns_read": upserting(turns),
        "names": upserting(names),
    }
)


@dataclass(frozen=True)
class Record:
    key: str
    state: str
    open: bool
    tidy_at: float | None
    display: str = "{}"
    session: str | None = None


@dataclass(frozen=True)
class Pending:
    id: int
    task: str
    payload: str
    state: str | None
    display: str | None


@dataclass
class Changes:
    """Written together or not at all."""

    saved: list[Record] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    askers: list[tuple[str, str, float]] = field(default_factory=list)
    documents: dict[str, str | None] = field(default_factory=dict)
    """None removes one."""
    handled: list[int] = field(default_factory=list)
    entries: list[Entry] = field(default_factory=list)
    turns_begun: list[TurnCost] = field(default_factory=list)
    """One that is already stored stays as it is."""
    turns_read: list[TurnCost] = field(default_factory=list)
    names: list[Name] = field(default_factory=list)

    def extend(self, other: "Changes") -> None:
        self.saved += other.saved
        self.removed += other.removed
        self.askers += other.askers
        self.documents |= other.documents
        self.handled += other.handled
        self.entries += other.entries
        self.turns_begun += other.turns_begun
        self.turns_read += other.turns_read
        self.names += other.names


class Records:
    def __init__(self, transaction: Transaction) -> None:
        self._transaction = transaction

    async def write(self, changes: Changes) -> None:
        people = {(task, person): active_at for task, person, active_at in changes.askers}
        rows: dict[str, list[dict[str, Any]]] = {
            "saved": [vars(record) for record in changes.saved],
            "removed": [{"key": key} for key in changes.removed],
            "askers": [{"task": task, "person": person, "active_at": at} for (task, person), at in people.items()],
            "kept": [{"key": key, "body": body} for key, body in changes.documents.items() if body],
            "dropped": [{"key": key} for key, body in changes.documents.items() if not body],
            "handled": [{"id": event} for event in changes.handled],
            "entries": [asdict(entry) for entry in changes.entries],
            "turns_begun": [vars(turn) for turn in changes.turns_begun],
            "turns_read": [vars(turn) for turn in changes.turns_read],
            "names": [vars(name) for name in changes.names],
        }
        async with self._transaction(one_statement=True) as connection:
            await _WRITE.run(connection, rows)

    async def pending(self) -> list[Pending]:
        """Unhandled events, oldest first, each with its task's record."""
        query = select(events.c.id, events.c.task, events.c.payload, tasks.c.state, tasks.c.display)
        joined = query.select_from(events.outerjoin(tasks, tasks.c.key == events.c.task))
        async with self._transaction(one_statement=True) as connection:
            rows = await connection.execute(joined.where(events.c.payload.is_not(None)).order_by(events.c.id))
        return [Pending(*row) for row in rows]

    async def needing_work(self, now: float) -> list[Record]:
        """Records that are open, or due to be tidied."""
        query = select(tasks).where(tasks.c.open == True).union(select(tasks).where(tasks.c.tidy_at <= now))  # noqa: E712
        async with self._transaction(one_statement=True) as connection:
            return [Record(**row) for row in (await connection.execute(query)).mappings()]

    async def get(self, key: str) -> Record | None:
        async with self._transaction(one_statement=True) as connection:
            row = (await connection.execute(select(tasks).where(tasks.c.key == key))).mappings().first()
        return Record(**row) if row else None

    async def keys_by_session(self, sessions: Sequence[str]) -> dict[str, str]:
        """Only those that are a task's present session."""
        found: dict[str, str] = {}
        for start in range(0, len(sessions), _MOST_PARAMETERS):
            among = tasks.c.session.in_(sessions[start : start + _MOST_PARAMETERS])
            async with self._transaction(one_statement=True) as connection:
                rows = await connection.execute(select(tasks.c.session, tasks.c.key).where(among))
            found |= {row.session: row.key for row in rows}
        return found

    async def recent(self, person: str, limit: int) -> list[str]:
        theirs = select(tasks.c.state).join(askers, askers.c.task == tasks.c.key).where(askers.c.person == person)
        async with self._transaction(one_statement=True) as connection:
            return list(await connection.scalars(theirs.order_by(askers.c.active_at.desc()).limit(limit)))

    async def askers_of(self, key: str) -> list[str]:
        async with self._transaction(one_statement=True) as connection:
            return list(await connection.scalars(select(askers.c.person).where(askers.c.task == key)))
