"""Slack's events, stored before they are acknowledged. Any replica may add to it."""

import asyncio
from collections.abc import Callable, Sequence

from sqlalchemy import Text, bindparam, delete, func, select

from bot import clock
from bot.background import Background
from bot.store.batch import Batch, inserting
from bot.store.database import Database
from bot.store.schema import events

NOTIFY_CHANNEL = "mobilerun_slack_events"
REMEMBER_S = 30 * 86400

_ADD = Batch(
    {"events": inserting(events, lambda statement: statement.on_conflict_do_nothing())},
    on_postgres_also=func.pg_notify(NOTIFY_CHANNEL, bindparam("replica", type_=Text)),
)

_Waiting = tuple[dict[str, object], asyncio.Future[None]]


class Inbox:
    def __init__(self, database: Database, background: Background, on_stored: Callable[[], None]) -> None:
        self._on_stored = on_stored
        self._database = database
        self._background = background
        self._batch: list[_Waiting] = []
        self._writing = False

    async def add(self, identity: str, task: str, payload: str) -> None:
        """Returns once the event is on disk. A second event with the same identity is dropped."""
        await self.add_all([(identity, task, payload)])

    async def add_all(self, rows: Sequence[tuple[str, str, str]]) -> None:
        """In one commit, and in order."""
        stored = [asyncio.get_running_loop().create_future() for _ in rows]
        for (identity, task, payload), each in zip(rows, stored, strict=True):
            row = {"identity": identity, "task": task, "payload": payload, "received_at": clock.now()}
            self._batch.append((row, each))
        if not self._writing:
            self._writing = True
            self._background.spawn(self._write())
        await asyncio.gather(*stored)

    async def identities_of(self, task: str) -> dict[str, bool]:
        """The task's events, each with whether it has been handled."""
        its = select(events.c.identity, events.c.payload.is_(None)).where(events.c.task == task)
        return dict(await self._database.rows(its))

    async def identities_since(self, prefix: str, since: float) -> list[str]:
        recent = select(events.c.identity).where(events.c.received_at > since, events.c.identity.startswith(prefix))
        return [row.identity for row in await self._database.rows(recent)]

    async def identities_before(self, identity: str, task: str) -> list[str]:
        """The task's latest events among those that arrived before this one."""
        its_id = select(events.c.id).where(events.c.identity == identity).scalar_subquery()
        earlier = select(events.c.identity).where(events.c.task == task, events.c.id < its_id)
        return [row.identity for row in await self._database.rows(earlier.order_by(events.c.id.desc()).limit(100))]

    async def forget_old(self) -> None:
        old = delete(events).where(events.c.received_at < clock.now() - REMEMBER_S, events.c.payload.is_(None))
        async with self._database.transaction(one_statement=True) as connection:
            await connection.execute(old)

    async def _write(self) -> None:
        """Events that arrive during one commit share the next, so a burst costs few disk flushes."""
        try:
            while self._batch:
                batch, self._batch = self._batch, []
                await self._store(batch)
                self._on_stored()
        finally:
            self._writing = False

    async def _store(self, batch: list[_Waiting]) -> None:
        failure = None
        try:
            await self._insert([row for row, _ in batch])
        except Exception as error:
            failure = error
        for row, stored in batch:
            if failure and len(batch) > 1:  # One event that the store refuses must not take the others with it.
                await self._store([(row, stored)])
            elif not stored.done():
                stored.set_exception(failure) if failure else stored.set_result(None)

    async def _insert(self, rows: list[dict[str, object]]) -> None:
        async with self._database.transaction(one_statement=True) as connection:
            await _ADD.run(connection, {"events": rows}, replica=self._database.replica)
