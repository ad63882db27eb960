"""Which threads may hold something that the bot has not heard, and reading one of them before acting in it."""

import asyncio
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence

import structlog
from pydantic import BaseModel

from bot import clock
from bot.background import Background
from bot.core.ids import ChannelId, TaskKey, is_direct_message
from bot.core.requests import LATE_AFTER_S
from bot.core.task import Task
from bot.runtime.catch_up.reader import Reader
from bot.slack import events
from bot.slack.api import Json, Refused, until_slack_answers
from bot.slack.budget import Priority
from bot.slack.hearing import DELIVERED_WITHIN_S, Hearing
from bot.store.inbox import Inbox
from bot.store.patience import until_the_store_answers

REACH_S = 7 * 86400
FRESH_WITHOUT_A_SOCKET_S = 15

Place = TaskKey | ChannelId
"""A thread, or a conversation's own messages."""

log = structlog.get_logger()


class Progress(BaseModel):
    first_start: float
    """Nothing from before it is read: an earlier store may have handled it."""
    heard_up_to: float


class Gaps:
    def __init__(self, reader: Reader, hearing: Hearing, inbox: Inbox, background: Background) -> None:
        self.reader, self._hearing, self._inbox, self._background = reader, hearing, inbox, background
        self.progress = Progress(first_start=0, heard_up_to=0)
        self.loaded = asyncio.Event()
        self._led_since = clock.now()
        self._read_at: dict[Place, float] = {}
        self._handling: defaultdict[Place, set[asyncio.Task[None]]] = defaultdict(set)

    @property
    def since(self) -> float:
        """Where reading starts. It overlaps what was heard, since Slack may have been retrying some of that."""
        return max(self.progress.heard_up_to - LATE_AFTER_S, self.progress.first_start, clock.now() - REACH_S)

    @property
    def is_open(self) -> bool:
        """Whether there has been a start, a takeover or a lost connection since all was read."""
        return self.progress.heard_up_to < max(self._led_since, self._hearing.interrupted_at)

    def is_read(self, task: Task) -> bool:
        """Whether all that the bot may have missed for this task has been read and handled."""
        places = _places(task)
        return not any(self._is_unread(place, task) or place in self._handling for place in places)

    def was_read(self, place: Place, after: float) -> bool:
        return self._read_at.get(place, 0) >= after

    async def read(self, task: Task, priority: Priority) -> bool:
        """Returns once `is_read`, however long Slack is down. False if Slack refuses."""
        await self.loaded.wait()

        async def read_one(place: Place) -> None:
            if place == task.key:
                await self.read_thread(task.key, task, priority)
            else:
                await self.read_top_level(task.channel, self.since, priority)

        while not self.is_read(task):
            for place in _places(task):
                try:
                    if self._is_unread(place, task):
                        await until_slack_answers(until_the_store_answers, read_one, place)
                except Refused:
                    return False
            if handling := [each for place in _places(task) for each in self._handling.get(place, ())]:
                await asyncio.wait(handling)
        return True

    async def read_thread(self, key: TaskKey, task: Task | None, priority: Priority) -> None:
        began = clock.now()
        self._take(key, began, [await self.reader.thread(key, task, self.since, priority)])

    async def read_top_level(self, channel: ChannelId, oldest: float, priority: Priority) -> list[Json]:
        """Takes its new messages one by one, since a stop in the main box may be for the one before it."""
        began, since = clock.now(), self.since
        messages = await self.reader.top_level(channel, oldest, priority)
        # Outside a DM, a root that has replies is left to be read with them.
        roots = [each for each in messages if is_direct_message(channel) or not each.get("thread_ts")]
        posted = self.reader.posted(channel, roots, since)
        self._take(channel, began, [[event] for event in posted if event.root == event.post.ts])
        return messages

    async def all_read(self, up_to: float) -> None:
        while self._handling:
            await asyncio.wait(set().union(*self._handling.values()))
        self.progress.heard_up_to = max(self.progress.heard_up_to, up_to)
        self._read_at = {place: at for place, at in self._read_at.items() if at > up_to}

    def _is_unread(self, place: Place, task: Task) -> bool:
        if not self.loaded.is_set():
            return True
        hearing = self._hearing
        gap_ended_at = max(self._led_since, hearing.steady_since if task.open_cards else hearing.interrupted_at)
        if not hearing.listening:
            gap_ended_at = max(gap_ended_at, clock.now() - FRESH_WITHOUT_A_SOCKET_S)
        return max(self.progress.heard_up_to, float(task.root), self._read_at.get(place, 0)) < gap_ended_at

    def _take(self, place: Place, read_at: float, batches: Sequence[Sequence[events.MessageEvent]]) -> None:
        async def store_each() -> None:
            for batch in filter(None, batches):
                await until_the_store_answers(self._store, batch)

        def handled(done: asyncio.Task[None]) -> None:
            self._handling[place].discard(done)
            if not self._handling[place]:
                del self._handling[place]

        self._read_at[place] = max(read_at, self._read_at.get(place, 0))
        if any(batches):
            self._handling[place].add(handling := self._background.spawn(store_each()))
            handling.add_done_callback(handled)

    async def _store(self, found: Sequence[events.MessageEvent]) -> None:
        """Stores one thread's events together, and waits until they have been handled."""
        key = found[0].task
        known = await self._inbox.identities_of(key)
        new = [event for event in found if not _is_among(event, known)]
        written_at = min(
            (float(each.post.ts) for each in new if isinstance(each, events.MessagePosted)), default=math.inf
        )
        if not self.is_open and written_at < clock.now() - DELIVERED_WITHIN_S:
            log.warning("Slack did not deliver a message; reading what was missed", thread=key)
            self._hearing.found_deaf()
        if new:
            await self._inbox.add_all([events.as_row(event) for event in new])
        unhandled = [identity for identity, handled in known.items() if not handled]
        awaited = {event.identity for event in new}
        awaited |= {identity for identity in unhandled if any(_is_among(event, [identity]) for event in found)}
        pauses = clock.backoff(0.02, 1)
        while awaited:
            await asyncio.sleep(next(pauses))
            awaited -= {identity for identity, done in (await self._inbox.identities_of(key)).items() if done}


def _places(task: Task) -> list[Place]:
    return [task.key, task.channel] if is_direct_message(task.channel) else [task.key]


def _is_among(event: events.MessageEvent, identities: Iterable[str]) -> bool:
    """A mention that was edited in has another identity when it is read than when it was delivered."""
    return any(identity.startswith(event.identity) for identity in identities)
