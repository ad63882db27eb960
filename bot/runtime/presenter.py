"""Shows one task in Slack: lays out its text, hands the views to the outbox, and drops what is fully shown."""

import asyncio
from collections.abc import Awaitable
from contextvars import Context
from typing import Protocol

import structlog

from bot import clock
from bot.core.change import Change, Input
from bot.core.ids import TurnId
from bot.core.notices import SetAside, Unreachable
from bot.core.rules.compact import ShownInSlack
from bot.core.rules.stopping import Halt
from bot.core.task import Task
from bot.core.turn import EndedTurn
from bot.runtime.live import Live
from bot.runtime.services import Services
from bot.runtime.status_line import StatusLine
from bot.runtime.transcript import Transcript
from bot.slack import markdown
from bot.slack.api import Refused, until_slack_answers
from bot.slack.outbox.outbox import Outbox
from bot.slack.outbox.wanted import Wanted
from bot.slack.outbox.writer import Destination
from bot.views import approval, endings, thread
from bot.views.layout import Display, Layout
from bot.views.status import LiveState

REDRAW_EVERY_S, REDRAW_WHILE_QUEUED_S = 0.03, 1

log = structlog.get_logger()


class Runner(Protocol):
    live: Live

    @property
    def task(self) -> Task: ...

    def commit(self, *inputs: Input) -> Awaitable[Change]: ...

    def save(self) -> Awaitable[None]: ...

    def drawn(self) -> None: ...


