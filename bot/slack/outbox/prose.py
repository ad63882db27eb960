"""Keeps one message of a reply current, by edits or by a native stream."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

import structlog

from bot import clock, metrics
from bot.slack import limits, markdown, metadata, reading
from bot.slack.api import NO_UNFURLS, Json, Method, RateLimited, Refused
from bot.slack.budget import Priority
from bot.slack.errors import Kind
from bot.slack.outbox import fallbacks, prose_forms
from bot.slack.outbox.message import DELETE, EDIT, MOST_FAILURES, MessageWriter
from bot.slack.outbox.prose_forms import PLAIN_TEXT, REFUSAL_NOTE
from bot.slack.outbox.wanted import PostedMessage, Prose, Wanted
from bot.slack.outbox.writer import Destination, Steps
from bot.slack.scheduler import POST, Claim

START, APPEND, STOP = "chat.startStream", "chat.appendStream", "chat.stopStream"
# How long to wait for the preferred call's budget before the alternative is allowed.
OTHER_LANE_AFTER_S = 0.15
TAIL_AFTER_S = 0.6  # Then the unwritten end of a finished reply is posted as a new message.
CHANGE_LANE_AFTER_S = 4  # Then a growing reply moves from edits to a new stream.
FROZEN_AFTER_S = 18  # Then a growing reply continues in a new message.
CONGESTED_AFTER_S = 1.5
ROTATE_AFTER_S = limits.STREAM_LIFE_S - 45

log = structlog.get_logger()


class ProseWriter(MessageWriter):
    def __init__(self, destination: Destination, on_progress: Callable[[], None], key: str) -> None:
        super().__init__(destination, on_progress, key)
        self.later: list[MessageWriter] = []
        self._shown: Prose | None = None
        """What Slack shows. None if unknown, as after a restart: then only an edit is safe, and no append."""
        self._prefers_stream: bool | None = None
        self._stream_takes_text = True
        self._left_above = ""
        """The start of the source, if it stays behind in a message that could not be changed."""
        self._sealed_at = self._writing_since = self.stale_since
        self._rotate_at: float | None = None

    @property
    def prose(self) -> Prose | None:
        """What this message should show."""
        if not self.wanted or not isinstance(prose := self.wanted.content, Prose):
            return None
        if self._left_above and prose.source.startswith(self._left_above):
            lead = markdown.lead_after(self._left_above)
            prose = replace(prose, source=markdown.page(lead, prose.source.removeprefix(self._left_above)))
        return replace(prose, source=fallbacks.WITHDRAWN) if prose.is_empty and self.undeletable else prose

    @property
    def to_be_posted(self) -> bool:
        # A post that may be on its way still holds back the messages after it.
        return super().to_be_posted and (self.in_doubt or not (self.prose and self.prose.is_empty))

    @property
    def up_to_date(self) -> bool:
        prose, shown = self.prose, self._shown
        if prose and prose.is_empty:
            return not self.confirmed
        if self.posted and self.posted.streaming_since is not None and (not prose or prose.sealed):
            return False
        return not prose or bool(shown and (shown.source, shown.footer) == (prose.source, prose.footer))

    def want(self, wanted: Wanted | None) -> None:
        before, caught_up = self.prose, self.confirmed and self.up_to_date
        self.wanted = wanted
        prose = self.prose
        if not prose or prose.sealed or prose.is_empty:
            self.to.lanes.finished(id(self))
        elif not before or prose.end != before.end:
            if self._prefers_stream is None:
                self._prefers_stream = self._may_stream and self.to.lanes.prefers_stream(id(self), self.to.channel)
            self.to.lanes.grew(id(self), streams=self._streaming if self.confirmed else self._prefers_stream)
        if caught_up or not before:
            self.stale_since = clock.monotonic()
        if prose and prose.sealed and not (before and before.sealed):
            self._sealed_at = clock.monotonic()

    def deleted(self) -> None:
        """What was showing is not posted again, but what follows it is."""
        if self._unseen and self.prose and not self.prose.last:
            return self._leave_shown_text_above()
        self.given_up = True
        if self._shown and self.prose and self.prose.last:
            self.to.owner.split_reply(self.key, self._shown.end)
        elif self.prose and not self.prose.sealed:
            self.given_up = False
        return super().deleted()

    def forget(self) -> None:
        self._shown, self._rotate_at, self._stream_takes_text = None, None, True
        super().forget()

    def steps(self) -> Steps:
        if self.in_doubt or not (self.prose and self.prose.is_empty and self.posted):
            return super().steps()
        if not self.confirmed:
            return {None: self._call_off_post}
        if self._streaming and not self.unchangeable:
            return {self.claim(STOP, self.priority): self._stop}
        return {self.claim(DELETE, self.priority): self.delete}

    def posting_steps(self, posted: PostedMessage, not_before: float) -> Steps:
        assert self.prose
        if self.prose.sealed or not self._may_stream:
            return {self.claim(POST, self.priority, not_before): self.post}
        otherwise = max(not_before, self.stale_since) + OTHER_LANE_AFTER_S
        post_from, start_from = (otherwise, not_before) if self._prefers_stream else (not_before, otherwise + 0.2)
        return {
            self.claim(POST, self.priority, post_from): self.post,
            self.claim(START, self.priority, start_from): self._start,
        }

    def editing_steps(self, confirmed: PostedMessage) -> Steps:
        prose, unseen = self.prose, self._unseen
        sealed = prose is None or prose.sealed
        priority = Priority.LIVE if not sealed else self.priority
        if self.unchangeable:
            return self._steps_past_an_unchangeable_message()
        steps: Steps = {}
        if confirmed.streaming_since is None:
            if not self.up_to_date:
                only_the_footer = unseen == ""
                steps[self.claim(EDIT, Priority.COSMETIC if only_the_footer else priority)] = self.edit
        elif sealed or unseen is None or not self._stream_takes_text:
            steps[self.claim(STOP, self.priority)] = self._stop
            if unseen and self._stream_takes_text:
                steps[self.claim(APPEND, priority, self._sealed_at + OTHER_LANE_AFTER_S)] = self._append
        else:
            if self._rotate_at is None:
                self._rotate_at = clock.monotonic() + confirmed.streaming_since + ROTATE_AFTER_S - clock.now()
            steps[self.claim(STOP, Priority.PROMPT, self._rotate_at)] = self._rotate
            if unseen:
                steps[self.claim(APPEND, priority)] = self._append
        if unseen and self._may_split:
            steps |= dict.fromkeys(self._room_for_a_new_message(priority, sealed=sealed), self._split)
        return steps

    def _steps_past_an_unchangeable_message(self) -> Steps:
        prose = self.prose
        if not prose:
            return {}
        if self._streaming and self._is_lowest and not self.undeletable:
            # Most readers see only the first words of an open stream, so it is reposted if that keeps the order.
            return self.replacing_steps()
        if self._streaming:
            return {None: self._abandon_stream}
        if self.up_to_date:
            return {}
        if self._unseen is None:
            return self.replacing_steps()
        # If every edit is refused, gathering text for a while keeps the new messages few.
        not_before = 0 if prose.sealed else self.stale_since + CHANGE_LANE_AFTER_S
        return {self.claim(POST, self.priority, not_before, spends=False): self._continue_below}

    def _room_for_a_new_message(self, priority: Priority, *, sealed: bool) -> Iterator[Claim]:
        post_from = self._sealed_at + TAIL_AFTER_S if sealed else self.stale_since + FROZEN_AFTER_S
        yield self.claim(POST, priority, post_from, spends=False)
        on_edits = not sealed and not self._streaming
        if on_edits and self._may_stream and self.to.lanes.prefers_stream(id(self), self.to.channel):
            yield self.claim(START, priority, self.stale_since + CHANGE_LANE_AFTER_S, spends=False)

    async def post(self) -> None:
        prose = self._next()
        if await self.create(self.to.client.chat_postMessage, **self._as_blocks(prose), **NO_UNFURLS):
            self._accepted(prose)
            self.unchangeable = self.fallbacks_taken == REFUSAL_NOTE  # Later text may get through by itself.

    async def edit(self) -> None:
        prose = self._next()
        await self._write(self.to.client.chat_update, prose, **self._as_blocks(prose))

    def refused(self, method: str, refusal: Refused) -> None:
        posted, kind = self.posted, refusal.kind
        assert posted
        if method == POST or kind is Kind.TOKEN or (kind is Kind.MESSAGE_GONE and method != START):
            return super().refused(method, refusal)
        self.undeletable |= kind is Kind.CONVERSATION and method != START  # A repost would be refused too.
        if kind in (Kind.STREAM_OPEN, Kind.STREAM_CLOSED) and method != START:
            posted.streaming_since = clock.now() if kind is Kind.STREAM_OPEN else None
            self.failures += 1
            self.unchangeable = self.failures >= MOST_FAILURES
            return None
        if method == EDIT:
            return super().refused(method, refusal)
        log.warning("Slack refused a call", method=method, code=refusal.code, message=self.key)
        if method != START and self._stream_takes_text:
            self._stream_takes_text = False  # The stream is stopped without text, and edits take over.
        else:
            self.unchangeable = method == STOP
            self.to.lanes.refused(posted.channel, (self.prose and self.prose.reader) or "")
        return None

    def fall_back(self, method: str) -> bool:
        # An edit never puts the note over text that is showing.
        if has_another := self.fallbacks_taken < (REFUSAL_NOTE if method == POST else PLAIN_TEXT):
            self.fallbacks_taken += 1
        return has_another

    def recognises(self, message: Json, posted: PostedMessage) -> bool:
        # Streams are our only messages without metadata, and a thread starts one at a time.
        ours = message.get("user") == self.to.identity.bot_user
        untagged = ours and "metadata" not in message and not message.get("files")
        return (untagged and float(message["ts"]) > float(posted.after_ts)) or super().recognises(message, posted)

    def found(self, message: Json, posted: PostedMessage) -> None:
        posted.streaming_since = None if "metadata" in message else clock.now()
        super().found(message, posted)

    async def shown_up_to(self, start: int) -> int:
        """Ask Slack how much of the turn's text this message, which begins at `start`, has reached."""
        posted = self.posted
        assert posted
        after = reading.just_before(posted.ts) if posted.ts else posted.after_ts
        async for message in reading.messages_after(self.to.slack, posted.channel, self.to.root, after):
            if message["ts"] == posted.ts if posted.ts else self.recognises(message, posted):
                # A stream has no metadata, so count its text, less the markup that Slack may have lengthened.
                at_least = len(re.sub(r"<[^>]*>|&\w+;|:[\w+-]+:|\u2060", "", message.get("text", "")))
                return int(metadata.read(message).get("end") or start + at_least)
        return start

    @property
    def _streaming(self) -> bool:
        return bool(self.posted and self.posted.streaming_since is not None)

    @property
    def _may_split(self) -> bool:
        """The rest may go into a new message only while nothing has been, or is being, posted below this one."""
        return bool(self._is_lowest and self.prose and self.prose.last)

    @property
    def _is_lowest(self) -> bool:
        newest = self.posted is not None and self.posted.ts == self.to.posted_messages.newest_in_order_ts
        return newest and not any(writer.in_doubt for writer in self.later)

    @property
    def _may_stream(self) -> bool:
        return self.to.lanes.may_stream(self.to.channel, self.prose.reader if self.prose else None)

    @property
    def _unseen(self) -> str | None:
        """The text to add. None if what is showing is unknown, or is not a start of what is wanted."""
        if self.prose and self._shown and self.prose.source.startswith(self._shown.source):
            return self.prose.source[len(self._shown.source) :]
        return None

    def _next(self) -> Prose:
        """What to write now. When budget is short the rest may become a new message, so stop at a word's end."""
        prose = self.prose
        assert prose
        self._writing_since = clock.monotonic()
        if not prose.sealed and self._writing_since - self.stale_since > CONGESTED_AFTER_S:
            words = re.sub(r"\s+\S{1,40}\Z", "", prose.source)
            words = words[: markdown.settled_length(words)].rstrip()
            if len(words) > len(self._shown.source if self._shown else ""):
                return Prose(words, prose.end - len(prose.source) + len(words), sealed=False, last=prose.last)
        return prose

    def _accepted(self, prose: Prose) -> None:
        metrics.text_lag.observe(clock.monotonic() - self.stale_since)
        self._shown, self.stale_since, self.failures = prose, self._writing_since, 0

    def _as_blocks(self, prose: Prose) -> Json:
        content, tagged = prose_forms.content(prose, self.fallbacks_taken), metadata.tagged(self.tag, end=prose.end)
        return {"text": content.text, "blocks": content.blocks, "metadata": tagged}

    async def _start(self) -> None:
        prose, posted = self._next(), self.posted
        assert posted and self.prose
        self._prefers_stream = False  # If this fails, a post is tried first.
        recipient = {"recipient_user_id": self.prose.reader, "recipient_team_id": self.to.identity.team}
        chunks = prose_forms.chunks(markdown.defuse(prose.source))
        if await self.create(self.to.client.chat_startStream, chunks=chunks, **recipient):
            posted.streaming_since = clock.now()
            self._accepted(prose)

    async def _append(self) -> None:
        prose = self._next()
        if addition := prose_forms.addition(self._shown, prose):
            chunks = prose_forms.chunks(addition)
            await self._write(self.to.client.chat_appendStream, replace(prose, footer=[]), chunks=chunks)
        else:
            self._shown = None

    async def _stop(self) -> None:
        posted = self.posted
        assert posted
        prose = self._next() if self._unseen is not None and self._stream_takes_text else None
        addition = prose_forms.addition(self._shown, prose) if prose else None
        if prose and addition is not None:
            ending = prose_forms.chunks(addition + markdown.closing(prose.source))
            stopped = await self._write(
                self.to.client.chat_stopStream, prose, chunks=ending, blocks=prose.footer or None
            )
        else:
            self._stream_takes_text = False
            if stopped := await self.change(self.to.client.chat_stopStream):
                self._shown = None  # An edit follows, which also closes any open code fence.
        if stopped:
            posted.streaming_since = None
            self.to.owner.changed()

    async def _write(self, method: Method[...], prose: Prose, **arguments: object) -> bool:
        """After an unclear answer `_shown` is cleared, so that the same text is never appended twice."""
        try:
            if accepted := await self.change(method, **arguments):
                self._accepted(prose)
        except (RateLimited, Refused):
            raise
        except Exception:
            self._shown = None
            raise
        return accepted

    async def _rotate(self) -> None:
        """Close the stream before Slack does. What follows opens a new one."""
        await self._stop()
        await self._split()

    async def _split(self) -> None:
        if self._shown and self._may_split:
            self.to.owner.split_reply(self.key, self._shown.end)

    async def _call_off_post(self) -> None:
        self.forget()

    async def _abandon_stream(self) -> None:
        """Slack closes it by itself within five minutes."""
        assert self.posted
        self.posted.streaming_since = None
        self.to.owner.changed()

    async def _continue_below(self) -> None:
        assert self._shown and self.prose
        if self.prose.last:
            self.to.owner.split_reply(self.key, self._shown.end)
        elif self._unseen:
            self._leave_shown_text_above()
        else:
            self._shown = self.prose

    def _leave_shown_text_above(self) -> None:
        """Other messages follow this one, so the turn's text can't be cut here. This writer posts the rest."""
        assert self.wanted and isinstance(self.wanted.content, Prose)
        self._left_above = self.wanted.content.source.removesuffix(self._unseen or "")
        self.forget()
