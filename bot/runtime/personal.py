"""Each person's direct messages about several tasks: their one reminder, and a choice of which task to stop.

Both follow the tasks that they name, and are deleted when nothing is left in them.
"""

import asyncio
from collections.abc import Mapping, Sequence

from pydantic import BaseModel

from bot import clock
from bot.core.ids import CardId, TaskKey, UserId
from bot.core.task import Task
from bot.runtime.runner import TaskRunner
from bot.runtime.services import Services
from bot.runtime.standalone import Standalone
from bot.slack.budget import Priority
from bot.slack.outbox.wanted import PostedMessages, Wanted
from bot.views import personal
from bot.views.overview import Awaited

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
    asked_at: float = 0
    stoppable: dict[TaskKey, int] = {}
    """Each task with its round."""

    def names(self, task: TaskKey) -> bool:
        return task in self.stoppable or any(item.task == task for item in self.reminder)


class PersonalMessages:
    def __init__(self, services: Services, runners: Mapping[TaskKey, TaskRunner]) -> None:
        self._services, self._runners = services, runners
        self._people: dict[UserId, tuple[_Document, Standalone]] = {}
        self._resumed = asyncio.Event()

    async def resume(self) -> None:
        """Call once the open tasks are loaded."""
        for user, body in (await self._services.documents.starting_with(_PREFIX)).items():
            self._of(UserId(user), _Document.model_validate_json(body))
            self._draw(UserId(user))
        self._resumed.set()

    async def remind(self, user: UserId, awaited: Sequence[Awaited]) -> None:
        """A new message, since an edit notifies nobody. The earlier one is deleted."""
        await self._resumed.wait()
        document, in_full = self._of(user), personal.how_many_fit(self._services.identity, awaited)
        document.reminded_at = clock.now()
        document.reminder = [
            _Item(task=item.task.key, card=item.card.id, readable=item.readable, in_full=position < in_full)
            for position, item in enumerate(awaited)
        ]
        self._draw(user)

    async def ask_which_to_stop(self, user: UserId, tasks: Sequence[Task]) -> None:
        await self._resumed.wait()
        document = self._of(user)
        document.asked_at, document.stoppable = clock.now(), {task.key: task.round for task in tasks}
        self._draw(user)

    def task_changed(self, task: Task) -> None:
        for user in [user for user, (document, _) in self._people.items() if document.names(task.key)]:
            self._draw(user)

    def _of(self, user: UserId, stored: _Document | None = None) -> _Document:
        if user not in self._people:
            document = stored or _Document()

            def body() -> str | None:
                in_use = document.reminder or document.stoppable or document.posted.messages
                return document.model_dump_json(exclude_defaults=True) if in_use else None

            self._people[user] = document, self._services.messenger.standalone(_PREFIX + user, document.posted, body)
        return self._people[user][0]

    def _draw(self, user: UserId) -> None:
        (document, messages), identity = self._people[user], self._services.identity
        before = document.reminder, document.stoppable
        awaited = [(item, found) for item in document.reminder if (found := self._still_awaited(user, item))]
        tasks = [task for key in document.stoppable if (task := self._still_stoppable(key, document.stoppable[key]))]
        document.reminder, document.stoppable = [item for item, _ in awaited], {task.key: task.round for task in tasks}
        wanted = []
        if awaited:
            content = personal.reminder(identity, [found for item, found in awaited if item.in_full], len(awaited))
            key = f"reminder:{document.reminded_at}"
            wanted.append(Wanted(key, content, Priority.PROMPT, Priority.COSMETIC, to=user, transient=True))
        if tasks:
            content = personal.which_to_stop(identity, user, tasks)
            wanted.append(Wanted(f"stop:{document.asked_at}", content, Priority.URGENT, to=user, transient=True))
        messages.outbox.show(wanted, None)
        if before != (document.reminder, document.stoppable) or any(
            not messages.outbox.ts_of(each.key) for each in wanted
        ):
            messages.changed()

    def _still_awaited(self, user: UserId, item: _Item) -> Awaited | None:
        task = self._runners[item.task].task if item.task in self._runners else None
        card = task.card(item.card) if task else None
        if not (task and card and card.awaited) or user in card.endorsed_by:
            return None
        return Awaited(task, card, self._services.policy.terms_of(task, card), item.readable)

    def _still_stoppable(self, key: TaskKey, round_: int) -> Task | None:
        task = self._runners[key].task if key in self._runners else None
        return task if task and task.busy and task.round == round_ and not task.stopped_by else None
