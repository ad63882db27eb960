"""Reminds people of open cards, in one message each. A reminder never decides or expires anything."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Mapping

from bot import clock, metrics
from bot.state import Card
from bot.tasks import approving
from bot.tasks.services import Services
from bot.tasks.thread import Thread
from bot.views import overview

EARLY = 0.25
"""A card joins a round of reminders if no more than this share of its wait is left."""


async def keep_reminding(services: Services, threads: Mapping[str, Thread], carrier: Callable[[], Thread]) -> None:
    intervals = services.settings.remind_after

    def waited(card: Card) -> float:
        """As a share of the wait. The last interval repeats: an open card blocks its task for ever."""
        return (clock.now() - (card.reminded_at or card.opened_at)) / intervals[min(card.reminders, len(intervals) - 1)]

    while True:
        await asyncio.sleep(min(10, intervals[0] / 10))
        cards = [(thread, card) for thread in threads.values() for card in thread.task.undecided_cards]
        if any(waited(card) >= 1 for _, card in cards):
            await _remind(services, [(thread, card) for thread, card in cards if waited(card) >= 1 - EARLY], carrier)


def measure_cards(threads: Mapping[str, Thread]) -> None:
    def ages() -> list[float]:
        return [clock.now() - card.opened_at for thread in list(threads.values()) for card in thread.task.open_cards]

    metrics.open_cards.set_function(lambda: len(ages()))
    metrics.oldest_card_age.set_function(lambda: max(ages(), default=0))


async def _remind(services: Services, due: list[tuple[Thread, Card]], carrier: Callable[[], Thread]) -> None:
    items = [overview.Awaited(thread.task, card, services.authority.terms(thread.task, card)) for thread, card in due]
    audiences = [
        (await services.authority.who_may_approve(item.task, item.terms))[0] if item.terms else item.task.askers
        for item in items
    ]
    # Nothing is awaited from here on, so the cards' counts and the messages are stored together.
    digests = defaultdict(list)
    for (thread, card), item, people in zip(due, items, audiences, strict=True):
        if card.closure or card.decision:
            continue
        first_told = approving.lacking_a_copy(thread, card, people) if item.terms else []
        card.copies += first_told
        card.reminders, card.reminded_at = card.reminders + 1, clock.now()
        thread.changed()
        for person in people:
            if person not in (*first_told, *card.endorsed_by):
                digests[person].append(item)
    for person, awaited in digests.items():
        carrier().say(overview.reminder(services.identity, awaited, clock.now()), to=person)
