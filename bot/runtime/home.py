"""Keeps the Home tab current for those who opened it, or tapped in it, in the last few minutes."""

import asyncio
import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field

import structlog
from cachetools import TTLCache

from bot import clock
from bot.background import first_of
from bot.core.ids import CardId, TaskKey, UserId
from bot.core.task import Task
from bot.runtime.authority import Authority
from bot.runtime.awaited import awaiting, named_for
from bot.runtime.runner import TaskRunner
from bot.runtime.services import Services
from bot.slack import blocks, events
from bot.slack.api import SlackError
from bot.slack.budget import Priority
from bot.slack.directory import RIGHTS_FRESH_S
from bot.slack.scheduler import PUBLISH_HOME, Claim
from bot.store import task_json
from bot.store.audit import Entry
from bot.views import overview
from bot.views.overview import Listed

WATCHES_FOR_S = 300
REMEMBERED_FOR_S = 86400
"""Slack shows the old view until the new one arrives, so its cards can slide even on a later visit."""
JUST_ACTED_S = 3
WAITS_FOR_S = 65
"""How long a visitor is taken to wait for a view: just over the minute in which Slack's budget comes back."""
REFRESH_EVERY_S = 1
STEADY_AFTER_S = 1.5

log = structlog.get_logger()


@dataclass(frozen=True)
class _Visit:
    since: float
    authority: Authority
    """Asks Slack about the viewer once a visit."""


