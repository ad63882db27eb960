"""Reads a running turn from its stream, for when history does not show it."""

import asyncio
from contextlib import aclosing, suppress

from bot import clock
from bot.assistant import errors
from bot.assistant.client import Assistant
from bot.assistant.reply import Reply, UnreadableFrame
from bot.core.ids import SessionId

WITHIN_S, IS_OVER_AFTER_S = 10, 0.5


async def so_far(assistant: Assistant, session: SessionId) -> Reply | None:
    """Nothing marks the end of a replay, so it is read until it falls silent. None if it fails or ends first."""
    reply = Reply()
    with suppress(errors.AssistantError, TimeoutError):
        async with asyncio.timeout(WITHIN_S):
            if not (stream := await assistant.attach(session)):
                return None
            async with aclosing(stream):
                with suppress(TimeoutError):
                    async with asyncio.timeout(None) as silence:
                        async for frame in stream.frames():
                            with suppress(UnreadableFrame):
                                reply.feed(frame)
                            if not str(frame.get("type")).startswith("data-"):
                                silence.reschedule(clock.monotonic() + IS_OVER_AFTER_S)
                    return None
            return reply
    return None
