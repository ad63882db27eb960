"""Whole copies of a SQLite store. Copying its file would miss what is still in the write-ahead log."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from tempfile import NamedTemporaryFile, mkdtemp

MARK_TABLE = "restored"
MARK = f"CREATE TABLE IF NOT EXISTS {MARK_TABLE} (id INTEGER)"
"""A table of its own can be added to a store of any format, and an earlier release passes over it."""


def copy(store: Path, to: Path, *, mark: bool) -> None:
    """The copy is owner-only, and appears under its name only once it is whole."""
    with NamedTemporaryFile(dir=to.parent, prefix=f"{to.name}.", delete=False) as partial:
        path = Path(partial.name)
    try:
        with closing(sqlite3.connect(store)) as source, closing(sqlite3.connect(path)) as target:
            source.backup(target)
            target.execute("PRAGMA journal_mode=DELETE")
            if mark:
                target.execute(MARK)
        path.replace(to)
    finally:
        path.unlink(missing_ok=True)


def put_back(backup: Path, store: Path) -> Path | None:
    """Returns where the store that was there has gone. Its log goes too, or SQLite would apply it to the backup."""
    copy(backup, ready := store.with_name(f"{store.name}.restoring"), mark=True)
    present = [path for path in (Path(f"{store}{suffix}") for suffix in ("-wal", "-shm", "")) if path.exists()]
    folder = Path(mkdtemp(dir=store.parent, prefix="replaced-")) if present else None
    for path in present:
        assert folder
        path.rename(folder / path.name)
    ready.rename(store)
    return folder and folder / store.name


def is_a_backup(path: Path) -> bool:
    """Whether it has the mark, which the bot's first start on it removes."""
    return _ask(path, f"SELECT count(*) FROM {MARK_TABLE}") is not None


def owner_of(path: Path) -> str | None:
    """The user id of the bot whose store it is."""
    return _ask(path, "SELECT max(bot_user) FROM owner")


def _ask(path: Path, query: str) -> str | None:
    with suppress(sqlite3.Error), closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as store:
        answer = store.execute(query).fetchone()[0]
        return None if answer is None else str(answer)
    return None
