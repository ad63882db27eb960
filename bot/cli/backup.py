"""`backup`, `restore` and `mark-restored`."""

import asyncio
import shlex
import sqlite3
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

from bot.problems import SetupError
from bot.settings import Addresses
from bot.store import backup as copies
from bot.store import lease
from bot.store import restore as restoring
from bot.store.database import Database
from bot.store.errors import StoreError
from bot.store.location import Location, locate

_AFTER_PG_RESTORE = "After `pg_restore`, run `mobilerun-slack mark-restored` before you start the bot."


async def backup(to: Path) -> None:
    store = locate(Addresses.load(), None)
    if not isinstance(store, Path):
        raise SetupError(
            "No backup was made, because the store is PostgreSQL. Use its own tool:\n"
            f'    (umask 077; pg_dump --format=custom --file={shlex.quote(str(to))} "$DATABASE_URL")\n'
            f"  {_AFTER_PG_RESTORE}"
        )
    if to.exists() and not copies.is_a_backup(to):
        raise SetupError(f"{to} exists and is not an earlier backup, so it was left as it is. Name another file.")
    async with _existing(store):
        with _writing(to):
            copies.copy(store, to, mark=True)
    print(f"Copied {store} to {to}.")


async def restore(backup: Path) -> None:
    if not (owner := copies.owner_of(backup)):
        raise SetupError(f"{backup} can't be read, or is not a copy of the bot's store.")
    store = locate(Addresses.load(), owner)
    if not isinstance(store, Path):
        raise SetupError(f"Nothing was restored, because the store is PostgreSQL. {_AFTER_PG_RESTORE}")
    if store == backup.resolve():
        raise SetupError(f"{backup} is the store itself. To have it treated as a backup, run `mark-restored`.")
    async with lease.while_no_bot_runs(Database(store)):
        with _writing(store):
            replaced = await asyncio.to_thread(copies.put_back, backup, store)
    print(f"Restored {store}." + (f" The store that was there is now {replaced}." if replaced else ""))


async def mark_restored() -> None:
    async with _existing(locate(Addresses.load(), None)) as database, lease.while_no_bot_runs(database):
        await restoring.mark(database)
    print("Marked. The next start treats the store as a backup, and repeats nothing that happened since it was made.")


@asynccontextmanager
async def _existing(store: Location) -> AsyncIterator[Database]:
    database = Database(store)
    try:
        if not await database.vet():
            raise SetupError("There is no store there: the bot has not run on it. Check DATABASE_URL.")
        yield database
    except StoreError as error:
        raise SetupError(f"The store can't be written: {error}.") from None
    finally:
        await database.close()


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.Error) as error:
        raise SetupError(f"{path} can't be written: {getattr(error, 'strerror', error)}.") from None
