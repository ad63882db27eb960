"""Keeps the Home tab current for everyone who has looked at it lately."""

import asyncio
import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field

import structlog
from cachetools import TTLCache

from bot import clock
from bot.core.ids import CardId, TaskKey, UserId
from bot.core.task import Task
from bot.runtime.awaited import awaiting
from bot.runtime.runner import TaskRunner
from bot.runtime.services import Services
from bot.slack import blocks, events
from bot.slack.api import SlackError
from bot.slack.budget import Priority
from bot.store import task_json
from bot.store.audit import Entry
from bot.views import overview
from bot.views.overview import Listed

WATCHES_FOR_S = 86400
REFRESH_EVERY_S = 1
STEADY_AFTER_S = 1.5

log = structlog.get_logger()


@dataclass
class _Viewer:
    showing: int | None = None
    """A hash of the view that they were last sent."""
    cards: list[CardId] = field(default_factory=list)
    moved_at: dict[CardId, float] = field(default_factory=dict)
    outdated: bool = False
    publishing: bool = False

    def published(self, digest: int, cards: list[CardId]) -> None:
        self.moved_at = {card: at for card, at in self.moved_at.items() if card in cards}
        self.moved_at |= {
            card: clock.monotonic() for card, before in zip(cards, self.cards, strict=False) if card != before
        }
        self.showing, self.cards = digest, cards


class Home:
    def __init__(self, services: Services, runners: Mapping[TaskKey, TaskRunner]) -> None:
        self._services = services
        self._runners = runners
        self._viewers: TTLCache[UserId, _Viewer] = TTLCache(10_000, WATCHES_FOR_S, clock.monotonic)
        self._summaries: dict[TaskKey, tuple[object, object]] = {}

    async def resume(self) -> None:
        for identity in await self._services.inbox.identities_since(events.HOME, clock.now() - WATCHES_FOR_S):
            self.opened(UserId(identity.split(":")[1]), Priority.COSMETIC)

    def opened(self, user: UserId, priority: Priority = Priority.PROMPT) -> None:
        viewer = self._viewers[user] = self._viewers.get(user) or _Viewer()
        viewer.showing = None
        self._refresh(user, priority)

    def changed(self, task: Task) -> None:
        """Cheap unless something that Home shows has changed."""
        line, everyone = (task.phase, task.title, task.last_result, task.askers), task.participants.everyone
        cards = [
            (card.id, card.state, card.always_refused, card.audience.too_few, task.askers_waiting)
            for card in task.undecided_cards
        ]
        line_before, cards_before = self._summaries.get(task.key, (None, []))
        if (line, cards) != (line_before, cards_before):
            self._summaries[task.key] = (line, cards)
            for user in list(self._viewers if cards != cards_before else self._viewers.keys() & everyone):
                self._refresh(user, Priority.LIVE)

    def forget(self, key: TaskKey) -> None:
        self._summaries.pop(key, None)

    async def task_list(self, user: UserId) -> list[blocks.Block]:
        listed = overview.task_list(self._services.identity, await self._tasks_of(user), overview.LISTED_BY_COMMAND)
        return listed or [blocks.section(overview.INTRODUCTION)]

    def just_moved(self, user: UserId, card_id: CardId) -> bool:
        """Whether the card has just slid into another's place, so that a tap on it may have been meant for that."""
        viewer = self._viewers.get(user)
        return viewer is not None and clock.monotonic() - viewer.moved_at.get(card_id, -math.inf) < STEADY_AFTER_S

    def _refresh(self, user: UserId, priority: Priority) -> None:
        viewer = self._viewers[user]
        viewer.outdated = True
        if not viewer.publishing:
            viewer.publishing = True
            self._services.background.spawn(self._keep_current(user, viewer, priority))

    async def _keep_current(self, user: UserId, viewer: _Viewer, priority: Priority) -> None:
        try:
            while viewer.outdated:
                viewer.outdated = False
                tasks = [runner.task for runner in self._runners.values()]
                awaited = await awaiting(user, tasks, self._services.policy, self._services.authority)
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

    async def _lasting(self, user: UserId) -> list[Entry]:
        with suppress(SlackError):
            if await self._services.authority.is_among(user, self._services.policy.approvers):
                return await self._services.audit.lasting_approvals()
        return []

    async def _tasks_of(self, user: UserId) -> list[Listed]:
        tasks = {}
        for record in await self._services.records.recent(user, overview.MOST_TASKS):
            with suppress(ValueError):
                task = task_json.load(record)
                tasks[task.key] = task
        tasks |= {key: runner.task for key, runner in self._runners.items()}
        theirs = (task for task in tasks.values() if user in task.participants.everyone)
        newest_first = sorted(theirs, key=lambda task: -task.active_at)
        return [Listed(task, await self._may_read(user, task)) for task in newest_first]

    async def _may_read(self, user: UserId, task: Task) -> bool:
        with suppress(SlackError):
            has_words = task.last_result is not None and task.last_result.last_words != ""
            return has_words and await self._services.authority.is_asked(user, task) == "yes"
        return False
