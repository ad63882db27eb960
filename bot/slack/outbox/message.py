"""Keeps one message as it is wanted: posts it once, edits it, and deletes it."""

import asyncio
import hashlib
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import structlog

from bot import clock
from bot.slack import reading
from bot.slack.api import NO_UNFURLS, Json, Method, RateLimited, Refused, name_of
from bot.slack.budget import Priority
from bot.slack.outbox.wanted import Content, Placed, Wanted
from bot.slack.outbox.writer import Destination, Steps, Writer
from bot.slack.scheduler import POST, Claim

ROOT_DELETED = "thread_not_found"
UNREACHABLE = (
    ROOT_DELETED,
    "cannot_reply_to_message",
    "channel_not_found",
    "is_archived",
    "is_inactive",
    "not_in_channel",
    "restricted_action",
    "restricted_action_read_only_channel",
    "restricted_action_non_threadable_channel",
    "restricted_action_thread_locked",
    "cannot_dm_bot",
    "user_disabled",
    "user_not_found",
    "user_not_visible",
)
UNACCEPTABLE = ("invalid_blocks", "invalid_blocks_format", "msg_blocks_too_long", "msg_too_long")
UNEDITABLE = ("cant_update_message", "cant_delete_message", "edit_window_closed")
MOST_REFUSALS = 4
CLOCK_SKEW_S = 300
ARRIVES_WITHIN_S = 1

log = structlog.get_logger()


def noted(message: Json) -> Json:
    """What `MessageWriter.metadata` put on the message."""
    return (message.get("metadata") or {}).get("event_payload") or {}


