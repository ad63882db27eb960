"""What is known of a task only in memory, because Mobilerun can tell it again."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from bot import clock
from bot.assistant.stream import Stream
from bot.runtime.transcript import Transcript
from bot.views.status import Trouble

TROUBLE_AFTER_S = 10


class Live:
    def __init__(self, transcript: Transcript, redraw: Callable[[], None]) -> None:
        self.transcript = transcript
        self.fresh_stream: Stream | None = None
        """The stream that a send opened, until the job that follows the turn takes it."""
        self.mobilerun_turn_id: str | None = None
        self.abort_accepted = False
        self.aborting = asyncio.Lock()
        self.history_length = 0
        """How many messages it last took to reach the start of the turn."""
        self.history_bytes = 0
        self.history_too_large = False
        self.worth_a_look = asyncio.Event()
        """Makes the job that follows the turn read history now, and not at its next poll."""
        self._reading_history = asyncio.Lock()
        self._urgent_readers = 0
        self._urgent = asyncio.Event()
        self._redraw = redraw
        self._trouble: Trouble | None = None
        self._trouble_since = 0.0
        self._trouble_timer: asyncio.Handle | None = None

    @property
    def lasting_trouble(self) -> Trouble | None:
        return self._trouble if clock.monotonic() - self._trouble_since > TROUBLE_AFTER_S else None

    def begin_turn(self) -> None:
        self.transcript, self.mobilerun_turn_id, self.abort_accepted = Transcript(), None, False
        self.history_length, self.history_bytes, self.history_too_large = 0, 0, False

    @asynccontextmanager
    async def reading_history(self, *, urgent: bool) -> AsyncIterator[asyncio.Event]:
        """One read at a time, so that a later answer is never an older one.

        The event is set while an urgent read is under way or waits, and so hurries the reads before it too.
        """
        self._urgent_readers += urgent
        if urgent:
            self._urgent.set()
        try:
            async with self._reading_history:
                yield self._urgent
        finally:
            self._urgent_readers -= urgent
            if not self._urgent_readers:
                self._urgent.clear()

    def note_trouble(self, trouble: Trouble | None) -> None:
        """What is wrong with Mobilerun. The status line says so if it lasts."""
        if trouble != self._trouble:
            self._trouble, self._trouble_since = trouble, clock.monotonic()
            self._redraw()
            if self._trouble_timer:
                self._trouble_timer.cancel()
            if trouble:
                self._trouble_timer = asyncio.get_running_loop().call_later(TROUBLE_AFTER_S + 0.1, self._redraw)
