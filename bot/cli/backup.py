"""`backup` and `mark-restored`."""

import asyncio
import shlex
import sqlite3
from pathlib import Path

from bot.problems import SetupError
from bot.settings import Addresses
from bot.store import backup as copies
from bot.store import restore
from bot.store.database import Database, StoreError
from bot.store.location import Location, locate


def backup(to: Path) -> None:
    store, to = locate(Addresses.load(), None), to.expanduser()
    if not isinstance(store, Path):
        raise SetupError(
            "No backup was made, because the store is PostgreSQL. Use its own tool:\n"
            f'    (umask 077; pg_dump --format=custom --file={shlex.quote(str(to))} "$DATABASE_URL")\n'
            "  After restoring that, run `mobilerun-slack mark-restored` before you start the bot."
        )
    asyncio.run(_check(store))
    if to.exists() and not copies.is_a_backup(to):
        raise SetupError(f"{to} exists and is not an earlier backup, so it was left as it is. Name another file.")
    try:
        copies.copy(store, to)
    except (OSError, sqlite3.Error) as error:
        raise SetupError(f"{to} can't be written: {getattr(error, 'strerror', error)}.") from None
    print(f"Copied {store} to {to}.")


def mark_restored() -> None:
    asyncio.run(_check(locate(Addresses.load(), None), mark=True))
    print("Marked. The next start treats the store as a backup, and repeats nothing that happened since it was made.")


async def _check(store: Location, *, mark: bool = False) -> None:
    database = Database(store)
    try:
        if not await database.vet():
            raise SetupError("There is no store there: the bot has not run on it. Check DATABASE_URL.")
        if mark:
            await restore.mark(database)
    except StoreError as error:
        raise SetupError(f"The store can't be written: {error}.") from None
    finally:
        await database.close()