class Presenter:
    def __init__(self, runner: Runner, display: Display, services: Services, context: Context) -> None:
        self.display = display
        self._runner, self._services, self._context = runner, services, context
        self._redraw: asyncio.TimerHandle | None = None
        self._drawn_at = 0.0
        self._revision = 0
        self._asking_slack: asyncio.Task[None] | None = None
        task = runner.task
        self.link = services.identity.link(task.channel, task.root)
        shared = (services.slack, services.identity, services.directory, services.lanes, services.background)
        self.outbox = Outbox(Destination(*shared, self, display.posted, task.channel, task.root))
        self._status_line = StatusLine(display, self.outbox)

    @property
    def idle(self) -> bool:
        return not self._redraw and self.outbox.idle

    @property
    def live_state(self) -> LiveState:
        task, live, transcript = self._runner.task, self._runner.live, self._transcript
        stream = transcript.stream
        return LiveState(
            text=transcript.showable if task.turn else "",
            tool=stream.tool if stream and task.turn else None,
            trouble=live.lasting_trouble,
            queue_position=self._services.queue.position(task.key),
        )

    @property
    def _transcript(self) -> Transcript:
        """As far as the thread may show it."""
        return Transcript() if self._runner.task.has_an_outside_turn else self._runner.live.transcript

    def task_changed(self) -> None:
        """Lays out what is new at once, so that it is stored with the change."""
        task, layouts, transcript = self._runner.task, self.display.layouts, self._transcript
        if task.turn and task.turn.id not in layouts:
            layouts[task.turn.id], self._revision = Layout.after(task.turn.shown_before), transcript.revision
        for card in task.cards:
            if card.id not in layouts[card.turn].cards:
                layouts[card.turn].add_card(card.id, transcript.text, transcript.already_shown or 0)
        for turn in task.ended:
            if layouts[turn.id].ending_as_footer is None:
                self._lay_out_ending(turn, layouts[turn.id])
        for gone in layouts.keys() - {turn.id for turn in (task.turn, *task.ended) if turn}:
            del layouts[gone]
        self.redraw()

    def text_changed(self) -> None:
        """While more text could not be written anyway, drawing waits for `about_to_write`."""
        self.redraw(REDRAW_WHILE_QUEUED_S if self.outbox.text_is_queued else REDRAW_EVERY_S)

    def redraw(self, every_s: float = 0) -> None:
        """Draw soon, but no sooner than `every_s` after the last time."""
        due_at = self._drawn_at + every_s
        if not self._redraw or due_at < self._redraw.when():
            if self._redraw:
                self._redraw.cancel()
            self._redraw = asyncio.get_running_loop().call_at(due_at, self._draw, context=self._context)

    async def until_caught_up(self) -> None:
        """After a restart, until Slack has said how much of the turn's text it has. That text is never stored."""
        if asking := self._ask_slack():
            await asyncio.wait([asking])

    # What the outbox asks of its owner.

    async def save(self) -> None:
        await self._runner.save()

    def changed(self) -> None:
        self._runner.save()
        self.redraw()

    def about_to_write(self) -> None:
        if self._redraw:
            self._context.copy().run(self._draw)

    def written(self) -> None:
        self.redraw(REDRAW_EVERY_S)

    def split_reply(self, key: str, offset: int) -> None:
        for turn, text in self._texts(self._runner.live.transcript.text).items():
            layout = self.display.layouts[turn]
            if layout.segments and layout.segments[-1].key(turn) == key:
                layout.cut_at(text, offset)
                if layout.ending_as_footer and not text[offset:].strip():
                    layout.ending_as_footer = False
        self.changed()
        self.about_to_write()

    def unreachable(self, reason: str) -> None:
        self._runner.commit(Halt(Unreachable(reason), self._services.identity.bot_user))

    def _draw(self) -> None:
        if self._redraw:
            self._redraw.cancel()
        self._redraw, self._drawn_at = None, clock.monotonic()
        if self._services.background.closed:
            return
        structlog.contextvars.bind_contextvars(session=self._runner.task.session.id)
        self._ask_slack()
        try:
            wanted, text = self._wanted()
        except Exception:
            if not isinstance(self._runner.task.halted, SetAside):
                log.exception("a task can't be drawn, and is set aside")
                self._runner.commit(Halt(SetAside(), self._services.identity.bot_user))
            wanted, text = thread.bare_messages(self._runner.task, self.link), ""
        self.outbox.show(wanted, thread.reaction(self._runner.task))
        self._drop_what_is_shown(wanted, text)
        self._runner.drawn()

    def _wanted(self) -> tuple[list[Wanted], str]:
        task, state, transcript = self._runner.task, self.live_state, self._transcript
        if task.turn:
            layout = self.display.layouts[task.turn.id]
            if revised := transcript.revision != self._revision and transcript.caught_up:
                self._revision = transcript.revision
                layout.revise(task.turn.id, transcript.text, self.display.posted)
            if layout.make_room(state.text) or revised:
                self._runner.save()
        wanted = thread.messages(task, self.display.layouts, state, self._services.policy, self._services.identity)
        if line := thread.status_line(task, state, self._services.policy):
            wanted += self._status_line.placed(line, len(state.text))
        return wanted, state.text

    def _lay_out_ending(self, turn: EndedTurn, layout: Layout) -> None:
        text = thread.whole_text(turn)
        if turn.reply.starts_at:
            layout.cut_at(text, turn.reply.starts_at)
        elif text or self._runner.live.transcript.revision != self._revision:
            layout.revise(turn.id, text, self.display.posted)
        layout.make_room(text)
        has_a_last_message = markdown.page("", text[layout.segments[-1].start :])
        layout.ending_as_footer = bool(has_a_last_message) and not endings.needs_a_message(turn)

    def _drop_what_is_shown(self, wanted: list[Wanted], live_text: str) -> None:
        task, settled = self._runner.task, self.outbox.settled
        for turn, text in self._texts(live_text).items():
            if self.display.layouts[turn].settle(turn, len(text), settled, self.display.posted):
                self.changed()
        cards = [
            card
            for card in task.cards
            if card.closed and all(settled(each.key) for each in wanted if each.key.startswith(thread.card_key(card)))
        ]
        shown = ShownInSlack(
            notices=frozenset(notice.id for notice in task.notices if settled(notice.id)),
            cards=frozenset(card.id for card in cards),
            masked={card.id: approval.masked(card) for card in cards if card.has_an_offer},
            replies=frozenset(turn.id for turn in task.ended if self.display.layouts[turn.id].all_shown),
            endings=frozenset(turn.id for turn in task.ended if settled(thread.ending_key(turn))),
        )
        if shown != ShownInSlack():
            self._runner.commit(shown)

    def _texts(self, live_text: str) -> dict[TurnId, str]:
        task = self._runner.task
        return {turn.id: thread.whole_text(turn) for turn in task.ended} | (
            {task.turn.id: live_text} if task.turn else {}
        )

    def _ask_slack(self) -> asyncio.Task[None] | None:
        turn, transcript = self._runner.task.turn, self._runner.live.transcript

        async def ask(turn: TurnId) -> None:
            last = self.display.layouts[turn].segments[-1]
            try:
                shown = await until_slack_answers(self.outbox.shown_up_to, last.key(turn), last.start)
            except Refused:
                shown = last.start
            transcript.already_shown = shown
            self.redraw()

        if turn and transcript.already_shown is None and not self._asking_slack and self._drawn_at:
            self._asking_slack = self._services.background.spawn(ask(turn.id))
        return self._asking_slack
