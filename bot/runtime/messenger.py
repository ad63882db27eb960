"""Messages that belong to no task: private notes, direct messages, and a slash command's opening message."""

import asyncio
from contextlib import suppress

from bot.background import Background, woken
from bot.core.ids import ChannelId, MessageTs, UserId
from bot.runtime.commit import Commits
from bot.slack import events
from bot.slack.api import Identity, Slack, SlackError
from bot.slack.blocks import Block
from bot.slack.budget import Priority
from bot.slack.directory import Directory
from bot.slack.outbox.lanes import Lanes
from bot.slack.outbox.outbox import Outbox
from bot.slack.outbox.wanted import PostedMessages, Wanted
from bot.slack.outbox.writer import Destination
from bot.store.inbox import Inbox
from bot.store.records import Changes, Records


class NotPosted(Exception):
    def __init__(self, code: str) -> None:
        super().__init__(code)
        self.code = code


class Messenger:
    def __init__(
        self,
        slack: Slack,
        identity: Identity,
        directory: Directory,
        inbox: Inbox,
        records: Records,
        commits: Commits,
        background: Background,
    ) -> None:
        self._slack, self._identity, self._directory = slack, identity, directory
        self._inbox, self._records, self._commits = inbox, records, commits
        self._background = background

    def whisper(self, user: UserId, markup: str, channel: ChannelId, thread_ts: MessageTs | None) -> None:
        """A note that only this person sees."""

        async def post() -> None:
            with suppress(SlackError):
                method = self._slack.client.chat_postEphemeral
                await self._slack.call(
                    method, Priority.PROMPT, channel=channel, thread_ts=thread_ts, user=user, text=markup
                )

        self._background.spawn(post())

    def respond(self, command: events.SlashCommand, text: str, shown: list[Block]) -> None:
        async def post() -> None:
            await self._slack.respond(command.response_url, response_type="ephemeral", text=text, blocks=shown)

        self._background.spawn(post())

    async def send_direct(self, about: str, to: UserId, markup: str) -> None:
        """One direct message for each `about` and person, however often this is called."""
        await self._inbox.add(*events.as_row(events.DirectNote(identity=f"note:{to}:{about}", to=to, markup=markup)))

    async def post_once(self, key: str, channel: ChannelId | None, wanted: Wanted) -> MessageTs:
        """After a crash, a second call with the same key finds the message and does not post it again."""
        stored = await self._records.outbox(key)
        owner = _Owner(key, PostedMessages.model_validate_json(stored or "{}"), self._commits)
        lanes = Lanes(streaming=False)
        outbox = Outbox(
            Destination(
                self._slack,
                self._identity,
                self._directory,
                lanes,
                self._background,
                owner,
                owner.posted,
                channel or "",
                None,
            )
        )
        outbox.show([wanted], None)
        while not outbox.idle:
            await woken(owner.progress)
        if not (ts := outbox.ts_of(wanted.key)):
            raise NotPosted(owner.refusal)
        return MessageTs(ts)

    def finish(self, key: str, event: int) -> None:
        """Mark the event as handled, and forget what was posted for it."""
        self._commits.add(key, lambda: Changes(outboxes={key: None}), event=event)


class _Owner:
    """Stores an outbox that has no task."""

    def __init__(self, key: str, posted: PostedMessages, commits: Commits) -> None:
        self.posted = posted
        self.progress = asyncio.Event()
        self.refusal = "message_refused"
        self._key, self._commits = key, commits

    async def save(self) -> None:
        await self._commits.stored(self._key, self._snapshot)

    def changed(self) -> None:
        self._commits.add(self._key, self._snapshot)

    def written(self) -> None:
        self.progress.set()

    def unreachable(self, reason: str) -> None:
        self.refusal = reason

    def about_to_write(self) -> None:
        """What is wanted never changes meanwhile."""

    def split_reply(self, key: str, offset: int) -> None:
        """It holds no reply."""

    def _snapshot(self) -> Changes:
        return Changes(outboxes={self._key: self.posted.model_dump_json()})
