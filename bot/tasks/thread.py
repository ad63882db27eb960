"""A task in memory: its record, the work running for it, and the outbox that shows it."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from contextvars import Context
from dataclasses import replace

import structlog

from bot import clock
from bot.assistant.history import History, Snapshot
from bot.slack.api import SlackError
from bot.slack.budget import Priority
from bot.slack.outbox.message import ROOT_DELETED
from bot.slack.outbox.outbox import Outbox
from bot.slack.outbox.writer import Destination
from bot.state import Card, Notice, Task, Turn
from bot.store import audit
from bot.tasks import forgetting, trail
from bot.tasks.journal import Journal
from bot.tasks.services import Services
from bot.tasks.transcript import Transcript
from bot.views import notes, reply
from bot.views import thread as thread_view
from bot.views.status import Moment, Trouble

REDRAW_EVERY_S, REDRAW_WHILE_QUEUED_S = 0.03, 1
TROUBLE_AFTER_S = 10
HISTORY_LAG_S = 60

log = structlog.get_logger()


class Thread:
    def __init__(self, task: Task, services: Services, journal: Journal, on_change: Callable[["Thread"], None]) -> None:
        self.task = task
        self.services = services
        self.transcript = Transcript(already_shown=None if task.turn else 0)
        self.attention = asyncio.Event()
        """Set when something has happened that whoever runs the turn should look at."""
        self.outbox = Outbox(
            Destination(
                services.slack,
                services.identity,
                services.directory,
                services.lanes,
                services.background,
                owner=self,
                posted_messages=task.placements,
                channel=task.channel,
                root=task.root,
            )
        )
        self._journal = journal
        self._on_change = on_change
        self._workers: dict[str, asyncio.Task[None]] = {}
        self._reading_history = asyncio.Lock()
        self._trouble: Trouble | None = None
        self._trouble_since = 0.0
        self._trouble_timer: asyncio.Handle | None = None
        self._redraw: asyncio.TimerHandle | None = None
        self._drawn_at = 0.0
        self._context = Context()
        self._context.run(structlog.contextvars.bind_contextvars, thread=task.key)

    @property
    def link(self) -> str:
        return self.services.identity.link(self.task.channel, self.task.root or "")

    @property
    def at_rest(self) -> bool:
        return not (self.task.busy or self._workers or self._redraw) and self.outbox.idle

    @property
    def moment(self) -> Moment:
        stream = self.transcript.stream
        return Moment(
            text=self.transcript.showable if self.task.turn else "",
            tool=stream.tool if stream else None,
            trouble=self._trouble if clock.monotonic() - self._trouble_since > TROUBLE_AFTER_S else None,
            place_in_queue=self.services.slots.place(self.task.key),
        )

    def changed(self) -> None:
        """Call after any change to the task. It is stored and shown soon, and work that is due starts."""
        self._journal.changed(self)
        self.redraw()

    async def save(self) -> None:
        self.changed()
        await self._journal.written()

    def redraw(self, every_s: float = 0) -> None:
        """Draw soon, but no sooner than `every_s` after the last time."""
        self.draw_by(self._drawn_at + every_s)

    def draw_by(self, due_at: float) -> None:
        if not self._redraw or due_at < self._redraw.when():
            if self._redraw:
                self._redraw.cancel()
            self._redraw = asyncio.get_running_loop().call_at(due_at, self.draw, context=self._context)

    def grew(self) -> None:
        """More text has come. While it could not be written anyway, drawing waits for `about_to_write`."""
        self.redraw(REDRAW_WHILE_QUEUED_S if self.outbox.text_is_queued else REDRAW_EVERY_S)

    def draw(self) -> None:
        if self._redraw:
            self._redraw.cancel()
        self._redraw, self._drawn_at = None, clock.monotonic()
        if self.services.background.closed:
            return
        task, moment = self.task, self.moment
        structlog.contextvars.bind_contextvars(session=task.session)
        if task.turn and (places := reply.with_room(task.turn.places, moment.text)) != task.turn.places:
            task.turn.places = places
            self._journal.changed(self)
        wanted = thread_view.messages(task, moment, self.services.policy, self.link)
        self.outbox.show(wanted, thread_view.reaction(task))
        if forgetting.drop_what_is_shown(task, moment.text, wanted, self.outbox):
            self.changed()
        self._on_change(self)

    def ensure(self, name: str, work: Callable[[], Awaitable[None]]) -> asyncio.Task[None]:
        """Run the work unless it is running. If it fails it runs again, so it must start from the record."""
        if name not in self._workers:
            self._workers[name] = self._context.copy().run(self.services.background.spawn, self._persist(name, work))
        return self._workers[name]

    def working_on(self, prefix: str) -> list[asyncio.Task[None]]:
        return [worker for name, worker in self._workers.items() if name.startswith(prefix)]

    async def history(self) -> History:
        assert self.task.session
        async with self._reading_history:  # So that a later answer is never an older one.
            return await self.services.assistant.history(self.task.session)

    async def snapshot(self, turn: Turn) -> Snapshot:
        snapshot, stream = (await self.history()).snapshot(turn.bookmark), self.transcript.stream
        # Mobilerun accepted the turn, so history that has not heard of it yet is only behind.
        lagging = not snapshot.begun and clock.now() - turn.started_at < HISTORY_LAG_S
        return replace(snapshot, running=True) if lagging and not (stream and stream.finished) else snapshot

    def note_trouble(self, trouble: Trouble | None) -> None:
        """What is wrong with Mobilerun. The status line says so if it lasts."""
        if trouble != self._trouble:
            self._trouble, self._trouble_since = trouble, clock.monotonic()
            self.redraw()
            if self._trouble_timer:
                self._trouble_timer.cancel()
            if trouble:
                self._trouble_timer = asyncio.get_running_loop().call_later(TROUBLE_AFTER_S + 0.1, self.redraw)

    def say(self, markup: str, to: str | None = None) -> None:
        self.task.notices.append(Notice(markup=markup, to=to))
        self.changed()

    def whisper(self, user: str, markup: str, channel: str | None, thread_ts: str | None) -> None:
        """Tell one person, where they acted. The Home tab has no channel, so that goes by direct message."""

        async def post(channel: str) -> None:
            slack = self.services.slack
            with suppress(SlackError):
                await slack.call(
                    slack.client.chat_postEphemeral,
                    Priority.PROMPT,
                    channel=channel,
                    thread_ts=thread_ts,
                    user=user,
                    text=markup,
                )

        if channel:
            self.services.background.spawn(post(channel))
        else:
            self.say(markup, to=user)

    def record(
        self,
        event: audit.Event,
        about: Card | audit.Entry | None,
        person: str = "",
        choice: str = "",
        place: str = "",
        detail: str = "",
    ) -> None:
        team = self.services.identity.team
        self._journal.append(trail.entry(team, self.task, event, about, person, choice, place, detail))

    def about_to_write(self) -> None:
        if self._redraw:
            self._context.copy().run(self.draw)

    def written(self) -> None:
        self.redraw(REDRAW_EVERY_S)

    def split_reply(self, key: str, offset: int) -> None:
        for turn in self.task.turns:
            if turn.places and reply.key(turn, turn.places[-1]) == key:
                text = turn.ending.text if turn.ending else self.transcript.text
                turn.places = reply.cut_at(turn.places, text, offset)
                if turn.ending and not text[offset:].strip():
                    turn.ending.as_footer = False
        self.changed()
        self.about_to_write()

    def unreachable(self, reason: str) -> None:
        """Nobody could see the task's replies or questions, so it is stopped."""
        task = self.task
        if task.unreachable:
            return
        task.unreachable = reason
        turn = task.stoppable
        requests = [
            *(turn.requests if turn else []),
            *task.waiting,
            *(request for ended in task.turns for request in ended.requests),
        ]
        told = [task.opening.user] if task.opening else [request.post.user for request in requests]
        if task.busy or reason != ROOT_DELETED:
            for user in dict.fromkeys(told):
                self.say(notes.unreachable(reason, self.link if task.root else None), to=user)
        if turn:
            turn.stopped_by = turn.stopped_by or self.services.identity.bot_user
        task.waiting, task.holds, task.opening, task.continuable = [], [], None, None
        self.attention.set()
        self.changed()

    async def _persist(self, name: str, work: Callable[[], Awaitable[None]]) -> None:
        for pause in clock.backoff(1, 60):
            try:
                await work()
                break
            except Exception:
                log.exception("work on a task failed, and will be tried again", work=name.partition(":")[0])
                await asyncio.sleep(pause)
        del self._workers[name]
        self.redraw()
