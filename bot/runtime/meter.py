"""Records each turn as it begins, and what it has cost whenever Mobilerun lists its session. No turn waits for it."""

import asyncio
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from bot import clock
from bot.assistant.history import Session
from bot.background import Background, woken
from bot.core.ids import SessionId, TaskKey
from bot.core.send import MaybeSent
from bot.core.spend import MICROS_PER_USD, TurnCost, share_out
from bot.core.task import Task
from bot.runtime import session_list
from bot.runtime.budget import Budget
from bot.runtime.commit import Commits
from bot.runtime.session_list import SessionList
from bot.store.patience import until_the_store_answers
from bot.store.records import Changes
from bot.store.spend import Spend

SESSIONS_AT_ONCE = 200
_MOST_USD = 1e9

Busy = Mapping[SessionId | None, Task]


class Meter:
    def __init__(
        self, spend: Spend, budget: Budget, sessions: SessionList, commits: Commits, background: Background
    ) -> None:
        self._spend, self._budget, self._session_list = spend, budget, sessions
        self._commits, self._background = commits, background
        self._busy: dict[TaskKey, Task] = {}
        """The tasks that have a turn, or may have."""
        self._counted: dict[SessionId, float | None] = {}
        """Totals that the store is known to agree with."""
        self._ended_unread: set[SessionId] = set()
        self._next_extra_read_at = -math.inf
        self._counting = asyncio.Lock()

    def task_changed(self, task: Task) -> None:
        """Called with the task's own change, so that both are stored in one commit."""
        before, session = self._busy.pop(task.key, None), task.session.id
        if task.possible_turn:
            self._busy[task.key] = task
        if not session:
            return
        was, turn = before.turn if before else None, task.turn
        if (was and was.id) != (turn and turn.id):
            self._counted.pop(session, None)
            if was:
                self._ended_unread.add(session)
            if turn:
                askers = " ".join(task.asked_for(turn))
                begun = TurnCost(turn.id, "turn", clock.now(), task.key, task.channel, session, askers)
                self._commits.add(f"turn:{turn.id}", lambda: Changes(turns_begun=[begun]))
        if task.waiting and not task.possible_turn and session in self._ended_unread:
            self._read_between_turns(session)

    async def run(self, tasks: Iterable[Task]) -> None:
        for task in tasks:
            self.task_changed(task)
        listed = asyncio.Event()
        listed.set()
        with self._session_list.watching(listed.set):
            while await woken(listed):
                sessions, busy = self._session_list.sessions.values(), self._by_session()
                moved = [each for each in sessions if self._counted.get(each.id) != each.cost_usd]
                self._counted |= {each.id: each.cost_usd for each in moved if _is_readable(each, busy)}
                self._ended_unread.clear()
                await self._count(moved, busy, clock.now())

    async def up_to_date(self, task: Task) -> list[TurnCost]:
        """The task's turns, after reading its session and the last one that has a turn unread, as after `new`."""
        await self._commits.next_flush()
        turns = await self._spend.of_task(task.key)
        left = [SessionId(turn.session) for turn in turns if not turn.read_at and turn.session != task.session.id]
        await asyncio.gather(*map(self.read, filter(None, [task.session.id, *left[-1:]])))
        return await self._spend.of_task(task.key)

    async def read(self, session_id: SessionId) -> None:
        """Counts the session's cost now, if Mobilerun gives that quickly."""
        busy, began_at = self._by_session(), clock.now()
        session = await self._session_list.current(session_id)
        if session and session is not self._session_list.sessions.get(session_id):
            await self._count([session], busy, began_at)

    async def count(self, session: Session) -> None:
        """For a session as Mobilerun has only just given it."""
        await self._count([session], self._by_session(), clock.now())

    def _by_session(self) -> Busy:
        return {task.session.id: task for task in self._busy.values()}

    def _read_between_turns(self, session: SessionId) -> None:
        """The next list would come too late to tell the two turns' costs apart. A long list is not worth it."""
        self._ended_unread.discard(session)
        pause_s = (len(self._session_list.sessions) + len(self._busy)) / session_list.SESSIONS_A_SECOND
        if pause_s <= 1 and clock.monotonic() >= self._next_extra_read_at:
            self._next_extra_read_at = clock.monotonic() + pause_s
            self._background.spawn(self.read(session))

    async def _count(self, sessions: Sequence[Session], busy: Busy, at: float) -> None:
        """`busy` and `at` are from before Mobilerun answered."""
        readable = [each for each in sessions if _is_readable(each, busy)]
        running = {task.session.id: task.turn.id for task in busy.values() if task.turn}
        changed = False
        async with self._counting:
            for start in range(0, len(readable), SESSIONS_AT_ONCE):
                some = readable[start : start + SESSIONS_AT_ONCE]
                changed |= await until_the_store_answers(self._share_out, some, running, at)
            if changed or not self._budget.is_counted:
                await self._budget.recount()

    async def _share_out(self, sessions: Sequence[Session], running: Mapping[SessionId | None, str], at: float) -> bool:
        await self._commits.next_flush()  # So that the store has every turn that has begun.
        turns: defaultdict[str, list[TurnCost]] = defaultdict(list)
        for turn in await self._spend.of_sessions([each.id for each in sessions]):
            turns[turn.session].append(turn)
        read: list[TurnCost] = []
        for session in sessions:
            begun = [turn for turn in turns[session.id] if turn.at <= at or turn.micros is not None]
            if begun:  # Or else the session is not ours.
                total = round((session.cost_usd or 0) * MICROS_PER_USD)
                read += share_out(begun, total, running.get(session.id), at)
        if read:
            await self._commits.stored("meter", lambda: Changes(turns_read=list(read)))
        return bool(read)


def _is_readable(session: Session, busy: Busy) -> bool:
    """Not while a turn may be spending that has no record yet. A later total includes whatever is passed over."""
    if session.cost_usd is None or not 0 <= session.cost_usd < _MOST_USD:
        return False
    task = busy.get(session.id)
    return not isinstance(task.send, MaybeSent) if task else not session.turn_active
