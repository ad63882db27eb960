"""`screen` and Show screen. Nobody knows beforehand what a screen shows, so a picture goes only to whoever asked."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from bot import clock
from bot.assistant.devices import Device, Picture, is_id
from bot.core import phones
from bot.core.card import Card
from bot.core.change import AuditEvent, AuditFact, Input
from bot.core.ids import UserId
from bot.core.refusal import Reason, Refusal
from bot.core.rules.sessions import PhoneShown
from bot.core.task import Task
from bot.handlers import limits
from bot.handlers.caller import AuditedRefusal, Caller
from bot.handlers.choosing_a_phone import Meant, choose
from bot.handlers.devices import refusing_failures
from bot.runtime.direct_file import DirectFile
from bot.runtime.messenger import NotPosted
from bot.runtime.services import Services
from bot.slack import buttons
from bot.slack.events import ButtonTapped
from bot.slack.outbox.wanted import Wanted
from bot.store.audit import Entry
from bot.views import audit_entry
from bot.views import phones as views

WANTED_FOR_S = 120
"""After that the screen shows something else than what the person asked to see."""


@dataclass
class _Look:
    caller: Caller
    task: Task
    meant: Meant
    card: Card | None = None
    device: Device | None = None
    """Once it is known."""


class Screens:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._admission = limits.Admission()

    async def typed(self, caller: Caller, task: Task, name: str | None) -> Sequence[Input]:
        return await self._show(_Look(caller, task, Meant("typed", (name,)) if name else _unnamed(task)))

    async def tapped(self, tap: ButtonTapped, button: buttons.Screen, task: Task) -> Sequence[Input]:
        card = task.card(button.card)
        if button.action == "screen_picked":
            if not (picked := tap.inputs.get(views.FIELD)):
                raise Refusal(Reason.PICK_A_PHONE)
            meant = Meant("picked", (picked[0],))
        elif button.card and (not card or card.closed):  # Its parameters are gone, and with them its phone.
            raise Refusal(Reason.TOO_LATE)
        elif card and (named := phones.named_by(card.ask)):
            meant = Meant("card", named)
        else:
            meant = _unnamed(task)
        return await self._show(_Look(Caller(tap), task, meant, card))

    async def _show(self, look: _Look) -> Sequence[Input]:
        caller = look.caller
        file = DirectFile(self._services, caller.event.identity, caller.user)
        try:
            await self._check_right(caller.user, look.task)
            if await file.resume():
                return []
            if clock.now() - caller.at > WANTED_FOR_S:
                raise Refusal(Reason.PICTURE_MISSED)
            self._admission.check_picture_rate(caller.user, caller.at)
            with refusing_failures():
                taken = await self._take(look)
            if isinstance(taken, views.Choice):
                await self._offer(look, taken)
                return []
            (device, picture), at = taken, clock.now()
            link = self._services.identity.link(look.task.channel, look.task.root) if look.task.exists else None
            caption = views.caption(device, at, look.meant.basis, link)
            await file.send(views.file_name(device, at, picture), picture.content, caption, self._entry("screen", look))
        except Refusal as refusal:
            raise AuditedRefusal(refusal, self._entry("refused", look, refusal.reason)) from None
        caller.point_to_direct_messages(self._services.messenger, views.sent(device))
        return [PhoneShown(device.id)]

    async def _check_right(self, user: UserId, task: Task) -> None:
        authority, policy = self._services.authority, self._services.policy
        if await authority.is_among(user, policy.approvers_of_open_cards(task), urgent=True):
            return
        await authority.requester(user, task.channel)
        if not (await authority.is_among(user, policy.approvers) or await self._is_full_member(user)):
            raise Refusal(Reason.MAY_NOT_SEE_SCREENS)

    async def _is_full_member(self, user: UserId) -> bool:
        return (await self._services.directory.person(user)).full_member

    async def _take(self, look: _Look) -> tuple[Device, Picture] | views.Choice:
        devices, references = self._services.assistant.devices, look.meant.references
        # A phone that is known by its id is captured while its name and state are looked up.
        known = len(references) == 1 and is_id(references[0])
        early = asyncio.create_task(devices.capture(references[0])) if known else None
        try:
            chosen = await choose(look.meant, devices)
            if isinstance(chosen, views.Choice):
                return chosen
            look.device = chosen
            return chosen, await (early if early and chosen.id == references[0] else devices.capture(chosen.id))
        finally:
            if early:
                early.cancel()
                await asyncio.gather(early, return_exceptions=True)

    async def _offer(self, look: _Look, choice: views.Choice) -> None:
        """By direct message, where the picture will follow."""
        services, caller, key = self._services, look.caller, f"{look.caller.event.identity}:picker"
        picker = views.picker(choice, look.task.key, look.card)
        with suppress(NotPosted):  # The outbox has logged why.
            await services.messenger.post_once(key, None, Wanted("picker", picker, to=caller.user))
            caller.point_to_direct_messages(services.messenger, views.PICK_THERE)
        services.commits.store_document(key, None)

    def _entry(self, event: AuditEvent, look: _Look, why: str = "") -> Entry:
        phone = f"{look.device.name} ({look.device.id})" if look.device else ", ".join(look.meant.references)
        detail = ": ".join(filter(None, [why, phone[: 2 * phones.REFERENCE_CHARS]]))
        fact = AuditFact(event, look.card, look.caller.user, "screen", look.caller.place, detail)
        return audit_entry.entry(self._services.identity.team, look.task, fact, clock.now())


def _unnamed(task: Task) -> Meant:
    return Meant("last", (task.phone,)) if task.phone else Meant("only")
