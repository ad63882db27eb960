"""What the demo's assistant does. It understands nothing: a word in the request picks a script."""

import re
from base64 import b64encode
from collections.abc import Callable, Sequence
from typing import Any

from bot.sandbox.assistant.script import (
    Step,
    ask_approval,
    ask_question,
    depending_on_reply,
    emit,
    end,
    question,
    say,
    use_tool,
    wait,
)
from bot.sandbox.assistant.session import Turn
from bot.sandbox.demo import phone

_WORD_S, _SLOW_WORD_S = 0.03, 0.1
NO_SCRIPT = (
    "I have no script for that: in this demo I only recognise a few words. Ask me to check the **battery**, "
    "**book** a room, order a **headset**, **install** an app, **test** the checkout, **wipe** a phone, or **fail**."
)
REPORT = """I'm going through the shop's checkout on the test phone, and will report each step as I finish it.

1. The app opens on its home screen, and the test account is still signed in.
2. A search for running shoes finds twelve pairs, and every picture loads.
3. The first pair goes into the basket, and the badge on the basket shows one item.
4. Changing the size from 42 to 43 keeps the price and the colour.
5. The discount code takes ten percent off, and the total is right to the cent.
6. An address without a postcode is refused, with a message that names the field.
7. Turning the phone on its side keeps everything that was typed.
8. The payment page offers a card and an invoice, and I stop there without paying.

All eight steps passed."""


class Scripts:
    def __init__(self) -> None:
        self._always_allowed: set[str] = set()

    def improvise(self, prompt: str) -> Sequence[Step]:
        request = prompt.rpartition("The request:")[2]
        scripts: dict[str, Callable[[], Sequence[Step]]] = {
            "still on it": lambda: [_say("I checked: nothing was left half done, and the job is now finished.")],
            "headset.* was rejected": lambda: self._order("a cheaper one", "Basic headset", 59),
            "was rejected": lambda: [_say("I have read the reason, and will leave it there.")],
            "fail": lambda: [_say("Opening the app…"), use_tool("open_app", wait(1)), end("error")],
            "wipe|reset": self._wipe,
            "battery": _battery,
            "book|booking": self._book,
            "install": self._install,
            "headset": lambda: self._order("one with good reviews", "Studio headset", 349),
            "test|checkout": lambda: [say(REPORT, every_s=_SLOW_WORD_S)],
            "thanks|thank you": lambda: [_say("You're welcome.")],
        }
        for words, script in scripts.items():
            if re.search(rf"\b({words})\b", request, re.IGNORECASE):
                return script()
        return [say(NO_SCRIPT)]

    def _book(self) -> list[Step]:
        def pay(answers: Any) -> list[Step]:
            if answers == "dismissed":
                return [_say("No booking, then.")]
            details = {"to": "Example Hall", "amount": "120.00 EUR", "cvv": "123"}
            paid = "Paid, and the room is **booked**:\n\n- Deposit: €120\n- Reference: `DEMO-42`"
            return [
                use_tool("fill_in_booking_form", wait(0.3)),
                self._with_approval("payments.send", "Pay the €120 deposit", details, paid),
            ]

        return [
            _say("I'll book the room in the **venue's app**, and pay the deposit."),
            use_tool("open_app", wait(0.3)),
            ask_question(question("Which evening suits you?", "Thursday", "Friday")),
            depending_on_reply(pay),
        ]

    def _order(self, found: str, item: str, euros: int) -> list[Step]:
        details = {"item": item, "total": f"{euros}.00 EUR"}
        return [
            _say(f"I found {found}."),
            self._with_approval("orders.place", f"Order a headset for €{euros}", details, f"Ordered, for €{euros}."),
        ]

    def _install(self) -> list[Step]:
        details = {"app": "Example Shop", "version": "2.4 beta"}
        return [self._with_approval("apps.install", "Install the shop's beta", details, "The beta is installed.")]

    def _wipe(self) -> list[Step]:
        details = {"device": "Test phone 2", "keep_esim": False}
        return [
            _say("I found the phone. A reset erases everything on it."),
            self._with_approval("devices.reset", "Factory-reset the test phone", details, "The phone is reset."),
        ]

    def _with_approval(self, action: str, title: str, details: dict[str, Any], done: str) -> Step:
        async def step(turn: Turn) -> None:
            if action in self._always_allowed:
                await _say(f"`{action}` is always allowed, so I didn't ask. {done}")(turn)
                return
            await ask_approval(action, title, **details)(turn)
            if turn.last_reply == "always":
                self._always_allowed.add(action)
            await _say("Understood. I left it as it was." if turn.last_reply == "reject" else done)(turn)

        return step


def _battery() -> list[Step]:
    picture = phone.screen("Battery", "82%", {"Charging": "Yes", "Full in": "25 min", "Health": "Good"}, "Saver is off")
    url = f"data:image/png;base64,{b64encode(picture).decode()}"
    return [
        use_tool("open_settings", wait(0.3)),
        _say("The test phone's battery is at **82%** and charging. It will be full in about 25 minutes."),
        emit({"type": "file", "url": url, "mediaType": "image/png", "filename": "battery.png"}, in_history=True),
    ]


def _say(text: str) -> Step:
    return say(text, every_s=_WORD_S)
