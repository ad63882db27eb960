"""The mark on a store that comes from a backup, and the rewrite that the next start makes of such a store."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass

from sqlalchemy import Connection, Insert, bindparam, func, inspect, null, select, text

from bot.store import backup
from bot.store.audit import Entry
from bot.store.database import Database, one_replica_at_a_time
from bot.store.records import Record
from bot.store.schema import audit, documents, events, tasks

_PAGE = 500

Rewrite = Callable[[Record], tuple[Record, list[Entry]]]


@dataclass(frozen=True)
class Backup:
    at: float
    """The time of its last event or audit entry."""
    unhandled_events: int


async def mark(database: Database) -> None:
    async with database.transaction() as connection:
        await connection.execute(text(backup.MARK))


async def backup_in(database: Database) -> Backup | None:
    """None unless the store is marked."""
    async with database.transaction() as connection:
        if not await connection.run_sync(_is_marked):
            return None
        times = [await connection.scalar(select(func.max(column))) for column in (events.c.received_at, audit.c.at)]
        unhandled = await connection.scalar(select(func.count()).where(events.c.payload.is_not(None)))
    return Backup(max(filter(None, times), default=0), unhandled or 0)


async def rewrite(
    database: Database, each_task: Rewrite, new_documents: Mapping[str, str], gap: Entry, keep_documents: Sequence[str]
) -> None:
    """All or nothing, and only once, however many replicas start together."""
    async with database.transaction() as connection:
        await one_replica_at_a_time(connection)
        await connection.run_sync(_rewrite, each_task, new_documents, gap, keep_documents)


def _is_marked(connection: Connection) -> bool:
    return inspect(connection).has_table(backup.MARK_TABLE)


def _rewrite(
    connection: Connection,
    each_task: Rewrite,
    new_documents: Mapping[str, str],
    gap: Entry,
    keep_documents: Sequence[str],
) -> None:
    if not _is_marked(connection):
        return
    connection.execute(events.update().where(events.c.payload.is_not(None)).values(payload=null()))
    connection.execute(documents.delete().where(*(~documents.c.key.startswith(prefix) for prefix in keep_documents)))
    _insert(connection, documents.insert(), [{"key": key, "body": body} for key, body in new_documents.items()])
    connection.execute(audit.insert(), asdict(gap))
    page, last = select(tasks).order_by(tasks.c.key).limit(_PAGE), ""
    while rows := connection.execute(page.where(tasks.c.key > last)).mappings().all():
        rewritten, last = [each_task(Record(**row)) for row in rows], rows[-1]["key"]
        update = tasks.update().where(tasks.c.key == bindparam("old"))
        connection.execute(update, [vars(record) | {"old": record.key} for record, _ in rewritten])
        _insert(connection, audit.insert(), [asdict(entry) for _, entries in rewritten for entry in entries])
    connection.execute(text(f"DROP TABLE {backup.MARK_TABLE}"))


def _insert(connection: Connection, statement: Insert, rows: list[dict[str, object]]) -> None:
    if rows:
        connection.execute(statement, rows)
