"""Several writes of many rows each, made together or not at all. On PostgreSQL they take one round trip."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sqlalchemy import JSON, Column, ColumnElement, Select, Table, UpdateBase, bindparam, column, func, select, true
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.ext.asyncio import AsyncConnection

Insert = sqlite.Insert | postgresql.Insert
Row = dict[str, ColumnElement[Any]]
"""Stands for each of the rows, by column name."""


@dataclass(frozen=True)
class Write:
    columns: Sequence[Column[Any]]
    """What each row holds."""
    statement: Callable[[Callable[[Table], Insert], Row], UpdateBase]
    """Is given the dialect's `insert`."""


def inserting(table: Table, on_conflict: Callable[[Insert], Insert] = lambda statement: statement) -> Write:
    def statement(insert: Callable[[Table], Insert], row: Row) -> Insert:
        # SQLite needs a WHERE between a SELECT and ON CONFLICT.
        return on_conflict(insert(table).from_select(list(row), select(*row.values()).where(true())))

    return Write([each for each in table.c if each is not table.autoincrement_column], statement)


def upserting(table: Table) -> Write:
    def replace(statement: Insert) -> Insert:
        others = {each.name: statement.excluded[each.name] for each in table.c if not each.primary_key}
        return statement.on_conflict_do_update(index_elements=table.primary_key, set_=others)

    return inserting(table, replace)


def deleting(key: Column[Any]) -> Write:
    return Write([key], lambda _insert, row: key.table.delete().where(key == row[key.name]))


class Batch:
    """No two writes, and no two rows of an upsert, may touch the same row: PostgreSQL runs them in no set order."""

    def __init__(self, writes: Mapping[str, Write], on_postgres_also: ColumnElement[Any] | None = None) -> None:
        self._writes, self._also = writes, on_postgres_also

    async def run(
        self, connection: AsyncConnection, rows: Mapping[str, Sequence[Mapping[str, Any]]], **parameters: Any
    ) -> None:
        if connection.dialect.name == "postgresql":
            await connection.execute(self._for_postgres, {f"{name}_rows": rows[name] for name in rows} | parameters)
            return
        for name, statement in self._for_sqlite.items():
            if rows[name]:
                await connection.execute(statement, [{f"row_{key}": row[key] for key in row} for row in rows[name]])

    @cached_property
    def _for_sqlite(self) -> dict[str, UpdateBase]:
        return {
            name: write.statement(
                sqlite.insert, {each.name: bindparam(f"row_{each.name}", type_=each.type) for each in write.columns}
            )
            for name, write in self._writes.items()
        }

    @cached_property
    def _for_postgres(self) -> Select[Any]:
        """The rows come as JSON, so that the text never varies and is prepared only once."""
        together = select(true() if self._also is None else self._also)
        for name, write in self._writes.items():
            source = func.json_to_recordset(bindparam(f"{name}_rows", type_=JSON))
            rows = source.table_valued(*(column(each.name, each.type) for each in write.columns))
            row: Row = dict(rows.render_derived(with_types=True).c.items())
            together = together.add_cte(write.statement(postgresql.insert, row).cte(f"write_{name}"))
        return together
