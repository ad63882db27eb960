"""Reads what turns have cost. The leader writes it through its commits."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement, case, func, select

from bot.core.spend import TurnCost
from bot.store.database import Database
from bot.store.schema import turns


@dataclass(frozen=True)
class Total:
    askers: str
    channel: str
    turns: int
    micros: int


class Spend:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def of_sessions(self, sessions: Sequence[str]) -> list[TurnCost]:
        return await self._turns(turns.c.session.in_(sessions))

    async def of_task(self, key: str) -> list[TurnCost]:
        return await self._turns(turns.c.task == key)

    async def between(self, since: float, until: float) -> int:
        """A turn counts at the time that it began."""
        query = select(func.sum(turns.c.micros)).where(turns.c.at >= since, turns.c.at < until)
        [(micros,)] = await self._database.rows(query)
        return int(micros or 0)

    async def totals(self, since: float, until: float, person: str | None) -> list[Total]:
        """For each set of askers in each channel."""
        counted = func.sum(case((turns.c.kind == "turn", 1), else_=0))
        query = select(turns.c.askers, turns.c.channel, counted, func.sum(turns.c.micros))
        query = query.where(turns.c.at >= since, turns.c.at < until).group_by(turns.c.askers, turns.c.channel)
        if person:
            query = query.where((" " + turns.c.askers + " ").contains(f" {person} ", autoescape=True))
        rows = await self._database.rows(query)
        return [Total(askers, channel, int(count), int(micros or 0)) for askers, channel, count, micros in rows]

    async def _turns(self, condition: ColumnElement[bool]) -> list[TurnCost]:
        rows = await self._database.rows(select(turns).where(condition).order_by(turns.c.at))
        return [TurnCost(*row) for row in rows]
