"""Keeps the Home tab current for everyone who has looked at it lately."""

import asyncio
import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field

import structlog
from cachetools import TTLCache

from bot import clock
from bot.slack import blocks, events
from bot.slack.api import SlackError
from bot.slack.budget import Priority
from bot.state import Task
from bot.store.audit import Entry
from bot.tasks.services import Services
from bot.tasks.thread import Thread
from bot.views import overview, status
from bot.views.overview import Awaited

WATCHES_FOR_S = 86400
REFRESH_EVERY_S = 1
STEADY_AFTER_S = 1.5

log = structlog.get_logger()


@dataclass
class _Viewer:
    showing: int | None = None
    """A hash of the view that they were last sent."""
    cards: list[str] = field(default_factory=list)
    moved_at: dict[str, float] = field(default_factory=dict)
    outdated: bool = False
    publishing: bool = False

    def published(self, digest: int, cards: list[str]) -> None:
        self.moved_at = {card: at for card, at in self.moved_at.items() if card in cards}
        self.moved_at |= {
            card: clock.monotonic() for card, before in zip(cards, self.cards, strict=False) if card != before
        }
        self.showing, self.cards = digest, cards


class Home:
    def __init__(self, services: Services, threads: Mapping[str, Thread]) -> None:
        self._services = services
        self._threads = threads
        self._viewers: TTLCache[str, _Viewer] = TTLCache(10_000, WATCHES_FOR_S, clock.monotonic)
        self._summaries: dict[str, tuple[object, object]] = {}

    async def resume(self) -> None:
        for identity in await self._services.inbox.identities_since(events.HOME, clock.now() - WATCHES_FOR_S):
            self.opened(identity.split(":")[1], Priority.COSMETIC)

    def opened(self, user: str, priority: Priority = Priority.PROMPT) -> None:
        viewer = self._viewers[user] = self._viewers.get(user) or _Viewer()
        viewer.showing = None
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
                list(self._viewers) if cards != before[1] else [user for user in task.askers if user in self._viewers]
            ):
                self._refresh(user, Priority.LIVE)

    def forget(self, key: str) -> None:
        self._summaries.pop(key, None)

    async def task_list(self, user: str) -> list[blocks.Block]:
        listed = overview.task_list(self._services.identity, await self._tasks_of(user), overview.LISTED_BY_COMMAND)
        return listed or [blocks.section(overview.INTRODUCTION)]

    def just_moved(self, user: str, card_id: str) -> bool:
        """Whether the card has just slid into another's place, so that a tap on it may have been meant for that."""
        viewer = self._viewers.get(user)
        return viewer is not None and clock.monotonic() - viewer.moved_at.get(card_id, -math.inf) < STEADY_AFTER_S

    def _refresh(self, user: str, priority: Priority) -> None:
        viewer = self._viewers[user]
        viewer.outdated = True
        if not viewer.publishing:
            viewer.publishing = True
            self._services.background.spawn(self._keep_current(user, viewer, priority))

    async def _keep_current(self, user: str, viewer: _Viewer, priority: Priority) -> None:
        try:
            while viewer.outdated:
                viewer.outdated = False
                awaited = await self._awaiting(user)
                view = overview.home(
                    self._services.identity, awaited, await self._tasks_of(user), await self._lasting(user)
                )
                if viewer.showing != (digest := hash(str(view))):
                    slack = self._services.slack
                    await slack.call(slack.client.views_publish, priority, user_id=user, view=view)
                    viewer.published(digest, [item.card.id for item in awaited[: overview.MOST_CARDS]])
                await asyncio.sleep(REFRESH_EVERY_S)
        except SlackError as error:
            log.warning("a Home tab could not be published", code=error.code)
        finally:
            viewer.publishing = False

    async def _awaiting(self, user: str) -> list[Awaited]:
        tasks = [thread.task for thread in self._threads.values()]
        cards = [
            Awaited(task, card, self._services.authority.terms(task, card))
            for task in tasks
            for card in task.undecided_cards
        ]
        lists = {item.terms.approvers for item in cards if item.terms}
        on_list = {approvers: await self._is_among(user, approvers) for approvers in lists}

        def is_theirs(item: Awaited) -> bool:
            if not item.terms:
                return user in item.task.askers
            barred = [*item.card.endorsed_by, *item.task.barred_from_approving(item.terms)]
            return on_list[item.terms.approvers] and user not in barred

        return sorted(filter(is_theirs, cards), key=lambda item: item.card.opened_at)

    async def _lasting(self, user: str) -> list[Entry]:
        is_approver = await self._is_among(user, self._services.policy.approvers)
        return await self._services.audit.lasting_approvals() if is_approver else []

    async def _is_among(self, user: str, approvers: tuple[str, ...]) -> bool:
        with suppress(SlackError):
            return await self._services.authority.is_among(user, approvers)
        return False

    async def _tasks_of(self, user: str) -> list[Task]:
        stored = map(Task.model_validate_json, await self._services.records.recent(user, overview.MOST_TASKS))
        tasks = {task.key: task for task in stored} | {key: thread.task for key, thread in self._threads.items()}
        return sorted((task for task in tasks.values() if user in task.askers), key=lambda task: -task.active_at)
