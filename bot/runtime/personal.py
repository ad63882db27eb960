"""Each person's direct messages about several tasks: their one reminder, and a choice of which task to stop.

Both follow the tasks that they name, and are deleted when nothing is left in them. In a large group of approvers,
most people's reminder only points to Home, because Slack allows too few edits to keep hundreds of them current.
"""

import asyncio
from collections.abc import Mapping, Sequence

from cachetools import TTLCache
from pydantic import BaseModel

from bot import clock
from bot.core.ids import CardId, TaskKey, UserId
from bot.core.task import Task
from bot.runtime.awaited import named_for
from bot.runtime.runner import TaskRunner
from bot.runtime.services import Services
from bot.runtime.standalone import Standalone
from bot.slack.budget import Priority
from bot.slack.outbox.wanted import PostedMessages, Wanted
from bot.views import personal
from bot.views.overview import Awaited

POINT_AGAIN_AFTER_S = 3000
"""A pointer to Home that is still there is not replaced by a new one any sooner."""
FOLLOWS_AFTER_S = 0.3
_PREFIX = "person:"


class _Item(BaseModel):
    task: TaskKey
    card: CardId
    readable: bool
    in_full: bool
    """Fixed when the reminder is sent, since that is when the person's rights were looked up."""


class _Document(BaseModel):
    posted: PostedMessages = PostedMessages()
    reminded_at: float = 0
    reminder: list[_Item] = []
    crowd: bool = False
    """Many got the same reminder, so it is edited only from spare budget."""
    pointed_to_home_for: list[tuple[str, ...]] = []
    """In place of `reminder`: the lists of approvers that name the person. It stays while a card waits for one."""
    asked_at: float = 0
    stoppable: dict[TaskKey, int] = {}
    """Each task with its round."""

    @property
    def subjects(self) -> tuple[object, ...]:
        return self.reminder, self.pointed_to_home_for, self.stoppable


class PersonalMessages:
    def __init__(self, services: Services, runners: Mapping[TaskKey, TaskRunner]) -> None:
        self._services, self._runners = services, runners
        self._people: dict[UserId, tuple[_Document, Standalone]] = {}
        self._resumed = asyncio.Event()
        self._changed: set[TaskKey] = set()
        self._just_decided: TTLCache[UserId, bool] = TTLCache(10_000, 60, clock.monotonic)

    async def resume(self) -> None:
        """Call once the open tasks are loaded."""
        for user, body in (await self._services.documents.starting_with(_PREFIX)).items():
            self._of(UserId(user), _Document.model_validate_json(body))
        self._follow(everyone=True)
        self._resumed.set()

    async def remind(self, user: UserId, awaited: Sequence[Awaited], *, crowd: bool) -> None:
        """A new message, since an edit notifies nobody. The earlier one is deleted."""
        await self._resumed.wait()
        document, in_full = self._of(user), personal.how_many_fit(self._services.identity, awaited)
        document.reminded_at, document.crowd, document.pointed_to_home_for = clock.now(), crowd, []
        document.reminder = [
            _Item(task=item.task.key, card=item.card.id, readable=item.readable, in_full=position < in_full)
            for position, item in enumerate(awaited)
        ]
        self._draw(user)

    async def point_to_home(self, user: UserId, lists: Sequence[tuple[str, ...]]) -> None:
        await self._resumed.wait()
        document = self._of(user)
        is_recent = document.pointed_to_home_for and clock.now() - document.reminded_at < POINT_AGAIN_AFTER_S
        if not is_recent and len(document.posted.messages) <= 1:  # Or reminders would come faster than they go.
            document.reminded_at = clock.now()
        document.reminder = []
        document.pointed_to_home_for = list(dict.fromkeys([*document.pointed_to_home_for, *lists]))
        self._draw(user)
        self._people[user][1].changed()

    async def ask_which_to_stop(self, user: UserId, tasks: Sequence[Task]) -> None:
        await self._resumed.wait()
        document = self._of(user)
        document.asked_at, document.stoppable = clock.now(), {task.key: task.round for task in tasks}
        self._draw(user)

    def task_changed(self, task: Task) -> None:
        if not self._people:
            return
        for card in task.cards:
            for user in (*card.endorsed_by, *(card.decision.by if card.decision else ())):
                self._just_decided[user] = True
        if not self._changed:
            self._services.background.spawn(self._follow_soon())
        self._changed.add(task.key)

    async def _follow_soon(self) -> None:
        """A decision changes its task several times, and must not wait for the reminders to be drawn after each."""
        await asyncio.sleep(FOLLOWS_AFTER_S)
        self._follow()

    def _follow(self, *, everyone: bool = False) -> None:
        changed, self._changed = self._changed, set()
        tasks, policy = [runner.task for runner in self._runners.values()], self._services.policy
        waited_for = {named_for(task, card, policy) for task in tasks for card in task.open_cards}
        for user, (document, messages) in self._people.items():
            if lists_ended := not waited_for.issuperset(document.pointed_to_home_for):
                document.pointed_to_home_for = [each for each in document.pointed_to_home_for if each in waited_for]
                messages.changed()
            named = (*document.stoppable, *(item.task for item in document.reminder))
            if everyone or lists_ended or not changed.isdisjoint(named):
                self._draw(user)

    def _of(self, user: UserId, stored: _Document | None = None) -> _Document:
        if user not in self._people:
            document = stored or _Document()

            def body() -> str | None:
                in_use = any(document.subjects) or document.posted.messages
                return document.model_dump_json(exclude_defaults=True) if in_use else None

            self._people[user] = document, self._services.messenger.standalone(_PREFIX + user, document.posted, body)
        return self._people[user][0]

    def _draw(self, user: UserId) -> None:
        (document, messages), identity = self._people[user], self._services.identity
        before = document.subjects
        awaited = [item for item in document.reminder if self._still_awaited(user, item)]
        tasks = [task for key in document.stoppable if (task := self._still_stoppable(key, document.stoppable[key]))]
        document.reminder, document.stoppable = awaited, {task.key: task.round for task in tasks}
        wanted, key = [], f"reminder:{document.reminded_at}"
        if awaited:
            content = personal.reminder(
                identity, [self._in_full(item) for item in awaited if item.in_full], len(awaited)
            )
            edits = Priority.SPARE if document.crowd and user not in self._just_decided else Priority.COSMETIC
            wanted.append(Wanted(key, content, Priority.PROMPT, edits, to=user, transient=True))
        elif document.pointed_to_home_for:
            wanted.append(Wanted(key, personal.pointer_to_home(), Priority.SPARE, to=user, transient=True))
        if tasks:
            content = personal.which_to_stop(identity, user, tasks)
            wanted.append(Wanted(f"stop:{document.asked_at}", content, Priority.URGENT, to=user, transient=True))
        messages.outbox.show(wanted, None)
        if before != document.subjects or any(not messages.outbox.ts_of(each.key) for each in wanted):
            messages.changed()

    def _still_awaited(self, user: UserId, item: _Item) -> bool:
        card = self._runners[item.task].task.card(item.card) if item.task in self._runners else None
        return bool(card and card.awaited and user not in card.endorsed_by)

    def _in_full(self, item: _Item) -> Awaited:
        task = self._runners[item.task].task
        card = task.card(item.card)
        assert card
        return Awaited(task, card, self._services.policy.terms_of(task, card), item.readable)

    def _still_stoppable(self, key: TaskKey, round_: int) -> Task | None:
        task = self._runners[key].task if key in self._runners else None
        return task if task and task.busy and task.round == round_ and not task.stopped_by else None
