"""What the demo's assistant does. It understands nothing: a word in the request picks a script."""

from collections.abc import Sequence
from typing import Any

from bot.sandbox.assistant.script import (
    Step,
    ask_approval,
    ask_question,
    depending_on_reply,
    end,
    question,
    say,
    use_tool,
    wait,
)

_WORD_S = 0.06


def improvise(prompt: str) -> Sequence[Step]:
    request = prompt.rpartition("The request:")[2].lower()
    if "still on it" in request:
        return [say("I checked: nothing was left half done, and the job is now finished.", every_s=_WORD_S)]
    if "fail" in request:
        return [say("Opening the app…", every_s=_WORD_S), use_tool("open_app", wait(1)), end("error")]
    if "wipe" in request or "reset" in request:
        reset = ask_approval("devices.reset", "Factory-reset the test phone", device="Test phone 2", keep_esim=False)
        return [
            say("I found the phone. A reset erases everything on it.", every_s=_WORD_S),
            reset,
            _if_allowed("The phone is reset."),
        ]
    return [
        say("I'll book the room and pay the deposit. First, the **venue's app**.", every_s=_WORD_S),
        use_tool("open_app", wait(1.5)),
        ask_question(question("Which evening suits you?", "Thursday", "Friday")),
        depending_on_reply(lambda reply: [say("No booking, then.")] if reply == "dismissed" else _pay()),
    ]


def _pay() -> list[Step]:
    return [
        use_tool("fill_in_booking_form", wait(1)),
        ask_approval("payments.send", "Pay the €120 deposit", to="Example Hall", amount="120.00 EUR", cvv="123"),
        _if_allowed("Paid, and the room is **booked**:\n\n- Deposit: €120\n- Reference: `DEMO-42`"),
    ]


def _if_allowed(text: str) -> Step:
    def choose(reply: Any) -> list[Step]:
        return [say("Understood. I left it as it was." if reply == "reject" else text, every_s=_WORD_S)]

    return depending_on_reply(choose)
