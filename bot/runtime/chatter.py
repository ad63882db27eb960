"""Keeps text that is not for the bot out of the store. Slack sends every reply in every channel that the bot is in."""

import asyncio
from collections import defaultdict, deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from bot import clock
from bot.background import Background
from bot.core.ids import MessageTs, TaskKey, UserId
from bot.core.post import Post
from bot.runtime.authority import Authority
from bot.slack import events, intent, markup
from bot.slack.events import MessageDeleted, MessageEdited, MessageEvent, MessagePosted
from bot.store import task_json
from bot.store.errors import StoreError
from bot.store.inbox import Inbox
from bot.store.threads import Threads

AWAIT_A_MENTION_S = 70
"""A reply may overtake the mention that starts its task, which Slack tries again after a minute."""
LOOK_EVERY_S = 1
MOST_KEPT = 10_000


@dataclass
class _Thread:
    starters: dict[UserId, float] = field(default_factory=dict)
    """Whoever started its task, or may be about to, and when. Only they can follow up without a mention."""
    unsent: set[MessageTs] = field(default_factory=set)

    def mentioned_in(self, post: Post) -> None:
        self.starters[post.user] = min(float(post.ts), self.starters.get(post.user, float(post.ts)))


class Chatter:
    def __init__(
        self, bot_user: UserId, authority: Authority, threads: Threads, inbox: Inbox, background: Background
    ) -> None:
        self._bot_user, self._authority = bot_user, authority
        self._threads, self._inbox, self._background = threads, inbox, background
        self._asked: dict[TaskKey, asyncio.Future[_Thread]] = {}
        self._asking = self._watching = False
        self._early: deque[tuple[float, MessagePosted | MessageEdited]] = deque(maxlen=MOST_KEPT)

    async def sift(self, event: MessageEvent) -> MessageEvent | None:
        """As much of a live event as is to be stored now."""
        if isinstance(event, MessageDeleted) or event.mentioned:
            return event
        thread = await self._thread(event.task)
        if kept := self._kept(event, thread):
            return kept
        if not self._authority.serves(event.channel):
            return None
        if isinstance(event, MessagePosted) and (textless := self._without_text(event)).post.text:
            return textless  # A stop must be there before the mention that it has overtaken.
        if not thread.starters:
            self._early.append((clock.now(), event))
            if not self._watching:
                self._watching = True
                self._background.spawn(self._watch_for_mentions())
        return None

    async def sift_missed(self, key: TaskKey, found: Sequence[MessagePosted]) -> list[MessageEvent]:
        """The same for a thread's missed messages, oldest first."""
        known = await self._thread(key) if not all(event.mentioned for event in found) else _Thread()
        thread, kept = _Thread(dict(known.starters)), []
        for event in found:
            if event.mentioned and not known.starters:
                thread.mentioned_in(event.post)
            kept.append(event if event.mentioned else self._kept(event, thread))
        return [event for event in kept if event]

    def _kept(self, event: MessagePosted | MessageEdited, thread: _Thread) -> MessageEvent | None:
        post, written_at = event.post, float(event.post.ts)
        if not any(started_at < written_at for started_at in thread.starters.values()) and post.ts not in thread.unsent:
            return None
        by_a_starter = thread.starters.get(post.user, written_at) < written_at
        if (by_a_starter or post.ts in thread.unsent) and self._authority.serves(event.channel):
            return event
        return self._without_text(event) if isinstance(event, MessagePosted) else None

    def _without_text(self, event: MessagePosted) -> MessagePosted:
        """Who spoke, and in fixed words what kind of stop it was, if any."""
        post, text = event.post, ""
        if not markup.opens_with_mention(post.text) and (said := intent.read_stop(post.text, self._bot_user)):
            text = ("stop" if said.literal else "cancel") + (". More followed" if said.rest else "")
        attached = "attached" if text and (post.files or post.attached) else ""
        return event.model_copy(update={"post": Post(post.ts, post.user, text, attached, app=post.app)})

    async def _watch_for_mentions(self) -> None:
        """One query a second, however many replies wait in memory."""
        while self._early:
            await asyncio.sleep(LOOK_EVERY_S)
            with suppress(StoreError):
                looked_at = clock.now()
                mentioned = await self._threads.mentioned_since(self._early[0][0] - AWAIT_A_MENTION_S)
                for key in mentioned.intersection(event.task for _, event in self._early):
                    await self._take_early(key)
                while self._early and self._early[0][0] < looked_at - AWAIT_A_MENTION_S:
                    self._early.popleft()
        self._watching = False

    async def _take_early(self, key: TaskKey) -> None:
        thread = await self._thread(key)
        its = [event for _, event in self._early if event.task == key]
        kept = filter(None, (self._kept(event, thread) for event in its))
        await self._inbox.add_all([events.as_row(event) for event in kept])
        self._early = deque((entry for entry in self._early if entry[1] not in its), MOST_KEPT)

    async def _thread(self, key: TaskKey) -> _Thread:
        answer = self._asked.setdefault(key, asyncio.get_running_loop().create_future())
        if not self._asking:
            self._asking = True
            self._background.spawn(self._ask())
        return await asyncio.shield(answer)

    async def _ask(self) -> None:
        """Replies that arrive during one query share the next."""
        while self._asked:
            asked, self._asked = self._asked, {}
            try:
                threads = _threads_in(await self._threads.records_and_mentions(list(asked)))
            except Exception as error:
                for answer in asked.values():
                    answer.set_exception(error)
            else:
                for key, answer in asked.items():
                    answer.set_result(threads[key])
        self._asking = False


def _threads_in(rows: Sequence[tuple[str, bool, str]]) -> defaultdict[str, _Thread]:
    threads, tasks = defaultdict[str, _Thread](_Thread), {}
    for key, is_record, body in rows:
        try:
            if is_record and (people := (task := task_json.load(body)).participants).starter:
                started_at = min(map(float, people.handled_ts), default=0)
                tasks[key] = _Thread({people.starter: started_at}, {each.post.ts for each in task.requests.all})
            elif not is_record and isinstance(mention := events.from_json(body), MessagePosted):
                threads[key].mentioned_in(mention.post)
        except ValueError:  # Its task is set aside, and whoever writes there is told so.
            tasks[key] = _Thread({UserId(""): 0})
    threads.update(tasks)
    return threads
