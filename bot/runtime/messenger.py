"""Messages that belong to no task: private notes, direct messages, and a slash command's opening message."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from itertools import islice

from bot import clock
from bot.background import Background
from bot.core.ids import ChannelId, MessageTs, UserId
from bot.runtime.commit import Commits
from bot.runtime.standalone import Standalone
from bot.slack import events
from bot.slack.api import Identity, Refused, Slack, until_slack_answers
from bot.slack.blocks import Block
from bot.slack.budget import Priority
from bot.slack.directory import Directory
from bot.slack.outbox.lanes import Lanes
from bot.slack.outbox.wanted import PostedMessages, Wanted
from bot.slack.outbox.writer import Destination, Owner
from bot.store.documents import Documents
from bot.store.inbox import Inbox

RESPONSE_TRIES = 60
"""They span most of the 30 minutes for which a `response_url` works."""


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
        documents: Documents,
        commits: Commits,
        background: Background,
    ) -> None:
        self._slack, self._identity, self._directory = slack, identity, directory
        self._inbox, self._documents, self._commits = inbox, documents, commits
        self._background = background

    def whisper(
        self,
        user: UserId,
        markup: str,
        channel: ChannelId,
        thread_ts: MessageTs | None,
        shown: list[Block] | None = None,
    ) -> None:
        """A note that only this person sees."""

        async def post() -> None:
            method = self._slack.client.chat_postEphemeral
            await self._slack.call(
                method, Priority.PROMPT, channel=channel, thread_ts=thread_ts, user=user, text=markup, blocks=shown
            )

        async def keep_trying() -> None:
            with suppress(Refused):
                await until_slack_answers(post)

        self._background.spawn(keep_trying())

    def respond(self, command: events.SlashCommand, text: str, shown: list[Block]) -> None:
        async def post() -> None:
            for pause in islice(clock.backoff(2), RESPONSE_TRIES):
                if await self._slack.respond(command.response_url, response_type="ephemeral", text=text, blocks=shown):
                    return
                await asyncio.sleep(pause)

        self._background.spawn(post())

    async def send_direct(self, about: str, to: UserId, markup: str) -> None:
        """One direct message for each `about` and person, however often this is called."""
        await self._inbox.add(*events.as_row(events.DirectNote(identity=f"note:{to}:{about}", to=to, markup=markup)))

    async def post_once(self, key: str, channel: ChannelId | None, wanted: Wanted) -> MessageTs:
        """After a crash, a second call with the same key finds the message and does not post it again."""
        posted = PostedMessages.model_validate_json(await self._documents.get(key) or "{}")
        messages = self.standalone(key, posted, posted.model_dump_json, channel)
        messages.outbox.show([wanted], None)
        await messages.until_idle()
        if not (ts := messages.outbox.ts_of(wanted.key)):
            raise NotPosted(messages.refusal)
        return MessageTs(ts)

    def standalone(
        self, key: str, posted: PostedMessages, document: Callable[[], str | None], channel: ChannelId | None = None
    ) -> Standalone:
        def destination(owner: Owner) -> Destination:
            shared = (self._slack, self._identity, self._directory, Lanes(streaming=False), self._background)
            return Destination(*shared, owner, posted, channel or "", None)

        return Standalone(key, document, self._commits, destination)

    def finish(self, key: str, event: int) -> None:
        """Mark the event as handled, and forget what was posted for it."""
        self._commits.add(key, event=event)
        self._commits.store_document(key, None)
