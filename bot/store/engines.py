"""Connections to SQLite and to PostgreSQL."""

import math
import time
from pathlib import Path
from typing import Any

from sqlalchemy import URL, event
from sqlalchemy.exc import DisconnectionError
from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine

from bot.store.errors import StoreError

_PING_AFTER_IDLE_S = 30


def sqlite(path: Path) -> AsyncEngine:
    # One connection: SQLite has one writer, and waiting in the pool is quicker than its busy loop.
    url = URL.create("sqlite+aiosqlite", database=str(path))
    engine = create_async_engine(url, pool_size=1, max_overflow=0, pool_reset_on_return=None, hide_parameters=True)

    @event.listens_for(engine.sync_engine, "connect")
    def configure(connection: Any, _record: object) -> None:
        connection.execute("PRAGMA synchronous=FULL")
        connection.execute("PRAGMA secure_delete=ON")  # Dropped text must not linger in free pages.

    return engine


def postgres(address: str) -> AsyncEngine:
    import asyncpg  # type: ignore[import-untyped]  # Slow to import, and SQLite is the default.

    async def connect() -> Any:
        try:
            # asyncpg reads the address itself, and so knows `postgres://` and `sslmode` as hosts write them.
            return await asyncpg.connect(address, timeout=10, command_timeout=30)
        except ValueError:
            raise StoreError("its address is malformed (percent-encode special characters in the password)") from None
        except (asyncpg.PostgresError, asyncpg.InterfaceError) as error:
            raise StoreError(str(error)) from None

    # Last in, first out: the connection that was used last has the statements prepared.
    engine = create_async_engine(
        "postgresql+asyncpg://", async_creator=connect, pool_use_lifo=True, hide_parameters=True
    )

    @event.listens_for(engine.sync_engine, "checkin")
    def note_use(_connection: Any, record: Any) -> None:
        record.info["used_at"] = time.monotonic()

    @event.listens_for(engine.sync_engine, "checkout")
    def replace_if_dead(connection: Any, record: Any, _proxy: object) -> None:
        """A close by the server is known for free. Only a long rest, which a firewall may end, is worth a ping."""
        if connection.driver_connection.is_closed():
            raise DisconnectionError
        if time.monotonic() - record.info.get("used_at", math.inf) > _PING_AFTER_IDLE_S:
            connection.autocommit = True
            try:
                connection.ping()
            except Exception as error:
                raise DisconnectionError from error

    return engine
