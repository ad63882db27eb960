"""The loop that all writers share: list the possible next calls, make the first that gets budget, and repeat."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Protocol

import structlog
from slack_sdk.web.async_client import AsyncWebClient

from bot import clock
from bot.background import Background
from bot.slack.api import Identity, RateLimited, Slack, SlackError
from bot.slack.directory import Directory
from bot.slack.outbox.lanes import Lanes
from bot.slack.outbox.wanted import PostedMessages
from bot.slack.scheduler import Claim, Ticket

Step = Callable[[], Awaitable[object]]
Steps = dict[Claim | None, Step]
"""Alternatives: the one whose claim is granted first is taken. None needs no grant."""

log = structlog.get_logger()


class Owner(Protocol):
    async def save(self) -> None:
        """Store `posted_messages`."""

    def changed(self) -> None:
        """`posted_messages` has changed."""

    def about_to_write(self) -> None:
        """Called just before a write, so that the owner can bring what is wanted up to date."""

    def written(self) -> None:
        """A write has ended, so a message may have settled."""

    def split_reply(self, key: str, offset: int) -> None:
        """End this message of a reply at `offset`, and show the rest in a new one."""

    def unreachable(self, reason: str) -> None:
        """Nothing can be posted in this thread."""


@dataclass(frozen=True)
class Destination:
    slack: Slack
    identity: Identity
    directory: Directory
    lanes: Lanes
    background: Background
    owner: Owner
    posted_messages: PostedMessages
    channel: str
    root: str | None

    @property
    def client(self) -> AsyncWebClient:
        return self.slack.client


class Writer(ABC):
    def __init__(self, destination: Destination, on_progress: Callable[[], None]) -> None:
        self.to = destination
        self._on_progress = on_progress
        self._running = False
        self._ticket: Ticket | None = None
        self._claims: list[Claim | None] = []

    @abstractmethod
    def steps(self) -> Steps: ...

    @property
    def idle(self) -> bool:
        return not self._running

    @property
    def queued(self) -> bool:
        return self._ticket is not None

    def reconsider(self) -> None:
        if not self._running:
            if self.steps():
                self._running = True
                self.to.background.spawn(self._run())
        elif self._ticket and not self._ticket.done() and list(self.steps()) != self._claims:
            self._ticket.set_result(None)

    async def _run(self) -> None:
        pauses = clock.backoff(1, 60)
        while steps := self.steps():
            try:
                if step := steps.get(None) or await self._granted(steps):
                    await step()
                    self._on_progress()
            except RateLimited:
                continue
            except Exception as error:
                log.warning(
                    "a write to Slack failed", code=error.code if isinstance(error, SlackError) else None, exc_info=True
                )
                await asyncio.sleep(next(pauses))
        self._running = False
        self._on_progress()

    async def _granted(self, steps: Steps) -> Step | None:
        self._claims = list(steps)
        self._ticket = self.to.slack.scheduler.ask(claim for claim in steps if claim)
        try:
            granted = await self._ticket
        finally:
            self._ticket = None
        if granted is None:
            return None
        self.to.owner.about_to_write()
        kind = (granted.method, granted.spends)
        return next(
            (step for claim, step in self.steps().items() if claim and (claim.method, claim.spends) == kind), None
        )
