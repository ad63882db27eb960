"""Reads the end of a task's history."""

from collections.abc import Callable
from dataclasses import replace

import structlog

from bot import clock
from bot.assistant import client, errors
from bot.assistant.client import Assistant
from bot.assistant.history import History, Snapshot
from bot.core.change import Input
from bot.core.evidence import HISTORY_LAG_S
from bot.core.notices import SetAside
from bot.core.rules.cards import HistoryShowedCards
from bot.core.rules.notifying import Say
from bot.core.rules.sending import MissedSendFound, OutsideTurnFound
from bot.core.rules.turns import TurnResumed
from bot.core.task import Task
from bot.core.turn import Turn
from bot.runtime.runner import TaskRunner
from bot.views import notes

SHORTEST_TURN = 3
"""The message before a turn, its prompt and its reply. Each open card is one more."""

log = structlog.get_logger()


async def read(runner: TaskRunner, assistant: Assistant) -> History:
    """Enough to bookmark a turn, and to look for each turn of ours whose fate is not known."""
    turns = filter(None, [runner.task.possible_turn, *runner.task.expected_turns])
    bookmarks = [turn.bookmark for turn in turns]

    def enough(page: History) -> bool:
        return page.can_bookmark and all(map(page.reaches, bookmarks))

    return await _read(runner, assistant, SHORTEST_TURN if bookmarks else 1, enough, urgent=False)


async def follow_any_turn(runner: TaskRunner, assistant: Assistant) -> None:
    """Has an idle task take up a turn that history shows."""
    task = runner.task
    if task.session.stage == "unused" or task.possible_turn or isinstance(task.halted, SetAside):
        return
    known = await read(runner, assistant)
    if runner.task.session.id == task.session.id and (found := unfollowed_turn(runner.task, known)):
        runner.commit(found)


def unfollowed_turn(task: Task, known: History) -> Input | None:
    """A turn that history shows and nobody follows: a send that came late, one that resumed, or one from outside."""
    for turn in (missed.turn for missed in task.missed):
        # Whoever cancelled a request here may have typed it into the dashboard since, and that must not be aborted.
        if known.received(turn.bookmark) and not (turn.stopped_by and known.last_prompt_is_from_elsewhere):
            return MissedSendFound(turn.id)
    if task.resumable and known.has_gone_on_with(task.resumable):
        return TurnResumed()
    return OutsideTurnFound(known.bookmark_running()) if known.turn_active else None


async def snapshot(runner: TaskRunner, assistant: Assistant, turn: Turn, *, urgent: bool = True) -> Snapshot:
    """An urgent read, as for a decision or a Stop, never waits for other sessions' large ones."""
    live = runner.live
    limit = max(SHORTEST_TURN + len(runner.task.open_cards), live.history_length + 1)
    page = await _read(runner, assistant, limit, lambda page: page.reaches(turn.bookmark), urgent=urgent)
    live.history_length, live.history_bytes = page.length_from(turn.bookmark), page.size
    found, stream = page.snapshot(turn.bookmark), live.transcript.stream
    if found.running:
        runner.live.mobilerun_turn_id = found.turn_id
    # Mobilerun accepted the turn, so history that has not heard of it yet is only behind.
    lagging = not found.begun and clock.now() - turn.started_at < HISTORY_LAG_S
    return replace(found, running=True) if lagging and not (stream and stream.finished) else found


def cards_in(found: Snapshot, turn: Turn, *, raise_new: bool) -> HistoryShowedCards:
    return HistoryShowedCards(turn.id, tuple(found.reply.asks), found.reply.from_the_start, raise_new)


async def _read(
    runner: TaskRunner, assistant: Assistant, limit: int, enough: Callable[[History], bool], *, urgent: bool
) -> History:
    session, live = runner.task.session.id, runner.live
    assert session
    async with live.reading_history(urgent=urgent) as hurry:
        if live.history_too_large and runner.task.turn:  # A turn only grows.
            raise errors.TooLarge(client.MOST_HISTORY_BYTES)
        try:
            return await assistant.history(session, limit, enough, hurry)
        except errors.TooLarge as error:
            live.history_too_large = True
            log.warning("a page of history is too large to read", limit_mb=error.limit_mb)
            runner.commit(Say(notes.history_too_large(error.limit_mb)))
            raise
