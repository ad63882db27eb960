"""Takes each stored event to its handler, commits the result with the event, and tells the person of a refusal."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import structlog

from bot import clock
from bot.core.change import AuditFact, Change, Input
from bot.core.refusal import Reason, Refusal
from bot.handlers import ordering
from bot.handlers.buttons import Buttons
from bot.handlers.caller import AuditedRefusal
from bot.handlers.main_box import MainBox
from bot.handlers.messages import Messages
from bot.handlers.modals import fill_modal
from bot.handlers.private_commands import PrivateCommands
from bot.handlers.screen import Screens
from bot.handlers.slash_command import SlashCommands
from bot.runtime.home import Home
from bot.runtime.messenger import NotPosted
from bot.runtime.runner import TaskRunner
from bot.runtime.services import Services
from bot.slack import blocks, events
from bot.slack.api import Refused, until_slack_answers
from bot.slack.outbox.wanted import Wanted
from bot.store.audit import Entry
from bot.store.patience import until_the_store_answers
from bot.views import approval, audit_entry, notices, refusals

_SLIPS = (Reason.UNANSWERED, Reason.BAD_NUMBERS, Reason.NOT_AN_OPTION, Reason.PICK_A_PHONE)
"""Refusals of a tap that are of no interest to an auditor."""

log = structlog.get_logger()


class Dispatcher:
    def __init__(self, services: Services, home: Home, main_box: MainBox) -> None:
        self._services, self._home = services, home
        self._lines = ordering.Lines(services.background)
        screens = Screens(services)
        private = PrivateCommands(services, screens)
        self._messages = Messages(services, main_box, private)
        self._buttons = Buttons(services, home, screens)
        self._slash_commands = SlashCommands(services, home, private)

    def __call__(self, event_id: int, event: events.Event, runner: TaskRunner | None) -> asyncio.Task[None]:
        order = ordering.order_of(event, runner.task if runner else None, self._services.identity.bot_user)
        return self._lines.run(order, lambda: self._handle(event_id, event, runner))

    async def _handle(self, event_id: int, event: events.Event, runner: TaskRunner | None) -> None:
        try:
            await until_slack_answers(until_the_store_answers, self._take, event_id, event, runner)
        except AuditedRefusal as audited:
            self._services.commits.add(events.as_row(event)[1], event=event_id, entries=[audited.entry])
            self._tell(event, audited.refusal)
        except Refusal as refusal:
            await self._refuse(event_id, event, runner, refusal)
        except Refused as error:
            log.warning("Slack refused a look-up", code=error.code)
            await self._refuse(event_id, event, runner, Refusal(Reason.LOOKUP_FAILED))
        except Exception:
            log.exception("an event could not be handled", kind=event.kind)
            await self._refuse(event_id, event, runner, Refusal(Reason.WENT_WRONG))

    async def _take(self, event_id: int, event: events.Event, runner: TaskRunner | None) -> None:
        if isinstance(event, events.TaskEvent):
            await self._for_a_task(event_id, event, runner)
        else:
            await self._without_a_task(event)
            self._services.messenger.finish(event.identity, event_id)

    async def _for_a_task(self, event_id: int, event: events.TaskEvent, runner: TaskRunner | None) -> None:
        def pass_on_hint(stored: asyncio.Future[Change]) -> None:
            if hint := stored.result().hint:
                self._tell(event, hint)

        inputs = await self._inputs(event, runner) if runner else ()
        if not runner or runner.closed:
            raise Refusal(Reason.SET_ASIDE)
        stored = runner.commit(*inputs, event=event_id)
        stored.add_done_callback(pass_on_hint)
        if isinstance(event, events.ButtonTapped):
            self._buttons.taken(event, runner, stored)

    async def _inputs(self, event: events.TaskEvent, runner: TaskRunner) -> Sequence[Input]:
        match event:
            case events.MessagePosted():
                return await self._messages.posted(event, runner)
            case events.MessageEdited():
                return self._messages.edited(event)
            case events.MessageDeleted():
                return self._messages.deleted(event, runner)
            case events.ButtonTapped():
                return await self._buttons.tapped(event, runner)

    async def _without_a_task(self, event: events.SlashCommand | events.HomeOpened | events.DirectNote) -> None:
        match event:
            case events.SlashCommand():
                await self._slash_commands.run(event)
            case events.HomeOpened():
                self._home.opened(event.user)
            case events.DirectNote():
                with suppress(NotPosted):  # The outbox has logged why.
                    note = Wanted("note", notices.paragraphs(event.markup), to=event.to)
                    await self._services.messenger.post_once(event.identity, None, note)

    async def _refuse(self, event_id: int, event: events.Event, runner: TaskRunner | None, refusal: Refusal) -> None:
        entries = []
        if isinstance(event, events.ButtonTapped) and runner and refusal.reason not in _SLIPS:
            entries.append(await until_the_store_answers(self._refused_tap, event, runner, refusal))
        self._services.commits.add(events.as_row(event)[1], event=event_id, entries=entries)
        self._tell(event, refusal)

    async def _refused_tap(self, tap: events.ButtonTapped, runner: TaskRunner, refusal: Refusal) -> Entry:
        card = runner.task.card(tap.card) if tap.card else None
        fact = AuditFact("refused", card, tap.user, tap.action, tap.surface, refusal.reason)
        entry = audit_entry.entry(self._services.identity.team, runner.task, fact, clock.now())
        if not card and (earlier := await self._buttons.history_of(tap)):  # The card has left the task.
            return replace(entry, card=earlier[0].card, action=earlier[0].action, shown=earlier[0].shown)
        return entry

    def _tell(self, event: events.Event, refusal: Refusal) -> None:
        """In private, where they acted."""
        services, messenger = self._services, self._services.messenger
        words = refusals.words(refusal, services.policy.approvers)
        match event:
            case events.ButtonTapped(modal=str(modal)):
                services.background.spawn(fill_modal(services.slack, modal, approval.modal(blocks.section(words))))
            case events.ButtonTapped(channel=None):  # The Home tab has no private notes.
                services.background.spawn(messenger.send_direct(event.identity, event.user, words))
            case events.ButtonTapped(channel=channel) if channel:
                messenger.whisper(event.user, words, channel, event.thread_ts)
            case events.MessagePosted(post=post) | events.MessageEdited(post=post) if post.user:
                # Slack shows a private note inside a thread only if the thread already has replies.
                messenger.whisper(post.user, words, event.channel, None if post.ts == event.root else event.root)
            case events.SlashCommand():
                messenger.respond(event, words, [blocks.section(words)])
