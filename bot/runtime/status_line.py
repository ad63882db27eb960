"""Keeps the status line, with its Stop, near the newest message of a long thread."""

from dataclasses import replace

from bot import clock
from bot.slack.budget import Priority
from bot.slack.outbox.outbox import Outbox
from bot.slack.outbox.wanted import Wanted
from bot.views.layout import Display

MOVES_AFTER_S = 60
"""A new message may notify those who follow the thread, so it does not move more often than this."""
FAR_IN_MESSAGES, FAR_IN_CHARS = 2, 1500


class StatusLine:
    def __init__(self, display: Display, outbox: Outbox) -> None:
        self._display, self._outbox = display, outbox
        self._since: tuple[str, int] | None = None
        """The line's `ts`, and the length of the reply when it was first seen there."""
        self._below: set[str] = set()

    def placed(self, line: Wanted, text_length: int) -> list[Wanted]:
        """The line where it is, and also where it is moving to. It leaves only once it has arrived there."""
        here, lower = (replace(line, key=self._key(line, moves)) for moves in (0, 1))
        if self._outbox.ts_of(lower.key):
            self._display.status_moves += 1
            return [lower]
        if lower.key in self._display.posted.messages or self._is_far_up(here.key, text_length):
            return [here, replace(lower, priority=Priority.COSMETIC)]
        return [here]

    def _key(self, line: Wanted, further_moves: int) -> str:
        moves = self._display.status_moves + further_moves
        return f"{line.key}:{moves}" if moves else line.key

    def _is_far_up(self, key: str, text_length: int) -> bool:
        if not (ts := self._outbox.ts_of(key)):
            return False
        if not self._since or self._since[0] != ts:
            self._since, self._below = (ts, text_length), set()
        posted = (each.ts for each in self._display.posted.messages.values() if each.in_thread and each.ts)
        self._below.update(other for other in posted if float(other) > float(ts))
        far = len(self._below) >= FAR_IN_MESSAGES or (self._below and text_length - self._since[1] > FAR_IN_CHARS)
        return bool(far) and clock.now() - float(ts) > MOVES_AFTER_S
