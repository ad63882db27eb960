"""Who may do what. A look-up that fails raises `SlackError`, and the caller then refuses."""

import asyncio
from collections.abc import Sequence

from bot import ids
from bot.policy import Policy, Terms
from bot.problems import SetupError
from bot.settings import Settings
from bot.slack.api import SlackError, Uncertain
from bot.slack.directory import Directory
from bot.state import Card, Task
from bot.tasks.limits import COPIES_PER_CARD


class Authority:
    def __init__(self, settings: Settings, policy: Policy, directory: Directory) -> None:
        self._settings = settings
        self._policy = policy
        self._directory = directory

    def serves(self, channel: str) -> bool:
        return not self._settings.allowed_channels or ids.lists_channel(self._settings.allowed_channels, channel)

    def terms(self, task: Task, card: Card) -> Terms | None:
        return self._policy.terms(card.ask.approval.action, task.channel) if card.ask.approval else None

    async def may_ask(self, user: str) -> bool:
        allowed = self._settings.allowed_users or (ids.EVERY_MEMBER,)
        if user in (*allowed, *self._policy.approvers):
            return True
        if not (await self._directory.person(user)).full_member:
            return False
        return ids.EVERY_MEMBER in allowed or await self._in_a_group(user, (*allowed, *self._policy.approvers))

    async def may_steer(self, user: str, task: Task) -> bool:
        """Stop, answer a question, or change the task."""
        return user in task.askers or await self.is_among(user, self._policy.approvers)

    async def is_among(self, user: str, named: Sequence[str]) -> bool:
        """A guest or an outsider counts only if named by id, never through a group."""
        return user in named or (
            await self._in_a_group(user, named) and (await self._directory.decider(user)).full_member
        )

    async def who_may_approve(self, task: Task, terms: Terms) -> tuple[list[str], bool]:
        """Those who could be found, and whether Slack answered every look-up. The tap is checked anyway."""
        named = [user for user in terms.approvers if not ids.is_group(user)]
        groups = await self._groups(terms.approvers)
        members = {user for group in groups if isinstance(group, frozenset) for user in group} - set(named)
        candidates = sorted(members, key=lambda user: (user not in task.askers, user))[:COPIES_PER_CARD]
        people = await asyncio.gather(*map(self._directory.person, candidates), return_exceptions=True)
        named += [
            user for user, person in zip(candidates, people, strict=True) if getattr(person, "full_member", False)
        ]
        found = [user for user in named if user not in task.barred_from_approving(terms)][:COPIES_PER_CARD]
        return found, not any(isinstance(answer, Uncertain) for answer in (*groups, *people))

    async def check_rules(self) -> None:
        """Refuse a rule whose approvers Slack does not know. One that Slack cannot be asked about passes."""

        async def most_people(approver: str) -> int:
            try:
                if ids.is_group(approver):
                    return len(await self._directory.group(approver))
                return (await self._directory.person(approver)).active
            except SlackError as error:
                return 0 if error.code == "no_such_subteam" else COPIES_PER_CARD

        for number, rule in enumerate(self._policy.rules, 1):
            counts = await asyncio.gather(*map(most_people, rule.approvers))
            if rule.approvers and sum(counts) < rule.approvals:
                unknown = [approver for approver, count in zip(rule.approvers, counts, strict=True) if not count]
                why = f"Slack knows no active person for {', '.join(unknown)}" if unknown else "its group is too small"
                raise SetupError(f"{self._settings.policy_file}: nobody could satisfy rule {number}, because {why}.")

    async def _groups(self, named: Sequence[str]) -> list[frozenset[str] | BaseException]:
        return await asyncio.gather(*map(self._directory.group, filter(ids.is_group, named)), return_exceptions=True)

    async def _in_a_group(self, user: str, named: Sequence[str]) -> bool:
        groups = await self._groups(named)
        if any(isinstance(members, frozenset) and user in members for members in groups):
            return True
        for failure in groups:
            if isinstance(failure, BaseException):
                raise failure
        return False
