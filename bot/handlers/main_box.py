"""A direct message outside a task's thread. On a phone, that is where people answer whatever the bot last said."""

from collections.abc import Mapping, Sequence

from bot.core.card import Card
from bot.core.change import Input
from bot.core.ids import TaskKey, UserId, is_direct_message
from bot.core.post import Post
from bot.core.refusal import Reason, Refusal
from bot.core.rules.asking import MessageHandled
from bot.core.task import Task
from bot.handlers import commands
from bot.runtime.awaited import awaiting
from bot.runtime.home import Home
from bot.runtime.personal import PersonalMessages
from bot.runtime.runner import TaskRunner
from bot.runtime.services import Services
from bot.slack.events import MessagePosted
from bot.views import notes, personal


class MainBox:
    def __init__(
        self, services: Services, runners: Mapping[TaskKey, TaskRunner], messages: PersonalMessages, home: Home
    ) -> None:
        self._services, self._runners, self._personal, self._home = services, runners, messages, home

    async def stop(self, event: MessagePosted) -> Sequence[Input] | None:
        """Stops the task that is meant, or asks which. None if the message is no stop."""
        post, bot_user = event.post, self._services.identity.bot_user
        meant = self._meant_by(event)
        stops = [commands.stop_in(post, bot_user, runner.task) for runner in meant]
        if not meant and commands.stop_in(post, bot_user):
            raise Refusal(Reason.NOTHING_OF_YOURS)
        if not (meant and all(stops) and (said := stops[0])):
            return None
        if len(meant) > 1:
            await self._personal.ask_which_to_stop(post.user, [runner.task for runner in meant])
            return []
        [runner] = meant
        stop = await commands.stop(said, post, runner, self._services, "dm")
        if runner.closed:  # The task ended during the look-up.
            raise Refusal(Reason.NOTHING_OF_YOURS)
        stopped = await runner.commit(stop)
        told = personal.stopping(self._services.identity, post.user, stopped.task)
        await self._services.messenger.send_direct(event.identity, post.user, told)
        return [MessageHandled(post.ts, stopped.hint)]

    async def list_tasks(self, event: MessagePosted) -> Sequence[Input]:
        listed = await self._home.task_list(event.post.user)
        self._services.messenger.whisper(event.post.user, notes.YOUR_TASKS, event.channel, None, listed)
        return []

    async def card_that_waits_for(self, user: UserId) -> TaskKey | None:
        """The task of the newest one. Words that were meant for it must not start the same work again."""
        tasks = [runner.task for runner in self._runners.values()]
        theirs = await awaiting(user, tasks, self._services.policy, self._services.authority)
        waiting = [(item.card.opened_at, item.task.key) for item in theirs]
        waiting += [(card.opened_at, task.key) for task in tasks for card in _cards_they_watch(user, task)]
        return max(waiting)[1] if waiting else None

    def _meant_by(self, event: MessagePosted) -> list[TaskRunner]:
        """Under a card's copy, its task. Otherwise the tasks that they asked for, and those whose card they have."""
        user, busy = (
            event.post.user,
            [runner for runner in self._runners.values() if _was_busy(runner.task, event.post)],
        )
        under_its_copy = [runner for runner in busy if runner.presenter.outbox.holds(event.channel, event.root)]
        return under_its_copy or [each for each in busy if user in each.task.askers or _has_a_copy(user, each.task)]


def _was_busy(task: Task, post: Post) -> bool:
    """Slack may deliver a stop late, and it must then spare what was started after it."""
    turn = task.possible_turn
    began = [turn.asked_at or "0"] if turn else [request.post.ts for request in task.waiting]
    return not task.stopped_by and any(float(ts) < float(post.ts) for ts in began)


def _has_a_copy(user: UserId, task: Task) -> bool:
    return any(user in card.audience.copies for card in task.open_cards)


def _cards_they_watch(user: UserId, task: Task) -> list[Card]:
    """Whoever gave the first approval is as likely to type "go ahead", and so is an asker who may not approve."""
    in_their_dm = is_direct_message(task.channel) and task.participants.starter == user
    asked_for = [card for card in task.undecided_cards if in_their_dm and card.origin != "outside"]
    return asked_for + [card for card in task.open_cards if user in card.endorsed_by]
