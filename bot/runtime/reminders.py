"""When people are reminded of open cards. A reminder never decides or expires anything."""

import asyncio
import json
from collections.abc import Iterable, Mapping

import structlog

from bot import clock, metrics
from bot.core.card import Card
from bot.core.ids import CardId, TaskKey, UserId
from bot.core.rules.notifying import ApproversChanged, Reminded
from bot.runtime.awaited import awaiting
from bot.runtime.personal import PersonalMessages
from bot.runtime.runner import TaskRunner
from bot.runtime.services import Services
from bot.slack.api import SlackError
from bot.store.records import Changes

EARLY = 0.25
"""A card joins a round of reminders if no more than this share of its wait is left."""
NEW_APPROVERS_EVERY_S = 30
_APPROVERS = "approvers"

log = structlog.get_logger()


class Reminders:
    def __init__(self, services: Services, runners: Mapping[TaskKey, TaskRunner], personal: PersonalMessages) -> None:
        self._services, self._runners, self._personal = services, runners, personal
        self._approvers: dict[str, list[UserId]] | None = None
        self._approvers_read_at = float("-inf")
        metrics.open_cards.set_function(lambda: len(self._ages()))
        metrics.oldest_card_age.set_function(lambda: max(self._ages(), default=0))

    async def run(self) -> None:
        while True:
            try:
                await self._tell_new_approvers()
                await self._remind_if_due()
            except SlackError as error:
                log.warning("reminders wait for a look-up that failed", code=error.code)
            except Exception:
                log.exception("a round of reminders failed, and will be tried again")
            await asyncio.sleep(min(10, self._services.settings.remind_after[0] / 10))

    def _cards(self) -> list[tuple[TaskRunner, Card]]:
        return [(runner, card) for runner in list(self._runners.values()) for card in runner.task.undecided_cards]

    def _ages(self) -> list[float]:
        return [clock.now() - card.opened_at for _, card in self._cards()]

    def _waited(self, card: Card) -> float:
        """As a share of the wait. The last interval repeats: an open card blocks its task for ever."""
        intervals, since = self._services.settings.remind_after, card.audience.reminded_at or card.opened_at
        return (clock.now() - since) / intervals[min(card.audience.reminders, len(intervals) - 1)]

    async def _remind_if_due(self) -> None:
        if not any(self._waited(card) >= 1 for _, card in self._cards()):
            return
        due, people = [(runner, card) for runner, card in self._cards() if self._waited(card) >= 1 - EARLY], set()
        for runner, card in due:
            people |= await self._services.authority.may_be_awaited(runner.task, card)
        await self._remind(people, about={card.id for _, card in due})
        for runner, card in due:
            runner.commit(Reminded(card.id))

    async def _remind(self, people: Iterable[UserId], about: set[CardId]) -> None:
        services = self._services
        for person in sorted(people):
            tasks = [runner.task for runner in self._runners.values()]
            theirs = await awaiting(person, tasks, services.policy, services.authority)
            if any(item.card.id in about for item in theirs):
                await self._personal.remind(person, theirs)

    async def _tell_new_approvers(self) -> None:
        """The lists are stored, so that someone who was added by a restart is noticed too."""
        approvals = [(runner, card) for runner, card in self._cards() if card.ask.approval]
        if self._approvers is None:
            self._approvers = json.loads(await self._services.documents.get(_APPROVERS) or "{}")
        elif not approvals or clock.monotonic() - self._approvers_read_at < NEW_APPROVERS_EVERY_S:
            return
        self._approvers_read_at, before, now = clock.monotonic(), self._approvers, await self._read_approvers()
        if now == before:
            return
        known_before = {person for people in before.values() for person in people}
        added = {person for name in now for person in set(now[name]) - set(before.get(name, known_before))}
        for person in added if before else ():
            await self._remind([person], {card.id for _, card in approvals if person not in card.audience.copies})
        for runner, card in approvals:
            if card.audience.too_few and (terms := self._services.policy.terms_of(runner.task, card)):
                people, _ = await self._services.authority.who_may_approve(runner.task, terms)
                runner.commit(ApproversChanged(card.id, too_few=len(people) < terms.approvals))
        self._approvers = now
        self._services.commits.add(_APPROVERS, lambda: Changes(documents={_APPROVERS: json.dumps(now)}))

    async def _read_approvers(self) -> dict[str, list[UserId]]:
        policy = self._services.policy
        lists = {"": policy.approvers} | {
            " ".join([rule.action, *rule.channels]): rule.approvers for rule in policy.rules
        }
        found = {}
        for name, listed in lists.items():
            found[name] = sorted(await self._services.authority.listed(listed))
        return found
