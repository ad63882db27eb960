"""Reads the small JSON records that belong to no task. The leader writes them through its commits."""

from sqlalchemy import select

from bot.store.database import Database
from bot.store.schema import documents


class Documents:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def get(self, key: str) -> str | None:
        rows = await self._database.rows(select(documents.c.body).where(documents.c.key == key))
        return rows[0].body if rows else None

    async def starting_with(self, prefix: str) -> dict[str, str]:
        """Their bodies, keyed by what follows the prefix."""
        query = select(documents).where(documents.c.key.startswith(prefix, autoescape=True))
        return {key.removeprefix(prefix): body for key, body in await self._database.rows(query)}
