"""The leader's queries: task records, and the events that it has yet to handle."""

from dataclasses import asdict, dataclass, field

from sqlalchemy import bindparam, delete, select, update

from bot.store.audit import Entry
from bot.store.database import insert
from bot.store.lease import Transaction
from bot.store.schema import askers, audit, events, tasks


@dataclass(frozen=True)
class Record:
    key: str
    record: str
    open: bool
    tidy_at: float | None


@dataclass(frozen=True)
class Pending:
    id: int
    task: str
    payload: str
    record: str | None


@dataclass
class Changes:
    """Written together or not at all."""

    saved: list[Record] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    askers: list[tuple[str, str, float]] = field(default_factory=list)
    handled: list[int] = field(default_factory=list)
    entries: list[Entry] = field(default_factory=list)


class Records:
    def __init__(self, transaction: Transaction) -> None:
        self._transaction = transaction

    async def write(self, changes: Changes) -> None:
        async with self._transaction() as connection:
            if changes.saved:
                task = insert(connection, tasks)
                replace = {name: task.excluded[name] for name in ("record", "open", "tidy_at")}
                upsert = task.on_conflict_do_update(index_elements=["key"], set_=replace)
                await connection.execute(upsert, [vars(record) for record in changes.saved])
            if changes.removed:
                await connection.execute(delete(tasks).where(tasks.c.key.in_(changes.removed)))
            if changes.askers:
                asker = insert(connection, askers)
                touch = asker.on_conflict_do_update(
                    index_elements=["task", "person"], set_={"active_at": asker.excluded.active_at}
                )
                await connection.execute(
                    touch, [dict(zip(askers.c.keys(), row, strict=True)) for row in changes.askers]
                )
            if changes.handled:
                blank = update(events).where(events.c.id == bindparam("event")).values(payload=None)
                await connection.execute(blank, [{"event": event} for event in changes.handled])
            if changes.entries:
                await connection.execute(audit.insert(), [asdict(entry) for entry in changes.entries])

    async def pending(self) -> list[Pending]:
        """Unhandled events, oldest first, each with its task's record."""
        joined = events.outerjoin(tasks, tasks.c.key == events.c.task)
        query = select(events.c.id, events.c.task, events.c.payload, tasks.c.record).select_from(joined)
        async with self._transaction() as connection:
            rows = await connection.execute(query.where(events.c.payload.is_not(None)).order_by(events.c.id))
        return [Pending(*row) for row in rows]

    async def needing_work(self, now: float) -> list[str]:
        """Records that are open, or due to be tidied."""
        records = select(tasks.c.record)
        query = records.where(tasks.c.open == True).union(records.where(tasks.c.tidy_at <= now))  # noqa: E712
        async with self._transaction() as connection:
            return list(await connection.scalars(query))

    async def recent(self, person: str, limit: int) -> list[str]:
        theirs = select(tasks.c.record).join(askers, askers.c.task == tasks.c.key).where(askers.c.person == person)
        async with self._transaction() as connection:
            return list(await connection.scalars(theirs.order_by(askers.c.active_at.desc()).limit(limit)))
