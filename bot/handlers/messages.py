"""What a message means for its thread: a request, a command, or nothing to do with us."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from bot import clock
from bot.core import rights
from bot.core.change import Input
from bot.core.ids import is_direct_message
from bot.core.notices import ROOT_DELETED
from bot.core.post import Post
from bot.core.refusal import Reason, Refusal
from bot.core.requests import LATE_AFTER_S, Request
from bot.core.rules import asking
from bot.core.rules.notifying import Say
from bot.core.rules.stopping import Halt
from bot.core.task import Task
from bot.handlers import apps, commands, limits, out_of_order
from bot.handlers.caller import Caller
from bot.handlers.main_box import MainBox
from bot.handlers.private_commands import PrivateCommands
from bot.runtime.runner import TaskRunner
from bot.runtime.services import Services
from bot.slack import intent, markup, reading
from bot.slack.api import SlackError
from bot.slack.events import MessageDeleted, MessageEdited, MessagePosted
from bot.views import notes


class Messages:
    def __init__(self, services: Services, main_box: MainBox, private: PrivateCommands) -> None:
        self._services, self._main_box, self._private = services, main_box, private
        self._admission = limits.Admission()
        self._bot_user = services.identity.bot_user

    async def posted(self, event: MessagePosted, runner: TaskRunner) -> Sequence[Input]:
        post = event.post
        if runner.task.participants.has_handled(post.ts) or not (event.mentioned or runner.task.exists):
            return []
        if await self._services.authority.is_from_an_app(post):
            return await apps.mentioned(event, runner.task, self._services, self._admission) if event.mentioned else []
        runner.commit(asking.PeopleSpoke(((post.user, post.ts),)))  # Kept even if the message is refused.
        task, command = runner.task, commands.read(self._addressed(post).text)
        if self._opens_with_another_name(post, task):
            if event.mentioned:
                raise Refusal(Reason.OPEN_WITH_ME)
            return []
        in_main_box = is_direct_message(task.channel) and not task.exists
        if in_main_box and (stopped := await self._main_box.stop(event)) is not None:
            return stopped
        if said := commands.stop_in(post, self._bot_user, task):
            return [await commands.stop(said, post, runner, self._services), asking.MessageHandled(post.ts)]
        # As for a request, the starter needs no mention while alone. Another command's word may be a typed answer.
        if not (event.mentioned or (command == commands.Command("status") and await self._is_alone(post, runner))):
            command = None
        if command and event.missed and clock.now() - float(post.ts) > LATE_AFTER_S:
            return [asking.MessageHandled(post.ts, Refusal(Reason.COMMAND_MISSED))]
        if in_main_box and command == commands.Command("status"):
            return await self._main_box.list_tasks(event)
        if command and command.is_private:
            return [*await self._private.run(command, Caller(event), task), asking.MessageHandled(post.ts)]
        if command:
            return [*await commands.run(command, post, runner, self._services), asking.MessageHandled(post.ts)]
        if (not event.mentioned and post.user != task.participants.starter) or self._asks_nothing(event):
            return []
        if not event.mentioned and not await self._is_alone(post, runner):
            return [asking.MentionMissing()]
        if in_main_box and event.under_our_message:
            # "Go ahead" under a copy of a card must not become a second task with the same payment in it.
            raise Refusal(Reason.USE_THE_BUTTONS)
        return await self._request(event, runner)

    def edited(self, event: MessageEdited) -> Sequence[Input]:
        post = self._addressed(event.post)
        if (too_long := limits.too_long(post)) or self._is_no_request(post):
            return [asking.WithdrawRequest(post.ts, too_long)]
        return [asking.EditRequest(post)]

    def deleted(self, event: MessageDeleted, runner: TaskRunner) -> Sequence[Input]:
        if not runner.task.exists:
            return []
        if event.ts == event.root:
            return [Halt(ROOT_DELETED, self._bot_user)]
        runner.presenter.outbox.deleted(event.channel, event.ts)
        return [asking.WithdrawRequest(event.ts)]

    async def _request(self, event: MessagePosted, runner: TaskRunner) -> Sequence[Input]:
        actor = await self._services.authority.requester(event.post.user, event.channel)
        try:
            current = await out_of_order.as_it_stands(event, self._services)
        except Refusal as refusal:
            return [asking.MessageHandled(event.post.ts, refusal)]
        if not current:
            return []
        post = self._addressed(current)
        if self._is_no_request(post):
            return [Say(notes.HELP)] if event.mentioned else [asking.MessageHandled(post.ts, Refusal(Reason.HELP))]
        if too_long := limits.too_long(post):
            raise too_long
        self._admission.check_rate(post.user, float(post.ts))
        if not runner.task.busy:
            await self._admission.pace_start()
        elif not rights.may_steer(runner.task, actor):
            with suppress(SlackError):  # It only decides whether the message is offered as an answer.
                actor = await self._services.authority.actor(post.user, runner.task, in_the_thread=True)
        in_main_box = is_direct_message(event.channel) and not runner.task.exists
        card_in = await self._main_box.card_that_waits_for(post.user) if in_main_box else None
        request = Request(post, float(post.ts), event.mentioned)
        predates_the_store = await out_of_order.predates_the_store(event, self._services)
        return [asking.MakeRequest(actor, request, card_in, event.missed, predates_the_store)]

    async def _is_alone(self, post: Post, runner: TaskRunner) -> bool:
        """Whether it is by the starter, and nobody else spoke before it. A thread that is not known yet is read."""
        task = runner.task
        if post.user != task.participants.starter or task.participants.others_spoke_by(post.ts):
            return False
        if not task.participants.known:
            thread = reading.messages_after(self._services.slack, task.channel, task.root, None)
            speakers = reading.speakers([message async for message in thread], self._bot_user)
            runner.commit(asking.PeopleSpoke(speakers, whole_thread=True))
        return runner.task.participants.starter_is_alone_at(post.ts)

    def _is_no_request(self, post: Post) -> bool:
        return bool(post.is_empty or commands.read(post.text) or commands.stop_in(post, self._bot_user))

    def _asks_nothing(self, event: MessagePosted) -> bool:
        """Thanks, or words for someone else, are not worth a turn."""
        is_idle_talk = intent.is_thanks if event.mentioned else intent.is_for_nobody
        return not (event.post.files or event.post.attached) and is_idle_talk(event.post.text, self._bot_user)

    def _opens_with_another_name(self, post: Post, task: Task) -> bool:
        opens_with_us = post.text.lstrip().startswith(f"<@{self._bot_user}")
        return markup.opens_with_mention(post.text) and not opens_with_us and not is_direct_message(task.channel)

    def _addressed(self, post: Post) -> Post:
        return replace(post, text=markup.without_address(post.text, self._bot_user), app=None)
