"""Reads a task's history, for all of its workers."""

from dataclasses import replace

from bot import clock
from bot.assistant.client import Assistant
from bot.assistant.history import History, Snapshot
from bot.core.evidence import HISTORY_LAG_S
from bot.core.rules.cards import HistoryShowedCards
from bot.core.turn import Turn
from bot.runtime.runner import TaskRunner


async def read(runner: TaskRunner, assistant: Assistant) -> History:
    session = runner.task.session.id
    assert session
    async with runner.live.reading_history:
        return await assistant.history(session)


async def snapshot(runner: TaskRunner, assistant: Assistant, turn: Turn) -> Snapshot:
    found, stream = (await read(runner, assistant)).snapshot(turn.bookmark), runner.live.transcript.stream
    if found.running:
        runner.live.mobilerun_turn_id = found.turn_id
    # Mobilerun accepted the turn, so history that has not heard of it yet is only behind.
    lagging = not found.begun and clock.now() - turn.started_at < HISTORY_LAG_S
    return replace(found, running=True) if lagging and not (stream and stream.finished) else found


def cards_in(found: Snapshot, turn: Turn, *, raise_new: bool) -> HistoryShowedCards:
    return HistoryShowedCards(turn.id, tuple(found.reply.asks), found.reply.from_the_start, raise_new)
