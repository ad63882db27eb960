"""An outbox that belongs to no task, and so is stored as a document of its own."""

import asyncio
from collections.abc import Callable

from bot.background import woken
from bot.runtime.commit import Commits
from bot.slack.outbox.outbox import Outbox
from bot.slack.outbox.writer import Destination, Owner
from bot.store.records import Changes


class Standalone:
    def __init__(
        self,
        key: str,
        document: Callable[[], str | None],
        commits: Commits,
        destination: Callable[[Owner], Destination],
    ) -> None:
        self.outbox = Outbox(destination(self))
        self.refusal = "message_refused"
        """Why Slack took no post, if it took none."""
        self._key, self._document, self._commits = key, document, commits
        self._progress = asyncio.Event()

    async def until_idle(self) -> None:
        while not self.outbox.idle:
            await woken(self._progress)

    # What the outbox asks of its owner.

    async def save(self) -> None:
        await self._commits.stored(self._key, self._snapshot)

    def changed(self) -> None:
        self._commits.add(self._key, self._snapshot)

    def written(self) -> None:
        self._progress.set()

    def unreachable(self, reason: str) -> None:
        self.refusal = reason

    def about_to_write(self) -> None:
        """It is told what is wanted as soon as that changes."""

    def split_reply(self, key: str, offset: int) -> None:
        """It holds no reply."""

    def _snapshot(self) -> Changes:
        return Changes(documents={self._key: self._document()})
