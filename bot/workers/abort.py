"""Aborts a stopped turn, again and again until it is over. It needs no other job to be working."""

import asyncio
from contextlib import suppress

from bot.assistant import errors
from bot.assistant.client import Assistant
from bot.core.notices import SetAside
from bot.core.rules.stopping import AbortedAfterSetAside
from bot.core.turn import Turn
from bot.runtime import history
from bot.runtime.runner import TaskRunner

AGAIN_EVERY_S = 2
HISTORY_WITHIN_S = 1


async def abort(runner: TaskRunner, assistant: Assistant) -> None:
    live = runner.live
    while (turn := runner.task.possible_turn) and turn.stopped_by and (session := runner.task.session.id):
        set_aside, over = isinstance(runner.task.halted, SetAside), False
        try:
            # A task that is set aside may be failing on its history.
            over = not set_aside and await _has_ended(runner, assistant, turn)
            if not over:
                async with live.aborting:
                    if runner.task.stopped_by:
                        await assistant.abort(session, live.mobilerun_turn_id)
                        over, live.abort_accepted = True, runner.task.stopped_by is not None
        except errors.Gone:
            over = True
        except errors.AssistantError:
            pass
        if set_aside and over:
            await runner.commit(AbortedAfterSetAside())
        live.worth_a_look.set()
        await runner.until(lambda task: not task.stopped_by, AGAIN_EVERY_S)
    await runner.commit(AbortedAfterSetAside())  # A decision may have been in flight when its turn ended.


async def _has_ended(runner: TaskRunner, assistant: Assistant, turn: Turn) -> bool:
    """Asked so that an abort does not hit someone's later turn. If history is down or slow, the abort goes anyway."""
    with suppress(errors.AssistantError, TimeoutError):
        async with asyncio.timeout(HISTORY_WITHIN_S):
            snapshot = await history.snapshot(runner, assistant, turn)
            return snapshot.begun and not snapshot.running
    return False
