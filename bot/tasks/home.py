"""Keeps the Home tab current for everyone who has looked at it lately."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress

import structlog
from cachetools import TTLCache

from bot import clock
from bot.slack import blocks, events
from bot.slack.api import SlackError
from bot.slack.budget import Priority
from bot.state import Task
from bot.tasks.services import Services
from bot.tasks.thread import Thread
from bot.views import overview, status
from bot.views.overview import Awaited

WATCHES_FOR_S = 86400
REFRESH_EVERY_S = 1

log = structlog.get_logger()


class Home:
    def __init__(self, services: Services, threads: Mapping[str, Thread]) -> None:
        self._services = services
        self._threads = threads
        self._showing: TTLCache[str, list[int]] = TTLCache(10_000, WATCHES_FOR_S, clock.monotonic)
        """For each viewer, a hash of what they were last sent."""
        self._outdated: set[str] = set()
        self._publishing: set[str] = set()
        self._summaries: dict[str, tuple[object, object]] = {}

    async def resume(self) -> None:
        for identity in await self._services.inbox.identities_since(events.HOME, clock.now() - WATCHES_FOR_S):
            self.opened(identity.split(":")[1], Priority.COSMETIC)

    def opened(self, user: str, priority: Priority = Priority.PROMPT) -> None:
        self._showing[user] = []
        self._refresh(user, priority)

    def changed(self, task: Task) -> None:
        """Cheap unless something that Home shows has changed."""
        cards = [(card.id, len(card.endorsed_by), card.always_refused, bool(card.decision)) for card in task.open_cards]
        summary, before = (
            ((status.phase(task), task.title, len(task.askers)), cards),
            self._summaries.get(task.key, (None, [])),
        )
        if summary != before:
            self._summaries[task.key] = summary
            for user in (
                list(self._showing) if cards != before[1] else [user for user in task.askers if user in self._showing]
            ):
                self._refresh(user, Priority.LIVE)

    def forget(self, key: str) -> None:
        self._summaries.pop(key, None)

    async def task_list(self, user: str) -> list[blocks.Block]:
        listed = overview.task_list(self._services.identity, await self._tasks_of(user), overview.LISTED_BY_COMMAND)
        return listed or [blocks.section(overview.INTRODUCTION)]

    def _refresh(self, user: str, priority: Priority) -> None:
        self._outdated.add(user)
        if user not in self._publishing:
            self._publishing.add(user)
            self._services.background.spawn(self._keep_current(user, priority))

    async def _keep_current(self, user: str, priority: Priority) -> None:
        try:
            while user in self._outdated:
                self._outdated.discard(user)
                view = await self._view(user)
                showing = self._showing.get(user, [])
                if showing != [digest := hash(str(view))]:
                    await self._services.slack.call("views.publish", priority, user_id=user, view=view)
                    showing[:] = [digest]  # In place, so that publishing does not prolong the watch.
                await asyncio.sleep(REFRESH_EVERY_S)
        except SlackError as error:
            log.warning("a Home tab could not be published", code=error.code)
        finally:
            self._publishing.discard(user)

    async def _view(self, user: str) -> blocks.Block:
        services, awaited = self._services, []
        rights: dict[tuple[str, ...], bool] = {}

        async def is_among(approvers: tuple[str, ...]) -> bool:
            if approvers not in rights:
                rights[approvers] = False
                with suppress(SlackError):
                    rights[approvers] = await services.authority.is_among(user, approvers)
            return rights[approvers]

        for task in [thread.task for thread in self._threads.values()]:
            for card in task.undecided_cards:
                terms = services.authority.terms(task, card)
                if terms is None:
                    theirs = user in task.askers
                else:
                    barred = user in card.endorsed_by or (user in task.askers and not terms.askers_may_approve)
                    theirs = not barred and await is_among(terms.approvers)
                if theirs:
                    awaited.append(Awaited(task, card, terms))
        awaited.sort(key=lambda item: item.card.opened_at)
        lasting = await services.audit.lasting_approvals() if await is_among(services.policy.approvers) else []
        return overview.home(services.identity, awaited, await self._tasks_of(user), lasting)

    async def _tasks_of(self, user: str) -> list[Task]:
        stored = map(Task.model_validate_json, await self._services.records.recent(user, overview.MOST_TASKS))
        tasks = {task.key: task for task in stored} | {key: thread.task for key, thread in self._threads.items()}
        return sorted((task for task in tasks.values() if user in task.askers), key=lambda task: -task.active_at)
