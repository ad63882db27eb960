"""Asks Slack what the core needs to know about a person. A look-up that fails raises `SlackError`."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from bot import ids
from bot.core import rights
from bot.core.card import Terms
from bot.core.evidence import Evidence
from bot.core.ids import ChannelId, UserId, is_direct_message, is_group, unique
from bot.core.post import Post
from bot.core.refusal import Reason, Refusal
from bot.core.rights import Actor
from bot.core.task import Task
from bot.policy import Policy
from bot.runtime.copies import CopyAllowance
from bot.settings import Settings
from bot.slack.api import RateLimited, Refused, Uncertain
from bot.slack.directory import Directory
from bot.slack.payloads import SLACKBOT


class Authority:
    def __init__(self, settings: Settings, policy: Policy, directory: Directory) -> None:
        self._settings = settings
        self._policy = policy
        self._directory = directory
        self._copies = CopyAllowance()

    def asking_once(self) -> "Authority":
        """For showing one person's Home for a few minutes. Never for a tap, which needs their rights at that moment."""
        return Authority(self._settings, self._policy, self._directory.asking_once())

    def serves(self, channel: ChannelId) -> bool:
        return not self._settings.allowed_channels or ids.lists_channel(self._settings.allowed_channels, channel)

    async def may_ask(self, user: UserId) -> bool:
        allowed = (*(self._settings.allowed_users or (ids.EVERY_MEMBER,)), *self._policy.approvers)
        if user in allowed:
            return True
        person = await self._directory.person(user)
        if person.full_member and ids.EVERY_MEMBER in allowed:
            return True
        return person.colleague and await self._in_a_group(user, allowed)

    async def actor(self, user: UserId, task: Task, *, in_the_thread: bool) -> Actor:
        """Asks only as much as it takes to know whether they may steer the task."""
        if user in self._policy.approvers:
            return Actor(user, may_ask=True, is_approver=True)
        actor = Actor(user, await self.may_ask(user) and (in_the_thread or await self.sees(user, task) == "yes"))
        if rights.may_steer(task, actor):
            return actor
        return Actor(user, actor.may_ask, await self.is_among(user, self._policy.approvers))

    async def stopper(self, user: UserId, task: Task, *, in_the_thread: bool) -> Actor:
        """Like `actor`, but asks nothing about someone who may stop the task in any case."""
        if rights.may_stop(task, Actor(user)):
            return Actor(user)
        actor = await self.actor(user, task, in_the_thread=in_the_thread)
        if rights.may_stop(task, actor):
            return actor
        listed = self._policy.approvers_of_open_cards(task)
        return replace(actor, may_decide=await self.is_among(user, listed, urgent=True))

    async def requester(self, user: UserId, channel: ChannelId) -> Actor:
        """Raises `Refusal` unless they may make a request there, so that nothing more is done for one who may not."""
        if not self.serves(channel):
            raise Refusal(Reason.NOT_HERE)
        rights.check_may_ask(actor := Actor(user, await self.may_ask(user)))
        return actor

    async def is_from_an_app(self, post: Post) -> bool:
        """A person who posts through an integration is marked like an app, so only the account tells them apart."""
        if not post.app or post.user in ("", SLACKBOT):
            return bool(post.app)
        return not (await self._directory.person(post.user)).active

    async def sees(self, user: UserId, task: Task) -> Evidence:
        """Whether they are in the task's conversation. Unknown if the app lacks the scopes to ask."""
        if is_direct_message(task.channel):
            return "yes" if user == task.participants.starter else "no"
        conversations = await self._directory.conversations(user)
        return "unknown" if conversations is None else "yes" if task.channel in conversations else "no"

    async def is_asked(self, user: UserId, task: Task) -> Evidence:
        """Whether the task's questions are for them: an asker, who still has the right and can still see them."""
        if user in task.askers:
            return await self.sees(user, task) if await self.may_ask(user) else "no"
        in_place_of_an_app = task.session.app and not task.askers and await self.is_among(user, self._policy.approvers)
        return await self.sees(user, task) if in_place_of_an_app else "no"

    async def is_operator(self, user: UserId) -> bool:
        return await self.is_among(user, self._settings.operators)

    async def is_among(self, user: UserId, named: Sequence[str], *, urgent: bool = False) -> bool:
        """A guest or an outsider counts only if named by id, never through a group. `urgent` is for a tap or a Stop."""
        if user in named:
            return True
        person = self._directory.decider if urgent else self._directory.person
        if any(self._directory.was_in(user, group) for group in named):
            person.start(user)  # Very likely needed, so it need not wait for the group's answer.
        return await self._in_a_group(user, named) and (await person(user)).colleague

    async def first_active(self, named: Sequence[str], most: int) -> list[UserId]:
        """In the order of `listed`. It looks up no more people than it takes to find them."""
        found: list[UserId] = []
        for user in await self.listed(named):
            if len(found) == most:
                break
            person = await self._directory.person(user)
            if person.active if user in named else person.colleague:
                found.append(user)
        return found

    async def listed(self, named: Sequence[str]) -> tuple[UserId, ...]:
        """Those who are named, then the groups' members. A group that Slack refuses to list counts as empty."""
        groups = await self._groups(named)
        for failure in groups:
            if isinstance(failure, BaseException) and not isinstance(failure, Refused):
                raise failure
        members = sorted(user for group in groups if isinstance(group, frozenset) for user in group)
        return unique(*(UserId(each) for each in named if not is_group(each)), *members)

    async def who_gets_a_copy(
        self, task: Task, terms: Terms, among: Sequence[UserId] | None = None
    ) -> tuple[tuple[UserId, ...], bool]:
        """As many as the allowance has room for, and whether Slack answered every look-up. Only they are looked up."""
        candidates, groups_answered = await self._candidates(task, terms)
        candidates = [user for user in candidates if among is None or user in among]
        found, people_answered = await self._first_who_count(candidates, terms, self._copies.take(len(candidates)))
        return found, groups_answered and people_answered

    async def enough_may_approve(self, task: Task, terms: Terms) -> bool:
        candidates, _ = await self._candidates(task, terms)
        found, _ = await self._first_who_count(candidates, terms, terms.approvals)
        return len(found) >= terms.approvals

    async def _candidates(self, task: Task, terms: Terms) -> tuple[list[UserId], bool]:
        """Those who are named by id come first. Also whether Slack answered for every group."""
        named = [UserId(user) for user in terms.approvers if not is_group(user)]
        groups = await self._groups(terms.approvers)
        members = sorted({user for group in groups if isinstance(group, frozenset) for user in group} - set(named))
        barred = task.barred_from_approving(terms)
        answered = not any(isinstance(group, Uncertain | RateLimited) for group in groups)
        return [user for user in [*named, *members] if user not in barred], answered

    async def _first_who_count(
        self, candidates: list[UserId], terms: Terms, wanted: int
    ) -> tuple[tuple[UserId, ...], bool]:
        """A guest or a deactivated account gives its place to the next candidate."""
        found: list[UserId] = []
        while batch := candidates[: wanted - len(found)]:
            candidates = candidates[len(batch) :]
            counts = await asyncio.gather(
                *(self._counts(user, terms.approvers) for user in batch), return_exceptions=True
            )
            found += [user for user, answer in zip(batch, counts, strict=True) if answer is True]
            if failures := [answer for answer in counts if isinstance(answer, BaseException)]:
                return tuple(found), not any(isinstance(failure, Uncertain | RateLimited) for failure in failures)
        return tuple(found), True

    async def _counts(self, user: UserId, named: Sequence[str]) -> bool:
        return user in named or (await self._directory.person(user)).colleague

    async def _groups(self, named: Sequence[str]) -> list[frozenset[UserId] | BaseException]:
        return await asyncio.gather(*map(self._directory.group, filter(is_group, named)), return_exceptions=True)

    async def _in_a_group(self, user: UserId, named: Sequence[str]) -> bool:
        groups = await self._groups(named)
        if any(isinstance(members, frozenset) and user in members for members in groups):
            return True
        for failure in groups:
            if isinstance(failure, BaseException):
                raise failure
        return False
