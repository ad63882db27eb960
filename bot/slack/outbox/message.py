"""Keeps one message as it is wanted: posts it once, edits it, and deletes it."""

import asyncio
import hashlib
from collections.abc import Callable
from typing import Any

import structlog

from bot import clock
from bot.core.notices import ROOT_DELETED
from bot.slack import errors, metadata, reading
from bot.slack.api import NO_UNFURLS, Json, Method, RateLimited, Refused, Uncertain, name_of
from bot.slack.budget import Priority
from bot.slack.errors import Kind
from bot.slack.outbox import fallbacks
from bot.slack.outbox.wanted import Content, PostedMessage, Wanted
from bot.slack.outbox.writer import Destination, Steps, Writer
from bot.slack.scheduler import POST, Claim

EDIT, DELETE = "chat.update", "chat.delete"
UNEXPLAINED_TRIES = 3
"""How often a call is made when Slack's refusal does not say what to do."""
MOST_FAILURES = 5
"""After this many failed changes in a row, a new message takes over."""
CLOCK_SKEW_S = 300
ARRIVES_WITHIN_S = 1

log = structlog.get_logger()


class MessageWriter(Writer):
    def __init__(self, destination: Destination, on_progress: Callable[[], None], key: str) -> None:
        super().__init__(destination, on_progress)
        self.key = key
        self.wanted: Wanted | None = None
        self.priority = Priority.PROMPT
        self.post_from: float | None = None
        """When it may be posted. None while a message above it is still to be posted."""
        self.response_url: str | None = None
        self.stale_since = clock.monotonic()
        self.given_up = False
        self.unchangeable = self.undeletable = False
        """Set once Slack has refused to edit, or to delete, the current message."""
        self.fallbacks_taken = self.failures = 0
        self._replaces_ts: str | None = None
        self._showing: str | None = None
        """The digest of what Slack shows, from when the stored one is cleared until the edit is sent."""
        self.in_doubt = self.posted is not None and self.posted.ts is None
        self.tag = hashlib.sha256(f"{destination.channel}{destination.root}{key}".encode()).hexdigest()[:20]

    @property
    def posted(self) -> PostedMessage | None:
        return self.to.posted_messages.messages.get(self.key)

    @property
    def confirmed(self) -> PostedMessage | None:
        """`posted`, once its `ts` is known."""
        return self.posted if self.posted and self.posted.ts else None

    @property
    def to_be_posted(self) -> bool:
        wanted = self.wanted
        return bool(
            wanted
            and (wanted.post or self._replaces_ts)
            and wanted.content
            and not self.confirmed
            and not self.given_up
        )

    @property
    def up_to_date(self) -> bool:
        return not self._forms or bool(self.posted and (self.posted.digest or self._showing) == self._content.digest)

    def want(self, wanted: Wanted | None) -> None:
        if self.idle and not self.to_be_posted:
            self.stale_since = clock.monotonic()
        if self.fallbacks_taken and wanted != self.wanted:
            self.fallbacks_taken = 0  # Slack may take the new content.
        self.wanted = wanted

    def deleted(self) -> None:
        """Somebody removed the message. If it still matters, it is posted again."""
        self.forget()

    def forget(self) -> None:
        """Leave the posted message behind, so that what is wanted goes into a new one."""
        self.to.posted_messages.messages.pop(self.key, None)
        self.unchangeable = self.undeletable = False
        self.fallbacks_taken = self.failures = 0
        self._showing = None
        self.to.owner.changed()

    def steps(self) -> Steps:
        if self.in_doubt:
            return {None: self._look_for_post}
        if self.to_be_posted:
            if self.post_from is None:
                return {}
            return self.posting_steps(self.posted, self.post_from) if self.posted else {None: self._prepare}
        if not (confirmed := self.confirmed) or self.given_up:
            return {}
        if self.wanted is None:
            return self._removing_steps(confirmed) if confirmed.transient else {}
        return self.editing_steps(confirmed)

    def posting_steps(self, posted: PostedMessage, not_before: float) -> Steps:
        return {self.claim(POST, self.priority, not_before): self.post}

    def editing_steps(self, confirmed: PostedMessage) -> Steps:
        if self.up_to_date:
            return {}
        if confirmed.digest is not None:
            return {None: self._forget_digest}
        if self.response_url:
            return {None: self._edit_through_response_url}
        if self.unchangeable:
            # Reposting a transient message that can't be deleted would pile up copies of it.
            return {} if confirmed.transient and self.undeletable else self.replacing_steps()
        assert self.wanted
        priority = self.wanted.priority if self.wanted.edit_priority is None else self.wanted.edit_priority
        steps: Steps = {self.claim(EDIT, priority): self.edit}
        if self.wanted.delete_after_s is not None and not self.undeletable:
            steps[self.claim(DELETE, Priority.BACKLOG, self.stale_since + self.wanted.delete_after_s)] = self.delete
        return steps

    def replacing_steps(self) -> Steps:
        """Delete the message if Slack allows that, and post what is wanted as a new one."""
        return {None: self._start_anew} if self.undeletable else {self.claim(DELETE, self.priority): self._replace}

    def _removing_steps(self, confirmed: PostedMessage) -> Steps:
        priority = Priority.SPARE if confirmed.spare else Priority.LIVE
        if not self.undeletable:
            return {self.claim(DELETE, priority): self.delete}
        return {} if self.unchangeable or self.up_to_date else {self.claim(EDIT, priority): self.edit}

    def claim(self, method: str, priority: Priority, not_before: float = 0, *, spends: bool = True) -> Claim:
        channel = self.posted.channel if self.posted else self.to.channel
        return Claim(method, channel, priority, self.stale_since, not_before, spends)

    async def post(self) -> None:
        content, posted = self._content, self.posted
        assert posted
        if posted.digest != content.digest:
            posted.digest = None  # The content has changed since its digest was stored.
        if await self.create(
            self.to.client.chat_postMessage,
            text=content.text,
            blocks=content.blocks,
            metadata=metadata.tagged(self.tag),
            **NO_UNFURLS,
        ):
            posted.digest = content.digest

    async def edit(self) -> None:
        content, posted = self._content, self.posted
        assert posted
        self._showing = None
        if await self.change(self.to.client.chat_update, text=content.text, blocks=content.blocks):
            posted.digest, self.failures = content.digest, 0
            self.to.owner.changed()

    async def delete(self) -> bool:
        confirmed = self.confirmed
        assert confirmed and confirmed.ts
        try:
            await self.to.slack.send(self.to.client.chat_delete, channel=confirmed.channel, ts=confirmed.ts)
        except Refused as refusal:
            if refusal.kind is not Kind.MESSAGE_GONE:
                self._raise_if_worth_repeating(DELETE, refusal)
                self.undeletable = True
                return False
        self.forget()
        return True

    async def create(self, method: Method[...], **arguments: Any) -> bool:
        posted = self.posted
        assert posted
        root = self.to.root if posted.in_thread else None
        self.in_doubt = True
        try:
            answer = await self.to.slack.send(method, channel=posted.channel, thread_ts=root, **arguments)
        except RateLimited:
            self.in_doubt = False
            raise
        except Refused as refusal:
            self.in_doubt = False
            self.refused(name_of(method), refusal)
            return False
        self.arrived(posted, answer["ts"])
        if root and "message" in answer and "thread_ts" not in answer["message"]:
            # With its root gone, Slack put the reply in the channel.
            self.to.owner.unreachable(ROOT_DELETED.code)
            await self.to.slack.call(
                self.to.client.chat_delete, Priority.URGENT, channel=posted.channel, ts=answer["ts"]
            )
            self.deleted()
        return True

    async def change(self, method: Method[...], **arguments: Any) -> bool:
        assert self.posted
        try:
            await self.to.slack.send(method, channel=self.posted.channel, ts=self.posted.ts, **arguments)
        except Refused as refusal:
            self.refused(name_of(method), refusal)
            return False
        except Uncertain as failure:
            # A failure with no code of Slack's is an outage, which a new message would not get past either.
            self.failures += failure.code in errors.KINDS
            self.unchangeable |= self.failures >= MOST_FAILURES
            raise
        return True

    def refused(self, method: str, refusal: Refused) -> None:
        """Choose what to try after a refused post or change. Raising repeats the call after a pause."""
        self._raise_if_worth_repeating(method, refusal)
        kind = refusal.kind
        if method == POST:
            if kind in errors.LASTING or not self.fall_back(method):
                self._give_up(refusal)
        elif kind is Kind.MESSAGE_GONE:
            self.deleted()
        elif kind not in (Kind.CONTENT, Kind.UNLISTED) or not self.fall_back(method):
            self.unchangeable = True

    def fall_back(self, method: str) -> bool:
        """Move on to a plainer form. False if there is none."""
        if has_another := self.fallbacks_taken + 1 < len(self._forms):
            self.fallbacks_taken += 1
        return has_another

    def _raise_if_worth_repeating(self, method: str, refusal: Refused) -> None:
        if refusal.kind is Kind.TOKEN:
            raise refusal
        self.failures += 1
        explained = (
            refusal.kind in (Kind.CONTENT, *errors.LASTING) if method == POST else refusal.kind is not Kind.UNLISTED
        )
        if not explained and self.failures < UNEXPLAINED_TRIES:
            raise refusal
        log.warning("Slack refused a call", method=method, code=refusal.code, message=self.key)

    def _give_up(self, refusal: Refused) -> None:
        log.error("Slack refused a message", code=refusal.code, message=self.key)
        self.given_up = True
        if self.wanted and not self.wanted.to:
            self.to.owner.unreachable(refusal.code)

    def arrived(self, posted: PostedMessage, ts: str) -> None:
        posted.ts, self.in_doubt, self.failures, self._replaces_ts = ts, False, 0, None
        if posted.in_thread:
            self.to.posted_messages.newest_ts = max(ts, self.to.posted_messages.newest_ts or ts, key=float)
            if self.wanted and self.wanted.ordered:
                self.to.posted_messages.newest_in_order_ts = ts
        self.to.owner.changed()

    def recognises(self, message: Json, posted: PostedMessage) -> bool:
        return message.get("user") == self.to.identity.bot_user and metadata.read(message).get("tag") == self.tag

    def found(self, message: Json, posted: PostedMessage) -> None:
        self.arrived(posted, message["ts"])

    @property
    def _content(self) -> Content:
        return self._forms[self.fallbacks_taken]

    @property
    def _forms(self) -> list[Content]:
        if self.wanted is None:
            return [fallbacks.OUTDATED]
        content = self.wanted.content
        return fallbacks.forms(content, self.wanted.fallback) if isinstance(content, Content) else []

    async def _prepare(self) -> None:
        """Store the intent to post. After a crash, Slack is then searched for the message before it is posted again."""
        wanted, root = self.wanted, self.to.root
        assert wanted
        spare = wanted.priority is Priority.SPARE
        try:
            channel = await self.to.directory.direct_channel(wanted.to, spare=spare) if wanted.to else self.to.channel
        except Refused as refusal:
            self._raise_if_worth_repeating("conversations.open", refusal)
            return self._give_up(refusal)
        in_thread = bool(root and not wanted.to)
        after_ts = (
            (self.to.posted_messages.newest_ts or root or "") if in_thread else f"{clock.now() - CLOCK_SKEW_S:.6f}"
        )
        self.to.posted_messages.messages[self.key] = PostedMessage(
            channel=channel,
            in_thread=in_thread,
            after_ts=max(after_ts, self._replaces_ts or after_ts, key=float),
            transient=wanted.transient,
            spare=spare,
            digest=self._content.digest if isinstance(wanted.content, Content) else None,
        )
        return await self.to.owner.save()

    async def _look_for_post(self) -> None:
        posted = self.posted
        assert posted
        await asyncio.sleep(ARRIVES_WITHIN_S)
        root = self.to.root if posted.in_thread else None
        try:
            async for message in reading.messages_after(
                self.to.slack, posted.channel, root, posted.after_ts, self.priority
            ):
                if self.recognises(message, posted):
                    return self.found(message, posted)
        except Refused as refusal:
            # If Slack will not say whether it arrived, it is posted again: twice is better than never.
            self._raise_if_worth_repeating("conversations.replies", refusal)
            if refusal.code == ROOT_DELETED.code:
                self._give_up(refusal)
        self.in_doubt = False
        return None

    async def _forget_digest(self) -> None:
        """Clear the stored digest before an edit, because after a crash either version may be showing."""
        assert self.posted
        self._showing, self.posted.digest = self.posted.digest, None
        await self.to.owner.save()

    async def _edit_through_response_url(self) -> None:
        content, posted, url, self.response_url = self._content, self.posted, self.response_url, None
        assert posted and url
        self._showing = None
        if await self.to.slack.respond(url, replace_original=True, text=content.text, blocks=content.blocks):
            posted.digest = content.digest
            self.to.owner.changed()

    async def _replace(self) -> None:
        assert self.posted
        old_ts = self.posted.ts
        if await self.delete():
            self._replaces_ts = old_ts

    async def _start_anew(self) -> None:
        assert self.posted
        self._replaces_ts = self.posted.ts
        self.forget()
