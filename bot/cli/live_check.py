"""`doctor --live`: one real turn, to test what we inferred of the protocol. It reports shapes, never content."""

import asyncio
from collections.abc import Iterator
from contextlib import aclosing, suppress

from bot.assistant import errors, expectations
from bot.assistant.client import Assistant
from bot.assistant.history import Bookmark, History
from bot.assistant.reply import Reply
from bot.cli.checks import mobilerun_fix
from bot.problems import SetupError
from bot.state import new_id

PROMPT = "This is a connection test. Use no tool and no device. Reply with one short sentence."
ENDS_WITHIN_S = 120


async def run_one_turn(assistant: Assistant) -> str:
    try:
        session = await assistant.create_session("mobilerun-slack doctor", "A connection test.", new_id())
        try:
            async with asyncio.timeout(ENDS_WITHIN_S):
                surprises = await _observe(assistant, session.id)
        finally:
            await _put_away(assistant, session.id)
    except errors.AssistantError as error:
        raise SetupError(mobilerun_fix(error)) from None
    except TimeoutError:
        raise SetupError(f"The turn did not end within {ENDS_WITHIN_S} s, and was aborted.") from None
    if surprises:
        raise SetupError(*dict.fromkeys(surprises), "Please report these lines. They hold no content.")
    return "the stream and history were as expected, and the session is archived"


async def _observe(assistant: Assistant, session_id: str) -> list[str]:
    reply, surprises = Reply(), []
    async with aclosing(stream := await assistant.send(session_id, PROMPT)):
        async for frame in stream.frames():
            surprises += expectations.feed(reply, frame, "frame")
            if reply.asks:  # Nobody is here to decide, and nothing is ever approved unasked.
                return [*surprises, "The assistant raised a card, so the turn was aborted."]
    surprises += ["A frame was not a JSON object."] * stream.unreadable_frames
    while (history := await assistant.history(session_id)).turn_active:
        await asyncio.sleep(1)
    return surprises + expectations.in_history(history) + list(_disagreements(reply, history))


def _disagreements(reply: Reply, history: History) -> Iterator[str]:
    bookmark = Bookmark(after=None, prompt=PROMPT)
    snapshot = history.snapshot(bookmark)
    if not (reply.from_the_start and reply.finished and reply.text):
        yield "The stream lacked a start frame, text or a finish frame."
    if not history.received(bookmark):
        yield "History does not hold the message as it was sent, so a lost answer to a send can't be checked."
    if snapshot.reply.text != reply.text:
        yield f"History has {len(snapshot.reply.text)} characters of text where the stream had {len(reply.text)}."
    if snapshot.outcome != "completed":
        yield f"The outcome was {str(snapshot.outcome)[:40]}, not completed."


async def _put_away(assistant: Assistant, session_id: str) -> None:
    await assistant.abort(session_id, None)
    for _ in range(10):
        with suppress(errors.TurnInFlight):
            return await assistant.update_session(session_id, archive=True)
        await asyncio.sleep(1)
    raise SetupError("The test session is still running. Archive “mobilerun-slack doctor” in the dashboard.")
