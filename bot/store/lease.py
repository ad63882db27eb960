"""The right to run the workspace, which one process holds at a time."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from pathlib import Path
from typing import Protocol

import structlog
from filelock import FileLock, Timeout
from sqlalchemy import ColumnElement, func, select, text, true
from sqlalchemy.ext.asyncio import AsyncConnection

from bot import clock
from bot.problems import SetupError
from bot.store.database import FORMAT, Database, begun, leader_lock
from bot.store.errors import StoreError, store_errors
from bot.store.inbox import NOTIFY_CHANNEL

POLL_S = 0.4
CONFIRM_WITHIN_S = 2
"""A leader that has not confirmed its lock for this long stops..."""
TAKE_OVER_AFTER_S = 3.5
"""...and so has stopped before the next one, which waits this long after getting the lock, begins."""
VANISHED_AFTER_S = 20
_IN_USE = "The bot is running on this store. Stop it first, with every replica."

log = structlog.get_logger()


class Transaction(Protocol):
    def __call__(self, *, one_statement: bool = False) -> AbstractAsyncContextManager[AsyncConnection]: ...


@asynccontextmanager
async def sole_use_of(path: Path, *, wait: bool = True) -> AsyncIterator[None]:
    """Wait until no other process uses this SQLite file. The system frees the lock however we exit."""
    lock = FileLock(f"{path}.lock", mode=0o600)
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not _try(lock):
            if not wait:
                raise SetupError(_IN_USE)
            log.info("another process is using the store; waiting for it to end")
            while not _try(lock):
                await asyncio.sleep(POLL_S)
    except OSError as error:
        raise SetupError(
            f"The store's folder {path.parent} can't be used: {error.strerror}. Check DATABASE_URL."
        ) from None
    try:
        yield
    finally:
        lock.release()


@asynccontextmanager
async def while_no_bot_runs(database: Database) -> AsyncIterator[None]:
    if isinstance(database.location, Path):
        async with sole_use_of(database.location, wait=False):
            yield
        return
    async with database.transaction() as connection:
        lock = leader_lock(await connection.scalar(FORMAT))  # An earlier release may be the one that runs.
        if not await connection.scalar(select(func.pg_try_advisory_xact_lock(lock))):
            raise SetupError(_IN_USE)
        yield


def _try(lock: FileLock) -> bool:
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return False
    return True


class PostgresLease:
    """The leader writes through the connection that holds its lock, so without the lock it can claim nothing."""

    def __init__(self, connection: AsyncConnection) -> None:
        self._connection = connection
        self._in_use = asyncio.Lock()
        self._confirmed_at = 0.0
        self._asking: asyncio.Future[None] | None = None

    @classmethod
    @asynccontextmanager
    async def acquire(cls, database: Database, on_event: Callable[[], None]) -> AsyncIterator["PostgresLease"]:
        async with store_errors():
            connection = await database.engine.connect()
            driver = (await connection.get_raw_connection()).driver_connection
        assert driver is not None
        lease, lock = cls(connection), leader_lock()

        def notified(_connection: object, _pid: int, _channel: str, replica: str) -> None:
            if replica != database.replica:  # Our own inbox has said so already.
                on_event()

        try:
            async with lease.transaction():
                # The server ends a silent session, and so frees the lock of a host that has vanished.
                for timeout in ("idle_session_timeout", "idle_in_transaction_session_timeout"):
                    await connection.execute(text(f"SET {timeout} = '{VANISHED_AFTER_S}s'"))
            await driver.add_listener(NOTIFY_CHANNEL, notified)
            while not await lease._ask(func.pg_try_advisory_lock(lock)):
                await asyncio.sleep(POLL_S)
            await asyncio.sleep(TAKE_OVER_AFTER_S)
            await lease._ask(true())
            yield lease
        finally:
            driver.terminate()  # A polite close could hang on a dead network.
            if lease._asking:
                lease._asking.cancel()
            await connection.invalidate()
            await connection.close()

    @asynccontextmanager
    async def transaction(self, *, one_statement: bool = False) -> AsyncIterator[AsyncConnection]:
        async with self._in_use, store_errors():
            if self._connection.invalidated:  # SQLAlchemy would reconnect, without the lock.
                raise StoreError("the lock was lost")
            begun_at = clock.monotonic()
            async with begun(self._connection, one_statement):
                yield self._connection
            # Any work confirms the lock, so a busy leader is not taken for a lost one.
            self._confirmed_at = begun_at

    async def until_in_doubt(self) -> None:
        # Not `asyncio.timeout`: cancelling a query waits for the server, which may be out of reach.
        asking = self._asking = asyncio.ensure_future(self._keep_asking())
        while not asking.done() and (left_s := self._confirmed_at + CONFIRM_WITHIN_S - clock.monotonic()) > 0:
            await asyncio.wait([asking], timeout=left_s)

    async def _keep_asking(self) -> None:
        with suppress(StoreError):
            while True:
                await asyncio.sleep(self._confirmed_at + POLL_S - clock.monotonic())
                async with self._in_use:  # Work that is under way may make the question needless.
                    due = clock.monotonic() - self._confirmed_at >= POLL_S
                if due:
                    await self._ask(true())

    async def _ask(self, question: ColumnElement[bool]) -> bool:
        async with self.transaction(one_statement=True) as connection:
            return bool(await connection.scalar(select(question)))
