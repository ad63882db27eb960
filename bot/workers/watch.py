"""Notices turns that start or resume in a task's session while the bot is not following it."""

import asyncio

import structlog

from bot.assistant import errors
from bot.assistant.history import Session
from bot.background import woken
from bot.core.ids import SessionId, TaskKey
from bot.runtime import history
from bot.runtime.services import Services
from bot.runtime.workspace import Workspace

DOCUMENT = "watcher"
LOOKS_AT_ONCE = 8

log = structlog.get_logger()


class Watcher:
    def __init__(self, services: Services, workspace: Workspace) -> None:
        self._services, self._workspace = services, workspace
        self._stored = self._seen_up_to = ""
        """The latest `lastActiveAt` that has been dealt with. A turn may start and end between two lists."""
        self._again: set[SessionId] = set()
        """Sessions that have moved, but could not be looked at yet."""
        self._refused: set[SessionId] = set()
        """Their history can't be had, and is not asked for again until they have been idle."""
        self._slots = asyncio.Semaphore(LOOKS_AT_ONCE)

    async def run(self) -> None:
        listed = asyncio.Event()
        listed.set()
        with self._services.session_list.watching(listed.set):
            self._stored = self._seen_up_to = await self._services.documents.get(DOCUMENT) or ""
            while await woken(listed):
                await self._look_at_what_has_moved()

    async def _look_at_what_has_moved(self) -> None:
        sessions = self._services.session_list.sessions
        followed = {runner.task.session.id for runner in self._workspace.runners.values() if runner.task.possible_turn}
        moved = {each.id for each in sessions.values() if each.turn_active or self._is_news(each)}
        moved |= self._again & sessions.keys()
        keys = await self._services.records.keys_by_session(list(moved - followed - self._refused))
        self._again, self._refused = moved & followed, moved & self._refused
        await asyncio.gather(*(self._look(sessions[SessionId(each)], TaskKey(keys[each])) for each in keys))
        self._seen_up_to = max([self._seen_up_to, *(each.last_active_at or "" for each in sessions.values())])
        if self._seen_up_to != self._stored and self._again <= followed:  # Or a restart would forget a failed look.
            self._stored = self._seen_up_to
            self._services.commits.store_document(DOCUMENT, self._stored)

    def _is_news(self, session: Session) -> bool:
        return bool(self._seen_up_to) and (session.last_active_at or "") > self._seen_up_to

    async def _look(self, session: Session, key: TaskKey) -> None:
        async with self._slots, self._workspace.in_memory(key) as runner:
            try:
                if runner and (session.turn_active or runner.task.expected_turns):
                    await history.follow_any_turn(runner, self._services.assistant)
            except (errors.Unavailable, errors.AccountProblem):
                self._again.add(session.id)
            except errors.AssistantError:
                self._refused.add(session.id)
            except Exception:
                log.exception("a session could not be looked at", thread=key)
                self._refused.add(session.id)
