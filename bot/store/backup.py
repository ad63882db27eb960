"""A whole copy of a SQLite store. Copying its file would miss what is still in the write-ahead log."""

import sqlite3
from contextlib import closing
from pathlib import Path
from tempfile import NamedTemporaryFile


def copy(store: Path, to: Path) -> None:
    """The copy is owner-only, and appears under its name only once it is whole."""
    with NamedTemporaryFile(dir=to.parent, prefix=f"{to.name}.", delete=False) as partial:
        path = Path(partial.name)
    try:
        with closing(sqlite3.connect(store)) as source, closing(sqlite3.connect(path)) as target:
            source.backup(target)
            target.execute("PRAGMA journal_mode=DELETE")
        path.replace(to)
    finally:
        path.unlink(missing_ok=True)
