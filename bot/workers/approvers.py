"""Finds who gets a copy of an approval. If an asker can decide it alone, the others wait for the first reminder."""

from bot import clock
from bot.core.ids import CardId
from bot.core.rules.notifying import ApproversFound
from bot.runtime.runner import TaskRunner
from bot.runtime.services import Services


async def find_approvers(runner: TaskRunner, services: Services, card_id: CardId) -> None:
    authority, pauses = services.authority, clock.backoff(2, 60)
    while (card := runner.task.card(card_id)) and card.awaited and not card.audience.complete:
        task, terms = runner.task, services.policy.terms_of(runner.task, card)
        assert terms
        people, complete = await authority.who_gets_a_copy(task, terms, card.requesters if terms.approvals == 1 else ())
        if not people:
            people, complete = await authority.who_gets_a_copy(task, terms)
        await runner.commit(ApproversFound(card_id, people, complete, too_few=len(people) < terms.approvals))
        if not complete:
            await runner.until(lambda task: card_id not in [card.id for card in task.open_cards], next(pauses))
