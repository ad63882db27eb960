"""Virtual time around real sockets."""

import asyncio
import time

import aiosqlite


class VirtualTime:
    """Runs at normal speed while anything is busy, and leaps to the next timer when nothing is."""

    def __init__(self, monkeypatch):
        loop = asyncio.get_running_loop()
        self._leapt = self._skipped = 0.0
        self._in_threads = 0
        select, in_executor, in_sqlite = loop._selector.select, loop.run_in_executor, aiosqlite.Connection._execute

        def select_or_leap(timeout):
            if not timeout or self._in_threads:
                return select(timeout)
            if ready := select(0.001 if timeout > 0.1 else 0):
                return ready
            self._leapt += min(timeout, 1)
            return []

        monkeypatch.setattr(loop._selector, "select", select_or_leap)
        # Not undone: the loop's clock must not run backwards while it closes.
        loop.time = lambda: time.monotonic() + self._leapt
        monkeypatch.setattr(
            loop, "run_in_executor", lambda *call: asyncio.ensure_future(self._busy(in_executor(*call)))
        )
        monkeypatch.setattr(
            aiosqlite.Connection, "_execute", lambda *call, **named: self._busy(in_sqlite(*call, **named))
        )
        monkeypatch.setattr("bot.clock.now", self.now)

    def now(self):
        return time.time() + self._leapt + self._skipped

    def skip(self, seconds):
        """Moves the calendar, but fires no timer: as if the machine had been off."""
        self._skipped += seconds

    async def passes(self, seconds):
        await asyncio.sleep(seconds)

    async def _busy(self, work):
        self._in_threads += 1
        try:
            return await work
        finally:
            self._in_threads -= 1


def speed_up(loop, speed, epoch):
    """For several processes at once, where nobody knows that all are idle. Returns the calendar's clock."""
    select = loop._selector.select
    loop._selector.select = lambda timeout: select(timeout and timeout / speed)
    started_at = time.monotonic()
    loop.time = lambda: started_at + (time.monotonic() - started_at) * speed
    return lambda: epoch + (time.time() - epoch) * speed
