"""Reads every conversation after a gap, and after a long silence."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import TypeVar

import structlog

from bot import clock
from bot.background import woken
from bot.core.ids import ChannelId, TaskKey, is_direct_message, thread_of
from bot.runtime.catch_up.gaps import REACH_S, Progress
from bot.runtime.catch_up.reader import threads_with_replies
from bot.runtime.runner import TaskRunner
from bot.runtime.services import Services
from bot.slack import reading
from bot.slack.api import Refused, SlackError, until_slack_answers
from bot.slack.budget import Priority
from bot.slack.errors import Kind
from bot.slack.hearing import LONG_SILENCE_S, Hearing
from bot.store import task_json
from bot.store.errors import StoreError
from bot.store.threads import Threads

DOCUMENT = "catch-up"
SAVE_EVERY_S = 60
SILENCE_PER_CALL_S, LONGEST_SILENCE_S = 10, 1800
"""The more calls it takes to read everything, the longer a silence must last before that is done."""
BEGIN_AGAIN_AFTER_S = 600
"""Or one conversation that always fails would keep every later gap from being read."""
T = TypeVar("T")

log = structlog.get_logger()


class CatchUp:
    def __init__(
        self, services: Services, runners: Mapping[TaskKey, TaskRunner], threads: Threads, hearing: Hearing
    ) -> None:
        self._services, self._runners, self._threads, self._hearing = services, runners, threads, hearing
        self._gaps = services.gaps
        self._reads = 0
        self._saved = ""

    async def run(self) -> None:
        gaps, hearing = self._gaps, self._hearing
        if not gaps.loaded.is_set():
            await self._load()
        try:
            while True:
                if not gaps.is_open and hearing.steady_since <= gaps.progress.heard_up_to:
                    gaps.progress.heard_up_to = max(gaps.progress.heard_up_to, hearing.heard_at)
                silence_s = min(max(LONG_SILENCE_S, self._reads * SILENCE_PER_CALL_S), LONGEST_SILENCE_S)
                if (gaps.is_open and hearing.listening) or clock.now() - gaps.progress.heard_up_to > silence_s:
                    hearing.catching_up = True
                    await self._read_everything()
                    hearing.catching_up = False
                await self._save()
                await woken(hearing.changed, SAVE_EVERY_S)
        finally:
            hearing.catching_up = False

    async def _load(self) -> None:
        if stored := await self._services.documents.get(DOCUMENT):
            self._gaps.progress, self._saved = Progress.model_validate_json(stored), stored
        else:
            while not self._hearing.listening:
                await woken(self._hearing.changed)
            self._gaps.progress = Progress(first_start=(now := clock.now()), heard_up_to=now)
        self._gaps.loaded.set()

    async def _save(self) -> None:
        if (body := self._gaps.progress.model_dump_json()) != self._saved:
            await self._services.commits.store_document(DOCUMENT, body)
            self._saved = body

    async def _read_everything(self) -> None:
        """Threads and conversations have separate budgets, so they are read side by side."""
        gaps, began, self._reads = self._gaps, clock.now(), 0
        since, listed = gaps.since, False
        busy = [runner.task for runner in self._runners.values() if runner.task.busy]
        threads = deque(task.key for task in sorted(busy, key=lambda task: not task.open_cards))
        with_holds = map(task_json.load_if_readable, await self._threads.records_with_held_requests())
        held = {task.key: task for task in with_holds if task}
        active = await self._threads.active_since(began - REACH_S)
        # No listing of the last week shows the replies to an older root.
        old = [key for key in active if float(thread_of(key)[1]) < began - REACH_S]
        threads += [*held, *old]
        more_threads, unread = asyncio.Event(), list[str]()

        async def read_thread(key: TaskKey) -> None:
            if not gaps.was_read(key, began):
                self._reads += 1
                runner = self._runners.get(key)
                await gaps.read_thread(key, runner.task if runner else held.get(key), Priority.BACKLOG)

        async def read_conversation(channel: ChannelId) -> None:
            self._reads += 1
            messages = await gaps.read_top_level(channel, began - REACH_S, Priority.BACKLOG)
            threads.extend(threads_with_replies(channel, messages, since))
            more_threads.set()

        async def read_threads() -> None:
            while threads or not listed:
                if threads:
                    unread.extend(await _each(threads, read_thread))
                else:
                    await woken(more_threads)

        reading_threads = self._services.background.spawn(read_threads())
        try:
            first = {task.channel for task in busy}
            channels = filter(self._services.authority.serves, await self._conversations())
            in_order = sorted(channels, key=lambda channel: (channel not in first, not is_direct_message(channel)))
            unread_conversations = await _each(deque(in_order), read_conversation)
            listed = True
            more_threads.set()
            await reading_threads
        finally:
            reading_threads.cancel()
        if left := [*unread_conversations, *unread]:
            log.warning("catching up is not complete, and will begin again", unread=len(left), first=left[0])
        else:
            await gaps.all_read(began)

    async def _conversations(self) -> set[ChannelId]:
        """Those of its tasks, if the app may not list the ones that it is in."""
        with suppress(Refused):
            if self._services.identity.scopes >= reading.LISTING_SCOPES:
                return await until_slack_answers(reading.own_conversations, self._services.slack)
        return {thread_of(key)[0] for key in await self._threads.keys()}


async def _each(queue: deque[T], read: Callable[[T], Awaitable[None]]) -> list[T]:
    """One that fails for a passing reason goes to the back. Returns those left after a long run of failures."""
    pauses, read_at = clock.backoff(), clock.monotonic()
    while queue and clock.monotonic() - read_at < BEGIN_AGAIN_AFTER_S:
        place = queue.popleft()
        try:
            await read(place)
            pauses, read_at = clock.backoff(), clock.monotonic()
        except (SlackError, StoreError) as error:
            if isinstance(error, Refused) and error.kind is not Kind.TOKEN:
                log.warning("can't catch up where Slack refuses to be read", place=place, code=error.code)
            else:
                queue.append(place)
                await asyncio.sleep(next(pauses))
    unread = list(queue)
    queue.clear()
    return unread
