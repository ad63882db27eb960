"""Taps on an approval, and the copies that take it to its approvers."""

import asyncio
from typing import cast

from bot import clock, ids
from bot.policy import Terms
from bot.slack.api import SlackError
from bot.slack.budget import Priority
from bot.slack.events import Tapped
from bot.state import Card, Verdict
from bot.tasks import cards
from bot.tasks.refusal import Refusal
from bot.tasks.thread import Thread
from bot.views import approval, notes


async def decide(thread: Thread, tap: Tapped) -> None:
    card = await cards.still_open(thread, tap)
    terms = await _check_may_decide(thread, tap, card)
    if tap.action not in approval.offered(card, terms):
        raise Refusal(notes.NOT_OFFERED, "the choice was not offered")
    if tap.action == "reject":
        cards.decided(thread, card, tap, "reject", [tap.user])
        return
    # An earlier approval counts only while the person who gave it still has the right.
    endorsers = [user for user in card.endorsed_by if await thread.services.authority.is_among(user, terms.approvers)]
    barred = thread.task.barred_from_approving(terms)
    endorsers = [user for user in endorsers if user not in barred]
    if tap.user in barred:
        raise Refusal(notes.own_request(terms), "askers may not approve")
    if tap.user in endorsers and len(endorsers) < terms.approvals:
        raise Refusal(notes.ALREADY_ENDORSED, "a second person is needed")
    if len(endorsers) + 1 >= terms.approvals:
        by = [user for user in endorsers if user != tap.user] + [tap.user]
        cards.decided(thread, card, tap, cast(Verdict, tap.action), by)
        return
    cards.check_undecided(card)
    card.endorsed_by = [*endorsers, tap.user]
    thread.record("endorsed", card, tap.user, tap.action, cards.place_of(tap))
    thread.changed()


async def show_in_full(thread: Thread, tap: Tapped, card: Card) -> None:
    await _check_may_decide(thread, tap, card)
    thread.record("viewed", card, tap.user, place=cards.place_of(tap))

    async def open_modal() -> None:
        slack = thread.services.slack
        try:
            await slack.call(
                slack.client.views_open, Priority.URGENT, trigger_id=tap.trigger_id, view=approval.full_request(card)
            )
        except SlackError:
            thread.whisper(tap.user, notes.NO_MODAL, tap.channel, tap.thread_ts)

    thread.ensure(f"modal:{tap.identity}", open_modal)


async def find_approvers(thread: Thread, card: Card) -> None:
    """If an asker can decide it alone, the others are left in peace until the first reminder."""
    task, terms, pauses = thread.task, thread.services.authority.terms(thread.task, card), clock.backoff(2, 60)
    assert terms
    while not card.closure:
        approvers, card.approvers_found = await thread.services.authority.who_may_approve(task, terms)
        askers = [user for user in approvers if user in task.askers]
        card.copies += lacking_a_copy(thread, card, askers if askers and terms.approvals == 1 else approvers)
        thread.changed()
        if card.approvers_found:
            if len(approvers) < terms.approvals:
                thread.say(notes.NOBODY_CAN_APPROVE)
            return
        await asyncio.sleep(next(pauses))


def lacking_a_copy(thread: Thread, card: Card, approvers: list[str]) -> list[str]:
    """In a direct message, the card in the thread already is its starter's copy."""
    has_one = [*card.copies, *([thread.task.starter] if ids.is_direct_message(thread.task.channel) else [])]
    return [user for user in approvers if user not in has_one]


async def _check_may_decide(thread: Thread, tap: Tapped, card: Card) -> Terms:
    if not (terms := thread.services.authority.terms(thread.task, card)):
        raise Refusal(notes.NOT_OFFERED, "the card is not an approval")
    if not await thread.services.authority.is_among(tap.user, terms.approvers):
        raise Refusal(notes.may_not_decide(terms), "not an approver")
    return terms
