"""Slack allows 3 s to open a modal. So the replica that gets the tap opens it, and the leader fills it or reads it."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

import structlog

from bot.core.ids import CardId
from bot.core.refusal import Reason, Refusal
from bot.core.rules import deciding, reasons
from bot.core.task import Task
from bot.policy import Policy
from bot.runtime.authority import Authority
from bot.slack import blocks, payloads
from bot.slack.api import Slack, SlackError
from bot.slack.budget import Priority
from bot.slack.events import ButtonTapped
from bot.store import task_json
from bot.store.errors import StoreError
from bot.store.records import Records
from bot.views import approval, notes, rejection

CHECK_WITHIN_S, OPENS_WITHIN_S = 0.8, 1.5

log = structlog.get_logger()


class Modals:
    def __init__(self, slack: Slack, policy: Policy, authority: Authority, records: Records) -> None:
        self._slack, self._policy, self._authority, self._records = slack, policy, authority, records

    async def open_for_full_request(self, tap: ButtonTapped, trigger_id: str) -> ButtonTapped:
        """The tap, with the empty modal that was opened for it, if one was."""

        async def check(task: Task, card_id: CardId) -> None:
            terms = self._policy.terms_of(task, deciding.open_card(task, card_id)[0])
            if not (terms and await self._authority.is_among(tap.user, terms.approvers, urgent=True)):
                raise Refusal(Reason.MAY_NOT_VIEW)

        empty = approval.modal(blocks.section(notes.OPENING_MODAL))
        return tap.model_copy(update={"modal": await self._open(tap, trigger_id, check, empty)})

    async def open_reason_form(self, tap: ButtonTapped, trigger_id: str) -> bool:
        async def check(task: Task, card_id: CardId) -> None:
            reasons.awaiting_reason(task, card_id, tap.user)

        return bool(await self._open(tap, trigger_id, check, rejection.form(payloads.modal_origin(tap))))

    async def _open(
        self, tap: ButtonTapped, trigger_id: str, check: Callable[[Task, CardId], Awaitable[None]], view: blocks.Block
    ) -> str | None:
        """The check only spares someone a useless modal, so one that takes too long passes. The leader has the say."""
        if not (tap.card and tap.genuine):
            return None
        try:
            with suppress(SlackError, StoreError, TimeoutError, ValueError):
                async with asyncio.timeout(CHECK_WITHIN_S):
                    record = await self._records.get(tap.task)
                    await check(task_json.load(record.state if record else ""), tap.card)
            async with asyncio.timeout(OPENS_WITHIN_S):
                method = self._slack.client.views_open
                opened = await self._slack.call_once(method, Priority.URGENT, trigger_id=trigger_id, view=view)
        except (Refusal, SlackError, TimeoutError):
            return None
        return str(opened["view"]["id"])


async def fill_modal(slack: Slack, modal: str, view: blocks.Block) -> None:
    try:
        await slack.call(slack.client.views_update, Priority.URGENT, view_id=modal, view=view)
    except SlackError as error:
        log.warning("a modal could not be filled; it may have been closed", code=error.code)
