"""Which Slack threads are tasks. Any replica may ask."""

from collections.abc import Collection

from sqlalchemy import Select, literal, select

from bot.core.ids import TaskKey
from bot.store.database import Database
from bot.store.schema import askers, events, tasks

_IS_A_MENTION = events.c.identity.like("said:%:1:%")  # `MessagePosted.identity`, with 1 for `mentioned`.


class Threads:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def records_and_mentions(self, keys: Collection[str]) -> list[tuple[str, bool, str]]:
        """Key, whether it is a record, and JSON. In one query, since handling a mention turns it into a record."""
        records = select(tasks.c.key, literal(True), tasks.c.state).where(tasks.c.key.in_(keys))
        unhandled = select(events.c.task, literal(False), events.c.payload).where(
            events.c.task.in_(keys), events.c.payload.is_not(None), _IS_A_MENTION
        )
        return [tuple(row) for row in await self._database.rows(records.union_all(unhandled))]

    async def mentioned_since(self, since: float) -> set[TaskKey]:
        return set(await self._keys(select(events.c.task).where(events.c.received_at > since, _IS_A_MENTION)))

    async def active_since(self, since: float) -> list[TaskKey]:
        return await self._keys(select(askers.c.task).where(askers.c.active_at > since).distinct())

    async def keys(self) -> list[TaskKey]:
        return await self._keys(select(tasks.c.key))

    async def records_with_held_requests(self) -> list[str]:
        """Only held requests have an `obstacle` key, so searching for it avoids parsing the other records."""
        query = select(tasks.c.state).where(tasks.c.tidy_at.is_not(None), tasks.c.state.contains('"obstacle":'))
        return [row.state for row in await self._database.rows(query)]

    async def _keys(self, query: Select[str]) -> list[TaskKey]:
        return [TaskKey(key) for (key,) in await self._database.rows(query)]