@dataclass
class _Viewer:
    showing: int | None = None
    """A hash of the view that they were last sent."""
    cards: list[CardId] = field(default_factory=list)
    moved_at: dict[CardId, float] = field(default_factory=dict)
    acted_at: float = -math.inf
    acted: asyncio.Event = field(default_factory=asyncio.Event)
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
        self._viewers: TTLCache[UserId, _Viewer] = TTLCache(10_000, REMEMBERED_FOR_S, clock.monotonic)
        self._watching: TTLCache[UserId, _Visit] = TTLCache(10_000, WATCHES_FOR_S, clock.monotonic)
        self._summaries: dict[TaskKey, tuple[object, list[object]]] = {}

    async def resume(self) -> None:
        for identity in await self._services.inbox.identities_since(events.HOME, clock.now() - WATCHES_FOR_S):
            if (user := UserId(identity.split(":")[1])) not in self._watching:
                self._watch(user).acted_at -= WAITS_FOR_S
                self._refresh(user)

    def opened(self, user: UserId) -> None:
        self._watch(user).showing = None
        self._refresh(user)

    def tapped(self, user: UserId) -> None:
        """Slack says nothing when someone leaves Home, but a tap shows that they are still there."""
        self._watch(user)
        self._refresh(user)

    def changed(self, task: Task) -> None:
        """Cheap unless something that Home shows has changed."""
        line = (task.phase, task.title, task.last_result, task.askers)
        cards: list[object] = [
            (card.id, card.state, card.always_refused, card.audience.too_few, task.askers_waiting)
            for card in task.undecided_cards
        ]
        line_before, cards_before = self._summaries.get(task.key, (None, []))
        if (line, cards) == (line_before, cards_before):
            return
        self._summaries[task.key] = (line, cards)
        for user in task.participants.everyone:
            self._refresh(user)
        if cards != cards_before and self._watching:
            named = {each for card in task.cards for each in named_for(task, card, self._services.policy)}
            self._services.background.spawn(self._refresh_all(list(named)))

    def forget(self, key: TaskKey) -> None:
        self._summaries.pop(key, None)

    async def task_list(self, user: UserId) -> list[blocks.Block]:
        tasks = await self._tasks_of(user, self._services.authority)
        listed = overview.task_list(self._services.identity, tasks, overview.LISTED_BY_COMMAND)
        return listed or [blocks.section(overview.INTRODUCTION)]

    def just_moved(self, user: UserId, card_id: CardId) -> bool:
        """Whether the card has just slid into another's place, so that a tap on it may have been meant for that."""
        viewer = self._viewers.get(user)
        return viewer is not None and clock.monotonic() - viewer.moved_at.get(card_id, -math.inf) < STEADY_AFTER_S

    def _watch(self, user: UserId) -> _Viewer:
        viewer = self._viewers[user] = self._viewers.get(user) or _Viewer()
        visit, now = self._watching.get(user), clock.monotonic()
        if not visit or now - visit.since > RIGHTS_FRESH_S:
            visit = _Visit(now, self._services.authority.asking_once())
        self._watching[user], viewer.acted_at = visit, now
        viewer.acted.set()
        return viewer

    async def _refresh_all(self, named: list[str]) -> None:
        try:
            people = await self._services.authority.listed(named)
        except SlackError:
            people = tuple(self._watching)
        for user in people:
            self._refresh(user)

    def _refresh(self, user: UserId) -> None:
        if user in self._watching and (viewer := self._viewers.get(user)):
            viewer.outdated = True
            if not viewer.publishing:
                viewer.publishing = True
                self._services.background.spawn(self._keep_current(user, viewer))

    async def _keep_current(self, user: UserId, viewer: _Viewer) -> None:
        """The view is drawn only after the wait, so one card costs no more work than Slack would accept."""
        slack = self._services.slack
        try:
            while viewer.outdated:
                viewer.acted.clear()
                if await first_of(viewer.acted.wait(), self._its_turn(user, viewer)):
                    continue  # Acting again moves them to the front.
                if user not in self._watching and viewer.showing is not None:
                    return
                viewer.outdated = False
                tasks, authority = [runner.task for runner in self._runners.values()], self._authority_for(user)
                awaited = await awaiting(user, tasks, self._services.policy, authority)
                listed, lasting = await self._tasks_of(user, authority), await self._lasting(user, authority)
                view = overview.home(self._services.identity, awaited, listed, lasting)
                if viewer.showing != (digest := hash(str(view))):
                    await slack.call(slack.client.views_publish, Priority.PROMPT, user_id=user, view=view)
                    viewer.published(digest, [item.card.id for item in awaited[: overview.MOST_CARDS]])
                    await asyncio.sleep(REFRESH_EVERY_S)
        except SlackError as error:
            log.warning("a Home tab could not be published", code=error.code)
        finally:
            viewer.publishing = False

    async def _its_turn(self, user: UserId, viewer: _Viewer) -> None:
        """First those who wait for a view, then changes to a view, then those who have probably given up waiting."""

        async def budget(priority: Priority) -> None:
            await self._services.slack.scheduler.ask([Claim(PUBLISH_HOME, "", priority, viewer.acted_at, spends=False)])

        is_waiting = viewer.showing is None or clock.monotonic() - viewer.acted_at < JUST_ACTED_S
        with suppress(SlackError):  # In a crowd this can take minutes, so it comes before the wait for budget.
            await self._authority_for(user).is_among(user, self._services.policy.approvers)
        if is_waiting:
            with suppress(TimeoutError):
                async with asyncio.timeout_at(viewer.acted_at + WAITS_FOR_S):
                    await budget(Priority.PROMPT)
                return
        await budget(Priority.SPARE if viewer.showing is None else Priority.VISITOR)

    def _authority_for(self, user: UserId) -> Authority:
        """A first view can come after the visit is over, and then needs newer rights."""
        visit = self._watching.get(user)
        return visit.authority if visit else self._services.authority.asking_once()

    async def _lasting(self, user: UserId, authority: Authority) -> list[Entry]:
        with suppress(SlackError):
            if await authority.is_among(user, self._services.policy.approvers):
                return await self._services.audit.lasting_approvals()
        return []

    async def _tasks_of(self, user: UserId, authority: Authority) -> list[Listed]:
        stored = map(task_json.load_if_readable, await self._services.records.recent(user, overview.MOST_TASKS))
        tasks = {task.key: task for task in stored if task}
        tasks |= {key: runner.task for key, runner in self._runners.items()}
        theirs = (task for task in tasks.values() if user in task.participants.everyone)
        newest_first = sorted(theirs, key=lambda task: -task.active_at)
        return [Listed(task, await self._may_read(user, task, authority)) for task in newest_first]

    async def _may_read(self, user: UserId, task: Task, authority: Authority) -> bool:
        with suppress(SlackError):
            has_words = task.last_result is not None and task.last_result.last_words != ""
            return has_words and await authority.is_asked(user, task) == "yes"
        return False
