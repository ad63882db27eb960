"""Reads one stream of a turn: its text goes to the transcript, and its cards to the core."""

from collections.abc import Callable

import structlog

from bot.assistant import errors
from bot.assistant.reply import Reply, UnreadableFrame
from bot.assistant.stream import Stream, shape
from bot.core.ids import TurnId
from bot.core.rules.cards import StreamRetractedCards, StreamShowedCards
from bot.runtime.presenter import REDRAW_EVERY_S
from bot.runtime.runner import TaskRunner

log = structlog.get_logger()


class Listener:
    def __init__(self, runner: TaskRunner, turn: TurnId, on_file: Callable[[], None], *, from_the_start: bool) -> None:
        self.reply = Reply()
        self.reply.from_the_start = from_the_start
        self.frames = 0
        """How many have come, not counting those that may be mere heartbeats."""
        self.frame_too_large = False
        self._runner, self._turn, self._on_file = runner, turn, on_file
        self._reported: StreamShowedCards = StreamShowedCards(turn, ())
        runner.live.transcript.follow(self.reply)

    async def read(self, stream: Stream) -> None:
        try:
            async for frame in stream.frames():
                try:
                    self.reply.feed(frame)
                except UnreadableFrame:
                    log.warning("skipped a frame", shape=shape(frame))
                    continue
                self._react(frame["type"])
        except errors.FrameTooLarge:
            log.warning("a frame is too large; following the turn through history instead")
            self.frame_too_large = True
        except errors.Unavailable:
            log.info("the stream was cut")
        finally:
            self._runner.live.worth_a_look.set()

    def report_cards(self) -> None:
        if (seen := StreamShowedCards(self._turn, tuple(self.reply.asks))) != self._reported:
            self._reported = seen
            self._runner.commit(seen)

    def _react(self, kind: str) -> None:
        runner = self._runner
        self.frames += not kind.startswith("data-")
        if kind.endswith("-delta"):
            return runner.presenter.text_changed()
        runner.presenter.redraw(REDRAW_EVERY_S)
        if kind == "reset-step":
            runner.commit(StreamRetractedCards(self._turn, tuple(self.reply.retractions[-1].asks)))
        elif kind == "file":
            self._on_file()
        elif "tool" in kind and runner.live.transcript.in_step:
            self.report_cards()
        elif "tool" in kind or kind == "finish":
            # History has the outcome, and the text above a card if this stream lacks some of it.
            runner.live.worth_a_look.set()
        return None
