"""Reminds people of open cards, in one message each. A reminder never decides or expires anything."""

import asyncio
from collections.abc import Mapping

import structlog

from bot import clock, metrics
from bot.core.card import Card
from bot.core.ids import CardId, TaskKey, UserId
from bot.core.rules.notifying import Reminded, lacking_a_copy
from bot.runtime.awaited import awaiting
from bot.runtime.runner import TaskRunner
from bot.runtime.services import Services
from bot.views import overview

EARLY = 0.25
"""A card joins a round of reminders if no more than this share of its wait is left."""

log = structlog.get_logger()


async def keep_reminding(services: Services, runners: Mapping[TaskKey, TaskRunner]) -> None:
    intervals = services.settings.remind_after

    def waited(card: Card) -> float:
        """As a share of the wait. The last interval repeats: an open card blocks its task for ever."""
        since = card.audience.reminded_at or card.opened_at
        return (clock.now() - since) / intervals[min(card.audience.reminders, len(intervals) - 1)]

    while True:
        await asyncio.sleep(min(10, intervals[0] / 10))
        cards = [(runner, card) for runner in runners.values() for card in runner.task.undecided_cards]
        try:
            if any(waited(card) >= 1 for _, card in cards):
                await _remind(services, [(runner, card) for runner, card in cards if waited(card) >= 1 - EARLY])
        except Exception:
            log.exception("a round of reminders failed, and will be tried again")


def measure_cards(runners: Mapping[TaskKey, TaskRunner]) -> None:
    def ages() -> list[float]:
        return [clock.now() - card.opened_at for runner in list(runners.values()) for card in runner.task.open_cards]

    metrics.open_cards.set_function(lambda: len(ages()))
    metrics.oldest_card_age.set_function(lambda: max(ages(), default=0))


async def _remind(services: Services, due: list[tuple[TaskRunner, Card]]) -> None:
    first_copies: dict[CardId, tuple[UserId, ...]] = {}
    people: set[UserId] = set()
    for runner, card in due:
        terms = services.policy.terms_of(runner.task, card)
        audience = (await services.authority.who_may_approve(runner.task, terms))[0] if terms else runner.task.askers
        first_copies[card.id] = lacking_a_copy(runner.task, card, audience) if terms else ()
        people.update(audience)
    for person in people:
        tasks = {runner.task.key: runner.task for runner, _ in due}.values()
        theirs = await awaiting(person, tasks, services.policy, services.authority)
        if items := [item for item in theirs if person not in first_copies.get(item.card.id, (person,))]:
            # The same round gives the same name, so a crash before the commits below sends nothing twice.
            about = f"reminder:{items[0].card.id}:{items[0].card.audience.reminders}"
            await services.messenger.send_direct(
                about, person, overview.reminder(services.identity, items, clock.now())
            )
    for runner, card in due:
        runner.commit(Reminded(card.id, first_copies[card.id]))
