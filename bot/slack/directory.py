"""Who people are, who is in a user group, and which conversations a person is in."""

import asyncio
import copy
import math
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

from cachetools import TTLCache

from bot import clock
from bot.core.ids import ChannelId, UserId, is_group
from bot.slack import reading
from bot.slack.api import Identity, Refused, Slack
from bot.slack.budget import Priority

RIGHTS_FRESH_S = 50
NAMES_WITHIN_S = 1
T = TypeVar("T")


@dataclass(frozen=True)
class Person:
    name: str
    full_member: bool
    colleague: bool
    """A full member of this workspace, or of another in the same Grid organisation."""
    active: bool


class _Lookups(Generic[T]):
    """Answers that expire, with one call shared by all who ask meanwhile. Failures are not kept."""

    def __init__(self, fetch: Callable[[str], Awaitable[T]], keep_s: float) -> None:
        self._fetch = fetch
        self._answers: TTLCache[str, asyncio.Future[T]] = TTLCache(10_000, keep_s, clock.monotonic)

    async def __call__(self, key: str) -> T:
        return await asyncio.shield(self.start(key))

    def start(self, key: str) -> asyncio.Future[T]:
        answer = self._answers.get(key)
        if answer is None or (answer.done() and (answer.cancelled() or answer.exception())):
            answer = self._answers[key] = asyncio.ensure_future(self._fetch(key))
            answer.add_done_callback(lambda done: done.cancelled() or done.exception())
        return answer


class Directory:
    def __init__(self, slack: Slack, identity: Identity) -> None:
        self._slack = slack
        self._identity = identity
        self.person = _Lookups(lambda user: self._person(user, Priority.PROMPT), RIGHTS_FRESH_S)
        self.decider = _Lookups(lambda user: self._person(user, Priority.URGENT), RIGHTS_FRESH_S)
        """Like `person`, but for a tap, which must not queue behind a rush of new requests."""
        self.group = _Lookups(self._group, RIGHTS_FRESH_S)
        self.conversations = _Lookups(lambda user: self._conversations(user, Priority.PROMPT), RIGHTS_FRESH_S)
        """Those that the person shares with the bot. None if the app lacks the scopes to ask."""
        self._last_members: dict[str, frozenset[UserId]] = {}
        self._direct_channels: dict[str, str] = {}
        self._open_at_once = _Lookups(lambda user: self._open(user, Priority.URGENT), RIGHTS_FRESH_S)
        self._names: TTLCache[str, str] = TTLCache(10_000, 86400, clock.monotonic)

    def asking_once(self) -> "Directory":
        """A directory that asks about each person once, from spare budget. What it knows of groups stays fresh."""
        other = copy.copy(self)
        other.person = other.decider = _Lookups(lambda user: self._person(user, Priority.VISITOR), math.inf)
        other.conversations = _Lookups(lambda user: self._conversations(user, Priority.VISITOR), math.inf)
        return other

    def was_in(self, user: UserId, group: str) -> bool:
        """When the group was last listed, however long ago. It says whom to ask about, and gives no right."""
        return user in self._last_members.get(group, ())

    async def direct_channel(self, user: str, *, spare: bool = False) -> str:
        if user not in self._direct_channels:
            self._direct_channels[user] = await (
                self._open(user, Priority.SPARE) if spare else self._open_at_once(user)
            )
        return self._direct_channels[user]

    async def names(self, ids: Iterable[str], within_s: float = NAMES_WITHIN_S) -> dict[str, str]:
        """Whatever names of people and channels can be had in time. A name is never worth holding up a task."""
        wanted = list(dict.fromkeys(ids))
        if lookups := [asyncio.ensure_future(self._learn_name(each)) for each in wanted if each not in self._names]:
            await asyncio.wait(lookups, timeout=within_s)
            for lookup in lookups:
                lookup.cancel()
            await asyncio.gather(*lookups, return_exceptions=True)
        return {each: self._names.get(each, each) for each in wanted}

    async def active_people(self, slack_id: str) -> frozenset[str]:
        """Whom a user id or a user-group id stands for. Empty if Slack knows nobody by it."""
        if not is_group(slack_id):
            return frozenset([slack_id] if (await self.person(slack_id)).active else [])
        return await self.group(slack_id)

    async def _learn_name(self, slack_id: str) -> None:
        if slack_id.startswith(("C", "G")):
            answer = await self._slack.call(self._slack.client.conversations_info, Priority.PROMPT, channel=slack_id)
            self._names[slack_id] = answer["channel"]["name"]
        else:
            await self.person(slack_id)

    async def _person(self, user_id: str, priority: Priority) -> Person:
        try:
            user = (await self._slack.call(self._slack.client.users_info, priority, user=user_id))["user"]
        except Refused as refusal:
            if refusal.code not in ("user_not_found", "user_not_visible"):
                raise
            return Person(user_id, full_member=False, colleague=False, active=False)
        # On Enterprise Grid the team id may be the organisation's, with the workspaces listed apart.
        on_grid, organisation = user.get("enterprise_user") or {}, self._identity.enterprise
        ours = self._identity.team in (user.get("team_id"), *(on_grid.get("teams") or ()))
        sibling = organisation is not None and on_grid.get("enterprise_id") == organisation
        outsider = any(user.get(flag) for flag in ("is_restricted", "is_ultra_restricted", "is_stranger"))
        active = not user.get("deleted") and not user.get("is_bot")
        name = (user.get("profile") or {}).get("display_name") or user.get("real_name") or user.get("name") or user_id
        self._names[user_id] = " ".join(name.split())
        insider = active and not outsider
        return Person(self._names[user_id], insider and ours, insider and (ours or sibling), active)

    async def _group(self, group: str) -> frozenset[UserId]:
        try:
            answer = await self._slack.call(self._slack.client.usergroups_users_list, Priority.URGENT, usergroup=group)
        except Refused as refusal:
            if refusal.code != "no_such_subteam":
                raise
            answer = {"users": []}
        members = self._last_members[group] = frozenset(answer["users"])
        return members

    async def _conversations(self, user: str, priority: Priority) -> frozenset[ChannelId] | None:
        types = "public_channel,private_channel,mpim"
        try:
            return frozenset(await reading.conversations(self._slack, priority, user=user, types=types))
        except Refused as refusal:
            if refusal.code != "missing_scope":
                raise
            return None

    async def _open(self, user: str, priority: Priority) -> str:
        answer = await self._slack.call(self._slack.client.conversations_open, priority, users=user)
        return str(answer["channel"]["id"])
