"""Taps. Rights are looked up at the tap, for the person whom Slack signed for."""

import asyncio
from collections.abc import Sequence

from bot.core.card import Card, Terms
from bot.core.change import Change, Input
from bot.core.ids import UserId
from bot.core.post import Post
from bot.core.refusal import Reason, Refusal
from bot.core.requests import Request
from bot.core.rights import Actor
from bot.core.rules import asking, deciding, reasons
from bot.core.rules.stopping import Stop, StopAndSend
from bot.core.task import Task
from bot.handlers import answers
from bot.handlers.modals import fill_modal
from bot.handlers.screen import Screens
from bot.runtime.home import Home
from bot.runtime.runner import TaskRunner
from bot.runtime.services import Services
from bot.slack import buttons
from bot.slack.events import ButtonTapped
from bot.store.audit import Entry
from bot.views import approval, rejection


class Buttons:
    def __init__(self, services: Services, home: Home, screens: Screens) -> None:
        self._services, self._authority, self._home = services, services.authority, home
        self._screens = screens

    async def tapped(self, tap: ButtonTapped, runner: TaskRunner) -> Sequence[Input]:
        task, button = runner.task, tap.button
        if tap.surface == "home":
            self._home.tapped(tap.user)
        if isinstance(button, buttons.CardButton) and (tap.genuine or await self.history_of(tap)):
            # A slow phone may show a button that its message has since lost, and its owner should hear who was first.
            await self._check_still_open(tap, task)
        if not (button and tap.genuine):
            raise Refusal(Reason.ALTERED_BUTTON)
        match button:
            case buttons.Stop():
                actor = await self._authority.stopper(tap.user, task, in_the_thread=tap.surface == "thread")
                if button.action == "stop_and_send":
                    return [StopAndSend(actor, button.round)]
                return [Stop(actor, tap.ts, tap.surface, button.round)]
            case buttons.Screen():
                return await self._screens.tapped(tap, button, task)
            case buttons.Rejection():
                return [await self._on_rejection(tap, button, task)]
            case buttons.Continue():
                return [asking.Continue(await self._authority.requester(tap.user, task.channel), button.turn, tap.ts)]
            case buttons.Held():
                held = asking.SendHeld if button.action == "release" else asking.CancelHeld
                return [held(await self._actor(tap, task), button.hold)]
        card, _ = deciding.open_card(runner.task, button.card)
        if terms := self._services.policy.terms_of(task, card):
            return [await self._on_approval(tap, button, card, terms)]
        return [await self._on_question(tap, button, card, task)]

    def taken(self, tap: ButtonTapped, runner: TaskRunner, stored: asyncio.Future[Change]) -> None:
        """What follows a tap that the core has accepted."""

        async def show_full_request(modal: str) -> None:
            [viewed] = (await asyncio.shield(stored)).audit  # Nothing unmasked is shown before that is on record.
            assert viewed.card
            await fill_modal(self._services.slack, modal, approval.full_request(viewed.card))

        if tap.modal:
            self._services.background.spawn(show_full_request(tap.modal))
        elif tap.channel and tap.message_ts and tap.response_url:
            runner.presenter.outbox.tapped(tap.channel, tap.message_ts, tap.response_url)

    async def history_of(self, tap: ButtonTapped) -> list[Entry]:
        entries = await self._services.audit.of_card(tap.card) if tap.card else []
        return [entry for entry in entries if entry.task == tap.task]

    async def _check_still_open(self, tap: ButtonTapped, task: Task) -> None:
        assert tap.card
        if not task.card(tap.card):  # It has left the task, so only the audit trail knows what became of it.
            for entry in reversed(await self.history_of(tap)):
                if entry.event in ("delivered", "unconfirmed"):
                    raise Refusal(Reason.TOO_LATE, [entry.person], verdict=entry.choice)
                if (entry.event, entry.detail) == ("closed", "changed"):
                    raise Refusal(Reason.CHANGED)
        deciding.open_card(task, tap.card)

    async def _on_approval(self, tap: ButtonTapped, button: buttons.CardButton, card: Card, terms: Terms) -> Input:
        where = deciding.Tap(card.id, tap.at, tap.surface)
        if tap.surface == "home" and button.action == "once" and self._home.just_moved(tap.user, card.id):
            raise Refusal(Reason.JUST_MOVED)
        match button:
            case buttons.FullRequest():
                is_listed = await self._is_listed(tap.user, terms)
                if is_listed and not tap.modal:
                    raise Refusal(Reason.NO_MODAL)
                return deciding.ViewFullRequest(where, tap.user, terms, is_listed)
            case buttons.Choice():
                people = (tap.user, *card.endorsed_by)
                is_listed, *still_listed = await asyncio.gather(*(self._is_listed(user, terms) for user in people))
                lapsed = frozenset(
                    user for user, listed in zip(card.endorsed_by, still_listed, strict=True) if not listed
                )
                return deciding.DecideApproval(where, tap.user, button.action, terms, is_listed, lapsed)
        raise Refusal(Reason.NOT_OFFERED)

    async def _on_question(self, tap: ButtonTapped, button: buttons.CardButton, card: Card, task: Task) -> Input:
        where, actor = deciding.Tap(card.id, tap.at, tap.surface), await self._actor(tap, task)
        match button:
            case buttons.Choice(action="dismiss"):
                return deciding.DismissQuestion(where, actor)
            case buttons.Submit():
                return deciding.AnswerQuestion(where, actor, answers.from_inputs(card, button, tap.inputs))
            case buttons.UseMessage():
                message = next((request for request in task.waiting if request.post.ts == button.ts), None)
                if not message:
                    raise Refusal(Reason.OLD_BUTTON)
                answer = await answers.from_message(card, message.post, self._services.directory)
                return deciding.AnswerQuestion(where, actor, {0: answer}, message)
        raise Refusal(Reason.NOT_OFFERED)

    async def _on_rejection(self, tap: ButtonTapped, button: buttons.Rejection, task: Task) -> Input:
        if button.action == "send_reason":
            card, state = reasons.offering(task, button.card, "send_reason")
            request = Request(Post(tap.ts, tap.user, rejection.as_request(card, state)), tap.at)
            return reasons.SendReason(await self._authority.requester(tap.user, task.channel), card.id, request)
        card, _ = reasons.awaiting_reason(task, button.card, tap.user)
        terms = self._services.policy.terms_of(task, card)
        if button.action == "add_reason" or not terms:  # Such a tap is stored only if it opened no form.
            raise Refusal(Reason.NO_MODAL)
        is_listed = await self._is_listed(tap.user, terms)
        where = deciding.Tap(card.id, tap.at, tap.surface)
        return reasons.AddReason(where, tap.user, " ".join(tap.inputs[rejection.FIELD]), is_listed)

    async def _is_listed(self, user: UserId, terms: Terms) -> bool:
        return await self._authority.is_among(user, terms.approvers, urgent=True)

    async def _actor(self, tap: ButtonTapped, task: Task) -> Actor:
        return await self._authority.actor(tap.user, task, in_the_thread=tap.surface == "thread")
