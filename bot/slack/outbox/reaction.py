"""Keeps exactly one reaction of ours on a thread's root."""

from collections.abc import Callable

from bot import clock
from bot.slack.api import Method, Refused
from bot.slack.budget import Priority
from bot.slack.outbox.writer import Destination, Steps, Writer
from bot.slack.scheduler import Claim


class ReactionWriter(Writer):
    def __init__(self, destination: Destination, on_progress: Callable[[], None]) -> None:
        super().__init__(destination, on_progress)
        self._wanted = destination.posted_messages.reaction
        self._stale_since = clock.monotonic()

    def want(self, reaction: str | None) -> None:
        if self.idle:
            self._stale_since = clock.monotonic()
        self._wanted = reaction
        self.reconsider()

    def steps(self) -> Steps:
        posted_messages = self.to.posted_messages
        if posted_messages.reaction not in (None, self._wanted):
            return {Claim("reactions.remove", "", Priority.COSMETIC, self._stale_since): self._remove}
        if self._wanted and not (posted_messages.reaction and posted_messages.reaction_confirmed):
            return {Claim("reactions.add", "", Priority.COSMETIC, self._stale_since): self._add}
        return {}

    async def _add(self) -> None:
        await self._write(self.to.client.reactions_add, self._wanted)
        self.to.posted_messages.reaction_confirmed = True
        self.to.owner.changed()

    async def _remove(self) -> None:
        await self._write(self.to.client.reactions_remove, self.to.posted_messages.reaction)
        self.to.posted_messages.reaction = None
        self.to.owner.changed()

    async def _write(self, method: Method[...], name: str | None) -> None:
        self.to.posted_messages.reaction, self.to.posted_messages.reaction_confirmed = name, False
        await self.to.owner.save()
        try:
            await self.to.slack.send(method, channel=self.to.channel, timestamp=self.to.root, name=name)
        except Refused:
            return  # The reaction is already as wanted, or Slack forbids it. A repeat would change neither.
