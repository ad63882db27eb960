"""Who may do what. A look-up that fails raises `SlackError`, and the caller then refuses."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from bot import ids
from bot.policy import Policy, Terms
from bot.settings import Settings
from bot.slack.api import SlackError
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

    async def who_may_approve(self, task: Task, terms: Terms) -> list[str]:
        """For finding people only: a group that can't be read is passed over, and the tap is checked anyway."""
        named = [user for user in terms.approvers if not ids.is_group(user)]
        members: set[str] = set()
        for group in filter(ids.is_group, terms.approvers):
            with suppress(SlackError):
                members |= await self._directory.group(group)
        candidates = sorted(members - set(named), key=lambda user: (user not in task.askers, user))[:COPIES_PER_CARD]
        found = await asyncio.gather(*map(self._directory.person, candidates), return_exceptions=True)
        named += [user for user, person in zip(candidates, found, strict=True) if getattr(person, "full_member", False)]
        return [user for user in named if terms.askers_may_approve or user not in task.askers][:COPIES_PER_CARD]

    async def _in_a_group(self, user: str, named: Sequence[str]) -> bool:
        groups = await asyncio.gather(*map(self._directory.group, filter(ids.is_group, named)), return_exceptions=True)
        if any(isinstance(members, frozenset) and user in members for members in groups):
            return True
        for failure in groups:
            if isinstance(failure, BaseException):
                raise failure
        return False
