"""Slack allows 3 s to open a modal. So the replica that gets the tap opens an empty one, and the leader fills it."""

import asyncio
from contextlib import suppress

import structlog

from bot.policy import Policy
from bot.runtime.authority import Authority
from bot.slack import blocks
from bot.slack.api import Slack, SlackError
from bot.slack.budget import Priority
from bot.slack.events import ButtonTapped
from bot.store import task_json
from bot.store.database import StoreError
from bot.store.records import Records
from bot.views import approval, notes

RIGHTS_WITHIN_S, OPENS_WITHIN_S = 0.8, 1.5

log = structlog.get_logger()


class Modals:
    def __init__(self, slack: Slack, policy: Policy, authority: Authority, records: Records) -> None:
        self._slack, self._policy, self._authority, self._records = slack, policy, authority, records

    async def open_for_full_request(self, tap: ButtonTapped, trigger_id: str) -> ButtonTapped:
        """The tap, with the modal that was opened for it, if one was."""
        if await self._will_be_refused(tap):
            return tap
        with suppress(SlackError, TimeoutError):
            async with asyncio.timeout(OPENS_WITHIN_S):
                empty = approval.modal(blocks.section(notes.OPENING_MODAL))
                opened = await self._slack.call_once(
                    self._slack.client.views_open, Priority.URGENT, trigger_id=trigger_id, view=empty
                )
                return tap.model_copy(update={"modal": opened["view"]["id"]})
        return tap

    async def _will_be_refused(self, tap: ButtonTapped) -> bool:
        """Only spares someone an empty modal. The leader decides who sees the request."""
        with suppress(SlackError, StoreError, TimeoutError, ValueError):
            async with asyncio.timeout(RIGHTS_WITHIN_S):
                task = task_json.load(await self._records.state(tap.task) or "")
                card = next((card for card in task.undecided_cards if card.id == tap.card), None)
                terms = self._policy.terms_of(task, card) if card else None
                return not (terms and await self._authority.is_among(tap.user, terms.approvers))
        return False


async def fill_modal(slack: Slack, modal: str, view: blocks.Block) -> None:
    try:
        await slack.call(slack.client.views_update, Priority.URGENT, view_id=modal, view=view)
    except SlackError as error:
        log.warning("a modal could not be filled; it may have been closed", code=error.code)
