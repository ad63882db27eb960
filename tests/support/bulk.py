"""Sessions and turns of great size, for the Mobilerun stand-in."""

import asyncio

from bot.sandbox.assistant.session import Session, Turn, new_id


def _screenshot_part(size):
    call = {"toolCallId": new_id(), "input": {}, "output": "A" * size}
    return {"type": "tool-screenshot", "state": "output-available", **call}


def screenshot(size, takes_s=0):
    """A step of a turn."""

    async def step(turn):
        part = _screenshot_part(size)
        turn.emit({"type": "tool-input-available", "toolName": "screenshot", "toolCallId": part["toolCallId"]})
        await asyncio.sleep(takes_s)
        turn.parts.append(part)
        turn.emit({"type": "tool-output-available", "toolCallId": part["toolCallId"], "output": part["output"]})

    return step


def add_past_turns(assistant, session, turns, size):
    part = _screenshot_part(size)
    for _ in range(turns):
        session.turns.append(turn := Turn("earlier", assistant.quirks))
        turn.parts, turn.outcome = [part, {"type": "text", "text": "Done."}], "completed"


def add_sessions(assistant, count):
    for number in range(count):
        session = Session(f"Another task, number {number}")
        assistant.sessions[session.id] = session
