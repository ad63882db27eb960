"""The steps from which the assistant's turns are scripted."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Iterable
from typing import Any

from bot.sandbox.assistant.session import Json, OpenCard, Turn, new_id

Step = Callable[[Turn], Awaitable[None]]


class Gate:
    """Holds a turn at this step until it is opened."""

    def __init__(self) -> None:
        self._opened = asyncio.Event()
        self.open = self._opened.set

    async def __call__(self, _turn: Turn) -> None:
        await self._opened.wait()


def say(*pieces: str | Step, every_s: float = 0, on_delta: Callable[[str], None] | None = None) -> Step:
    """One text part, a word to a delta. A step among the pieces runs in the middle of it."""

    async def step(turn: Turn) -> None:
        part, loop = {"type": "text", "text": "", "state": "streaming"}, asyncio.get_running_loop()
        turn.parts.append(part)
        turn.emit({"type": "text-start", "id": "0"})
        for piece in pieces:
            if not isinstance(piece, str):
                await piece(turn)
                continue
            started_at = loop.time()
            for number, delta in enumerate(re.findall(r"\s*\S+|\s+", piece)):
                if every_s:
                    await asyncio.sleep(started_at + number * every_s - loop.time())
                part["text"] += delta
                turn.emit({"type": "text-delta", "id": "0", "delta": delta})
                if on_delta:
                    on_delta(delta)
        part["state"] = "done"
        turn.emit({"type": "text-end", "id": "0"})

    return step


def wait(seconds: float) -> Step:
    return lambda _turn: asyncio.sleep(seconds)


def use_tool(name: str, during: Step | None = None) -> Step:
    async def step(turn: Turn) -> None:
        call = {"toolCallId": new_id(), "input": {"argument": "private input"}}
        part = {"type": f"tool-{name}", "state": "input-available", **call}
        turn.parts.append(part)
        turn.emit({"type": "tool-input-available", "toolName": name, **call})
        await (during or wait(0))(turn)
        part |= {"state": "output-available", "output": "private output"}
        turn.emit({"type": "tool-output-available", "toolCallId": call["toolCallId"], "output": "private output"})

    return step


def raise_card(tool: str, payload: Any) -> Step:
    """A card with any input at all. The turn waits until it is answered."""

    async def step(turn: Turn) -> None:
        ident = new_id()
        own_id = "questionID" if tool == "question" else "permissionID"
        call_id = f"call-{ident}" if tool == "question" and isinstance(payload, dict) else ident
        call = {"toolCallId": call_id, "input": payload | {own_id: ident} if isinstance(payload, dict) else payload}
        part = {"type": f"tool-{tool}", "state": "input-available", **call}
        card = turn.cards[ident] = OpenCard(part, asyncio.get_running_loop().create_future())
        turn.parts.append(part)
        turn.emit(
            dict(part) if turn.quirks.cards_as_parts else {"type": "tool-input-available", "toolName": tool, **call}
        )
        turn.last_reply = await card.reply
        result = {"type": "tool-output-available", "toolCallId": call_id, "output": {}}
        turn.emit(dict(part) if turn.quirks.cards_as_parts else result)

    return step


def ask_approval(action: str, title: str | None = None, **params: Any) -> Step:
    return raise_card("hitl-approval", {"action": action, "title": title or f"Run {action}", "params": params})


def question(text: str, *labels: str, **fields: Any) -> Json:
    return {
        "question": text,
        "header": "",
        "options": [{"label": label, "description": ""} for label in labels],
        **fields,
    }


def ask_question(*questions: Json) -> Step:
    return raise_card("question", {"questions": list(questions)})


def together(*steps: Step) -> Step:
    async def step(turn: Turn) -> None:
        await asyncio.gather(*(each(turn) for each in steps))

    return step


def depending_on_reply(choose: Callable[[Any], Iterable[Step]]) -> Step:
    async def step(turn: Turn) -> None:
        for each in choose(turn.last_reply):
            await each(turn)

    return step


def emit(frame: Json | str, *, in_history: bool = False) -> Step:
    async def step(turn: Turn) -> None:
        if in_history and isinstance(frame, dict):
            turn.parts.append(frame)
        turn.emit(frame)

    return step


def begin_step() -> Step:
    async def step(turn: Turn) -> None:
        turn.parts.append({"type": "step-start"})
        turn.emit({"type": "start-step"})

    return step


def reset_step() -> Step:
    """Take back all since the step began. A replay still holds it, and history does not."""

    async def step(turn: Turn) -> None:
        while turn.parts and turn.parts[-1]["type"] != "step-start":
            part = turn.parts.pop()
            turn.cards = {ident: card for ident, card in turn.cards.items() if card.part is not part}
        turn.emit({"type": "reset-step"})

    return step


def leave_note(kind: str, text: str) -> Step:
    """The platform's note on a failure, which only history holds."""

    async def step(turn: Turn) -> None:
        turn.notes.append({"parts": [{"type": "text", "text": text}], "metadata": {"notice": kind}})

    return step


def waking(during: Step, *, in_history: bool = True) -> Step:
    """The turn is open, but `turnActive` is false."""

    async def step(turn: Turn) -> None:
        turn.active, turn.in_history = False, in_history
        try:
            await during(turn)
        finally:
            turn.active = turn.in_history = True

    return step


def play_recording(sse: str, parts: list[Json], outcome: str = "completed", every_s: float = 0) -> Step:
    """A whole turn from a recorded event stream. History holds `parts` once it has ended."""

    async def step(turn: Turn) -> None:
        for line in sse.split("\n"):
            if line.startswith("data: ") and line != "data: [DONE]":
                turn.emit(line.removeprefix("data: "))
                await asyncio.sleep(every_s)
        turn.parts = parts
        turn.end(outcome, last_frame=False)
        await asyncio.sleep(0)

    return step


def end(outcome: str) -> Step:
    async def step(turn: Turn) -> None:
        if outcome == "error":
            turn.emit({"type": "error", "errorText": "Bad Gateway"})
        turn.end(outcome)
        await asyncio.sleep(0)

    return step