class MessageWriter(Writer):
    def __init__(self, destination: Destination, on_progress: Callable[[], None], key: str) -> None:
        super().__init__(destination, on_progress)
        self.key = key
        self.wanted: Wanted | None = None
        self.priority = Priority.PROMPT
        self.post_from: float | None = None
        """When it may be posted; None while a message that comes before it has not been."""
        self.response_url: str | None = None
        self.stale_since = clock.monotonic()
        self.given_up = False
        self._falls_back = False
        self._refusals = 0
        self.in_doubt = self.placed is not None and self.placed.ts is None
        self._tag = hashlib.sha256(f"{destination.channel}{destination.root}{key}".encode()).hexdigest()[:20]

    @property
    def placed(self) -> Placed | None:
        return self.to.placements.messages.get(self.key)

    @property
    def posted(self) -> Placed | None:
        return self.placed if self.placed and self.placed.ts else None

    @property
    def to_be_posted(self) -> bool:
        wanted = self.wanted
        return bool(wanted and wanted.post and wanted.content and not self.posted and not self.given_up)

    @property
    def up_to_date(self) -> bool:
        content = self.wanted and self.wanted.content
        return not isinstance(content, Content) or bool(self.placed and self.placed.digest == content.digest)

    def want(self, wanted: Wanted | None) -> None:
        if self.idle and not self.to_be_posted:
            self.stale_since = clock.monotonic()
        self.wanted = replace(wanted, content=wanted.fallback) if wanted and self._falls_back else wanted

    def deleted(self) -> None:
        """Somebody removed the message. If it still matters, it is posted again."""
        self.to.placements.messages.pop(self.key, None)
        self.to.owner.changed()

    def steps(self) -> Steps:
        if self.in_doubt:
            return {None: self._look_for_post}
        if self.to_be_posted:
            if self.post_from is None:
                return {}
            return self.posting_steps(self.placed, self.post_from) if self.placed else {None: self._prepare}
        if not (posted := self.posted) or self.given_up:
            return {}
        if self.wanted is None:
            return {self.claim("chat.delete", Priority.LIVE): self._delete} if posted.transient else {}
        return self.editing_steps(posted)

    def posting_steps(self, placed: Placed, not_before: float) -> Steps:
        return {self.claim(POST, self.priority, not_before): self.post}

    def editing_steps(self, posted: Placed) -> Steps:
        if self.up_to_date:
            return {}
        if posted.digest is not None:
            return {None: self._forget_digest}
        if self.response_url:
            return {None: self._replace}
        assert self.wanted
        priority = self.wanted.priority if self.wanted.edit_priority is None else self.wanted.edit_priority
        return {self.claim("chat.update", priority): self.edit}

    def claim(self, method: str, priority: Priority, not_before: float = 0, *, spends: bool = True) -> Claim:
        channel = self.placed.channel if self.placed else self.to.channel
        return Claim(method, channel, priority, self.stale_since, not_before, spends)

    def metadata(self, **extras: int) -> Json:
        """Lets us find the message again. Anyone in the workspace can read it, so it holds no text."""
        return {"event_type": "mobilerun_message", "event_payload": {"tag": self._tag, **extras}}

    async def post(self) -> None:
        content, placed = self._content, self.placed
        assert placed
        if placed.digest != content.digest:
            placed.digest = None  # It changed while waiting, so the stored digest must not vouch for it.
        if await self.create(
            self.to.client.chat_postMessage,
            text=content.text,
            blocks=content.blocks,
            metadata=self.metadata(),
            **NO_UNFURLS,
        ):
            placed.digest = content.digest

    async def edit(self) -> None:
        content, placed = self._content, self.placed
        assert placed
        if await self.change(self.to.client.chat_update, text=content.text, blocks=content.blocks):
            placed.digest = content.digest
            self.to.owner.changed()

    async def create(self, method: Method[...], **arguments: Any) -> bool:
        placed = self.placed
        assert placed
        root = self.to.root if placed.in_thread else None
        self.in_doubt = True
        try:
            answer = await self.to.slack.send(method, channel=placed.channel, thread_ts=root, **arguments)
        except RateLimited:
            self.in_doubt = False
            raise
        except Refused as refusal:
            self.in_doubt = False
            self.refused(name_of(method), refusal)
            return False
        self.arrived(placed, answer["ts"])
        if root and "message" in answer and "thread_ts" not in answer["message"]:
            # With its root gone, Slack put the reply in the channel.
            self.to.owner.unreachable(ROOT_DELETED)
            await self.to.slack.call(
                self.to.client.chat_delete, Priority.URGENT, channel=placed.channel, ts=answer["ts"]
            )
            self.deleted()
        return True

    async def change(self, method: Method[...], **arguments: Any) -> bool:
        assert self.placed
        try:
            await self.to.slack.send(method, channel=self.placed.channel, ts=self.placed.ts, **arguments)
        except Refused as refusal:
            self.refused(name_of(method), refusal)
            return False
        return True

    def refused(self, method: str, refusal: Refused) -> None:
        """Deal with a lasting refusal. Any other is raised, and so tried again after a pause."""
        if refusal.code == "message_not_found":
            return self.deleted()
        if refusal.code in UNACCEPTABLE and self.wanted and self.wanted.fallback and not self._falls_back:
            self._falls_back = True
            return self.want(self.wanted)
        self._refusals += self.to.slack.token_works  # With a bad token, waiting is all that can help.
        cannot_post = refusal.code in UNREACHABLE or (method == POST and self._refusals > MOST_REFUSALS)
        if not cannot_post and refusal.code not in (*UNACCEPTABLE, *UNEDITABLE):
            raise refusal
        log.error("Slack refused a message", method=method, code=refusal.code, message=self.key)
        self.given_up = True
        if cannot_post and self.wanted and not self.wanted.to:
            self.to.owner.unreachable(refusal.code)
        return None

    def arrived(self, placed: Placed, ts: str) -> None:
        placed.ts, self.in_doubt = ts, False
        if placed.in_thread:
            self.to.placements.newest_ts = max(ts, self.to.placements.newest_ts or ts, key=float)
            if self.wanted and self.wanted.ordered:
                self.to.placements.newest_in_order_ts = ts
        self.to.owner.changed()

    def recognises(self, message: Json, placed: Placed) -> bool:
        return message.get("user") == self.to.identity.bot_user and noted(message).get("tag") == self._tag

    def found(self, message: Json, placed: Placed) -> None:
        self.arrived(placed, message["ts"])

    @property
    def _content(self) -> Content:
        assert self.wanted and isinstance(self.wanted.content, Content)
        return self.wanted.content

    async def _prepare(self) -> None:
        """Store that a post is coming, so that a crash leads to a look at Slack and not to a second post."""
        wanted, root = self.wanted, self.to.root
        assert wanted
        try:
            channel = await self.to.directory.direct_channel(wanted.to) if wanted.to else self.to.channel
        except Refused as refusal:
            return self.refused("conversations.open", refusal)
        in_thread = bool(root and not wanted.to)
        self.to.placements.messages[self.key] = Placed(
            channel=channel,
            in_thread=in_thread,
            after_ts=(self.to.placements.newest_ts or root or "") if in_thread else f"{clock.now() - CLOCK_SKEW_S:.6f}",
            transient=wanted.transient,
            digest=wanted.content.digest if isinstance(wanted.content, Content) else None,
        )
        return await self.to.owner.save()

    async def _look_for_post(self) -> None:
        placed = self.placed
        assert placed
        await asyncio.sleep(ARRIVES_WITHIN_S)
        root = self.to.root if placed.in_thread else None
        try:
            async for message in reading.messages_after(
                self.to.slack, placed.channel, root, placed.after_ts, self.priority
            ):
                if self.recognises(message, placed):
                    return self.found(message, placed)
        except Refused as refusal:
            self.refused("conversations.replies", refusal)
        self.in_doubt = False
        return None

    async def _forget_digest(self) -> None:
        """Stored before an edit: after a crash in the middle of one, either version may be showing."""
        assert self.placed
        self.placed.digest = None
        await self.to.owner.save()

    async def _replace(self) -> None:
        content, placed, url, self.response_url = self._content, self.placed, self.response_url, None
        assert placed and url
        if await self.to.slack.respond(url, replace_original=True, text=content.text, blocks=content.blocks):
            placed.digest = content.digest
            self.to.owner.changed()

    async def _delete(self) -> None:
        if await self.change(self.to.client.chat_delete):
            self.deleted()
