"""When people are reminded of open cards. A reminder never decides or expires anything."""

import asyncio
import json
from collections import defaultdict
from collections.abc import Mapping, Sequence

import structlog

from bot import clock
from bot.core.card import Card
from bot.core.ids import CardId, TaskKey, UserId
from bot.core.rules.notifying import ApproversChanged, Reminded
from bot.core.task import Task
from bot.runtime.awaited import awaiting, named_for
from bot.runtime.copies import MOST_COPIES
from bot.runtime.personal import PersonalMessages
from bot.runtime.runner import TaskRunner
from bot.runtime.services import Services
from bot.slack.api import SlackError
from bot.views.thread import FEW_COPIES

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

    def _waited(self, card: Card) -> float:
        """As a share of the wait. The last interval repeats: an open card blocks its task for ever."""
        intervals, since = self._services.settings.remind_after, card.audience.reminded_at or card.opened_at
        return (clock.now() - since) / intervals[min(card.audience.reminders, len(intervals) - 1)]

    async def _remind_if_due(self) -> None:
        if not any(self._waited(card) >= 1 for _, card in self._cards()):
            return
        due = [(runner, card) for runner, card in self._cards() if self._waited(card) >= 1 - EARLY]
        await self._remind(due)
        for runner, card in due:
            runner.commit(Reminded(card.id))

    async def _remind(self, cards: Sequence[tuple[TaskRunner, Card]], newcomers: set[UserId] | None = None) -> None:
        """The first few on each list get the cards themselves, and are looked up. The others are pointed to Home."""
        services = self._services
        about: defaultdict[tuple[str, ...], list[tuple[Task, Card]]] = defaultdict(list)
        for runner, card in cards:
            about[named_for(runner.task, card, services.policy)].append((runner.task, card))
        in_full: defaultdict[UserId, set[CardId]] = defaultdict(set)
        in_brief: defaultdict[UserId, list[tuple[str, ...]]] = defaultdict(list)
        for named, its_cards in about.items():
            listed = set(await services.authority.listed(named))
            left_out = [(card.id, self._left_out(task, card, newcomers is not None)) for task, card in its_cards]
            people = listed if newcomers is None else listed & newcomers
            people -= set.intersection(*(each for _, each in left_out))
            in_order = sorted(people, key=lambda person: (person not in named, person))
            for person in in_order[:MOST_COPIES]:
                in_full[person] |= {card_id for card_id, each in left_out if person not in each}
            for person in in_order[MOST_COPIES:]:
                in_brief[person].append(named)
        for person, card_ids in in_full.items():
            tasks = [runner.task for runner in self._runners.values()]
            theirs = await awaiting(person, tasks, services.policy, services.authority)
            if any(item.card.id in card_ids for item in theirs):
                await self._personal.remind(person, theirs, crowd=len(in_full) > FEW_COPIES)
                in_brief.pop(person, None)
        for person, lists in in_brief.items():
            await self._personal.point_to_home(person, lists)

    def _left_out(self, task: Task, card: Card, only_newcomers: bool) -> set[UserId]:
        terms = self._services.policy.terms_of(task, card)
        barred = task.barred_from_approving(terms) if terms else ()
        return {*card.endorsed_by, *barred, *(card.audience.copies if only_newcomers else ())}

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
        if before and added:
            await self._remind(approvals, newcomers=added)
        for runner, card in approvals:
            if card.audience.too_few and (terms := self._services.policy.terms_of(runner.task, card)):
                enough = await self._services.authority.enough_may_approve(runner.task, terms)
                runner.commit(ApproversChanged(card.id, too_few=not enough))
        self._approvers = now
        self._services.commits.store_document(_APPROVERS, json.dumps(now))

    async def _read_approvers(self) -> dict[str, list[UserId]]:
        policy = self._services.policy
        lists = {"": policy.approvers} | {
            " ".join([rule.action, *rule.channels]): rule.approvers for rule in policy.rules
        }
        found = {}
        for name, listed in lists.items():
            found[name] = sorted(await self._services.authority.listed(listed))
        return found
