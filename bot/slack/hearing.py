"""Whether Slack's events are reaching this process, and since when they have done so without a break."""

import asyncio

from bot import clock

LONG_SILENCE_S = 240
"""A longer silence may hide a lost event. After a shorter break, Slack's last retry still delivers it."""
DELIVERED_WITHIN_S = 10
"""A message that takes longer shows that events have been lost."""


class Hearing:
    def __init__(self) -> None:
        self.listening = True
        """False while Socket Mode has no connection."""
        self.interrupted_at = self.heard_at = clock.now()
        self.steady_since = self.heard_at
        """The end of the last interruption or long silence."""
        self.times_deaf = 0
        self.catching_up = False
        self.changed = asyncio.Event()
        self._retries_end_at = self._silence_ended_at = 0.0

    @property
    def facts(self) -> dict[str, object]:
        silent_s = round(clock.now() - self.heard_at)
        return {"silent_for_s": silent_s, "catching_up": self.catching_up, "times_found_deaf": self.times_deaf}

    def heard(self) -> None:
        now = clock.now()
        if now - self.heard_at > LONG_SILENCE_S:
            self.steady_since = self._silence_ended_at = now
        self.heard_at = now

    def heard_message(self, written_at: float) -> None:
        """A message that was written during a long silence, and arrives only now, shows that the bot was deaf."""
        if self.interrupted_at < written_at < self._silence_ended_at - DELIVERED_WITHIN_S:
            self.found_deaf()

    def interrupted(self, *, listening: bool | None = None) -> None:
        """Events up to now may have been lost."""
        self.listening = self.listening if listening is None else listening
        self.interrupted_at = self.steady_since = clock.now()
        self.changed.set()

    def not_stored(self) -> None:
        """Slack will send the event again, but only for a few minutes, so it counts as lost after those."""
        self.steady_since = now = clock.now()
        if now > self._retries_end_at:
            self._retries_end_at = now + LONG_SILENCE_S
            asyncio.get_running_loop().call_later(LONG_SILENCE_S, self.interrupted)

    def found_deaf(self) -> None:
        self.times_deaf += 1
        self.interrupted()
