"""A whole copy of a SQLite store. Copying its file would miss what is still in the write-ahead log."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from tempfile import NamedTemporaryFile

MARK_TABLE = "restored"
MARK = f"CREATE TABLE IF NOT EXISTS {MARK_TABLE} (id INTEGER)"
"""A table of its own can be added to a store of any format, and an earlier release passes over it."""


def is_a_backup(path: Path) -> bool:
    """No longer, once a bot has started on it."""
    with suppress(sqlite3.Error), closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as store:
        store.execute(f"SELECT * FROM {MARK_TABLE}")
        return True
    return False


def copy(store: Path, to: Path) -> None:
    """The copy is marked and owner-only, and appears under its name only once it is whole."""
    with NamedTemporaryFile(dir=to.parent, prefix=f"{to.name}.", delete=False) as partial:
        path = Path(partial.name)
    try:
        with closing(sqlite3.connect(store)) as source, closing(sqlite3.connect(path)) as target:
            source.backup(target)
            target.execute("PRAGMA journal_mode=DELETE")
            target.execute(MARK)
        path.replace(to)
    finally:
        path.unlink(missing_ok=True)
