"""One turn at a time in a session of the check's own, noting all that was not expected. It decides no approval."""

import asyncio
from collections.abc import Callable

from bot import clock
from bot.assistant import expectations
from bot.assistant.client import Assistant
from bot.assistant.history import History
from bot.assistant.reply import Reply
from bot.assistant.stream import Stream
from bot.cli.live.steps import expect
from bot.cli.report import NotChecked
from bot.core.ids import SessionId
from bot.core.turn import Bookmark

ACTS_WITHIN_S = 180
HISTORY_WITHIN_S = 30


class Probe:
    def __init__(self, assistant: Assistant, session_id: SessionId) -> None:
        self.assistant, self.session_id = assistant, session_id
        self.reply = Reply()
        self.bookmark = Bookmark(after=None)
        self.surprises: list[str] = []
        self.frames_read = 0
        self._stream: Stream | None = None

    async def start(self, prompt: str) -> None:
        history = await self.end_turn()
        if history.has_an_open_turn:
            raise NotChecked("the turn before it could not be ended")
        self.bookmark = history.bookmark_next(prompt)
        self._listen_to(await self.assistant.send(self.session_id, prompt))

    async def attach(self) -> bool:
        """Drop the connection and open another, as a restart would. False if Mobilerun has no turn to show."""
        await self.hang_up()
        if stream := await self.assistant.attach(self.session_id):
            self._listen_to(stream)
        return stream is not None

    async def read_until(self, enough: Callable[[Reply], object]) -> bool:
        """False if the stream ends first. Raises TimeoutError if it does neither."""
        async with asyncio.timeout(ACTS_WITHIN_S):
            while not enough(self.reply):
                if (frame := await anext(self._frames, None)) is None:
                    return False
                self.frames_read += 1
                self.surprises += expectations.feed(self.reply, frame, "frame")
        return True

    async def follow(self, enough: Callable[[Reply], object] = lambda _reply: False) -> None:
        """Read until `enough`, a new card or the end. A slow turn, or one that wants an approval, is `NotChecked`."""
        known = len(self.reply.asks)
        try:
            await self.read_until(lambda reply: enough(reply) or len(reply.asks) > known)
        except TimeoutError:
            listed = (await self.history()).snapshot(self.bookmark)
            expect(listed.running, "History says that the turn is over, but its stream stayed open.")
            unseen = [ask for ask in listed.reply.asks if not any(map(ask.is_same, self.reply.asks))]
            expect(not unseen, "History lists a card that the stream did not show.")
            raise NotChecked(f"the assistant did not get that far in {ACTS_WITHIN_S} s") from None
        if any(ask.approval for ask in self.reply.asks):
            raise NotChecked("the assistant asked for an approval, which this check never gives")

    async def history(self, settled: Callable[[History], object] = lambda _history: True) -> History:
        """History once it is settled, or else as it stands after the wait. It may lag behind the stream."""
        deadline = clock.monotonic() + HISTORY_WITHIN_S
        while not settled(history := await self.assistant.history(self.session_id)) and clock.monotonic() < deadline:
            await asyncio.sleep(1)
        self.surprises += expectations.in_history(history)
        return history

    async def end_turn(self) -> History:
        await self.hang_up()
        if (history := await self.history()).has_an_open_turn:
            await self.assistant.abort(self.session_id, None)
            history = await self.history(lambda history: not history.has_an_open_turn)
        return history

    async def hang_up(self) -> None:
        stream, self._stream = self._stream, None
        if stream:
            self.surprises += ["A frame was not a JSON object."] * stream.unreadable_frames
            await stream.aclose()

    def _listen_to(self, stream: Stream) -> None:
        self._stream, self._frames, self.reply = stream, stream.frames(), Reply()
