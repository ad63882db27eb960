"""Opening the store: connect, refuse one that is not ours, and bring it up to date."""

import asyncio
import secrets
import sqlite3
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import structlog
from sqlalchemy import Connection, Executable, func, inspect, select, text
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.ext.asyncio import AsyncConnection

from bot.problems import SetupError
from bot.store import backup, engines, schema
from bot.store.errors import StoreError, store_errors
from bot.store.location import Location

MIGRATIONS = Path(__file__).parent / "migrations"
FORMAT = text("SELECT version_num FROM alembic_version")
_MIGRATION_LOCK = 0x6D725F6D
_FIRST_LEADER_LOCK = 0x6D725F77
_WAIT_S = 0.2

log = structlog.get_logger()


class Database:
    def __init__(self, location: Location) -> None:
        self.location = location
        self.replica = secrets.token_hex(8)
        """Signs this process's notifications, so that it can pass over its own."""
        self.engine = engines.sqlite(location) if isinstance(location, Path) else engines.postgres(location)

    async def close(self) -> None:
        await self.engine.dispose()

    @asynccontextmanager
    async def transaction(self, *, one_statement: bool = False) -> AsyncIterator[AsyncConnection]:
        async with store_errors(), self.engine.connect() as connection, begun(connection, one_statement):
            yield connection

    async def rows(self, query: Executable) -> Sequence[Any]:
        async with self.transaction(one_statement=True) as connection:
            return (await connection.execute(query)).all()

    async def prepare(self, team: str, bot_user: str) -> None:
        """Create or migrate the store, and claim it for this bot."""
        if not await self._try_to_prepare(team, bot_user):
            log.info("an earlier release is running on the store; waiting for it to end before migrating")
            while not await self._try_to_prepare(team, bot_user):
                await asyncio.sleep(_WAIT_S)
        if isinstance(self.location, Path):
            async with self._opening() as connection:
                await connection.execute(text("PRAGMA journal_mode=WAL"))

    async def probe(self) -> None:
        """A write, because a store that can only be read acknowledges nothing."""
        async with self.transaction(one_statement=True) as connection:
            await connection.execute(schema.owner.update().values(id=1))

    async def vet(self, bot_user: str | None = None) -> bool:
        """Check the store without changing it. False if it has not been set up yet."""
        if isinstance(self.location, Path) and not self.location.exists():
            return False
        async with self._opening() as connection:
            return await connection.run_sync(_vet, bot_user) is not None

    async def _try_to_prepare(self, team: str, bot_user: str) -> bool:
        async with self._opening(create=True) as connection:
            await one_replica_at_a_time(connection)
            if (revision := await connection.run_sync(_vet, bot_user)) != _revisions()[-1]:
                if revision and not await self._make_safe_to_migrate(connection, revision):
                    return False
                await connection.run_sync(_migrate)
            insert = sqlite.insert if isinstance(self.location, Path) else postgresql.insert
            claim = insert(schema.owner).values(id=1, team=team, bot_user=bot_user)
            await connection.execute(claim.on_conflict_do_nothing())
        return True

    async def _make_safe_to_migrate(self, connection: AsyncConnection, revision: str) -> bool:
        """False while a leader of the earlier release holds its lock. A SQLite file's lock is ours already."""
        if not isinstance(self.location, Path):
            return bool(await connection.scalar(select(func.pg_try_advisory_xact_lock(leader_lock(revision)))))
        copy = self.location.with_name(f"{self.location.name}.format-{revision}")
        await asyncio.to_thread(backup.copy, self.location, copy, mark=False)
        log.info("copied the store before migrating it", copy=str(copy))
        return True

    @asynccontextmanager
    async def _opening(self, *, create: bool = False) -> AsyncIterator[AsyncConnection]:
        try:
            if create and isinstance(self.location, Path):
                self.location.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                self.location.touch(mode=0o600)
            async with self.transaction() as connection:
                yield connection
        except (StoreError, OSError, sqlite3.Error) as error:
            raise SetupError(f"The store can't be opened: {error}. Check DATABASE_URL.") from None


async def one_replica_at_a_time(connection: AsyncConnection) -> None:
    """For the rest of a transaction that changes the whole store."""
    if connection.dialect.name == "postgresql":
        await connection.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
    else:  # Python's driver would otherwise commit each change of the schema on its own.
        await connection.execute(text("BEGIN IMMEDIATE"))


@asynccontextmanager
async def begun(connection: AsyncConnection, one_statement: bool) -> AsyncIterator[None]:
    """One statement, or one `Batch`, is atomic on PostgreSQL without the two round trips of BEGIN and COMMIT."""
    if connection.dialect.name == "postgresql":
        # Not `execution_options`, each call of which is remembered until the connection is closed.
        driver = (await connection.get_raw_connection()).dbapi_connection
        assert driver is not None
        driver.autocommit = one_statement
    async with connection.begin():
        yield


def leader_lock(revision: str | None = None) -> int:
    """Each format has its own, so that a standby of an earlier release can't keep this one from leading."""
    return _FIRST_LEADER_LOCK + int(revision or _revisions()[-1]) - 1


def _revisions() -> list[str]:
    return sorted(path.stem for path in (MIGRATIONS / "versions").glob("[0-9]*.py"))


def _vet(connection: Connection, bot_user: str | None) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    revision: str | None = connection.scalar(FORMAT)
    if revision not in _revisions():
        raise SetupError(
            f"The store has format {revision}, which comes from a newer release or another program. It was left "
            "untouched. Upgrade mobilerun-slack, or point DATABASE_URL at another store."
        )
    owner = connection.scalar(select(schema.owner.c.bot_user))
    if bot_user and owner not in (None, bot_user):
        raise SetupError(f"The store belongs to another bot ({owner}). Give each bot its own DATABASE_URL.")
    return revision


def _migrate(connection: Connection) -> None:
    from alembic import command, config  # Slow to import, and needed only after an upgrade.

    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(settings, "head")
