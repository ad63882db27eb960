"""What the demo's assistant does. It understands nothing: a word in the request picks a script."""

import re
from base64 import b64encode
from collections.abc import Callable, Sequence
from dataclasses import dataclass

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
from bot.sandbox.demo.phone import OFFICE_PHONE, TEST_PHONE, Phones, screen

_WORD_S, _SLOW_WORD_S = 0.03, 0.1
NO_SCRIPT = (
    "I have no script for that: in this demo I only recognise a few words. Ask me to check the **battery**, "
    "**book** a room, order a **headset**, **top up** a SIM, **install** an app, **test** the checkout, "
    "**wipe** a phone, or **fail**."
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


@dataclass(frozen=True)
class _RiskyStep:
    action: str
    title: str
    details: dict[str, str]
    phone: str
    app: str
    headline: str
    """The largest words on the phone's screen while it waits."""
    done: str


_DEPOSIT = _RiskyStep(
    "payments.send",
    "Pay the €120 deposit",
    {"to": "Example Hall", "amount": "120.00 EUR", "cvv": "123"},
    OFFICE_PHONE,
    "Room deposit",
    "€120",
    "Paid, and the room is **booked**:\n\n- Deposit: €120\n- Reference: `DEMO-42`",
)
_TOP_UP = _RiskyStep(
    "sim.top_up",
    "Top up the SIM with €20",
    {"data": "10 GB", "amount": "20.00 EUR"},
    OFFICE_PHONE,
    "Top up",
    "€20",
    "The SIM is topped up.",
)
_INSTALL = _RiskyStep(
    "apps.install",
    "Install the shop's beta",
    {"version": "2.4"},
    TEST_PHONE,
    "Example Shop",
    "Beta",
    "It is installed.",
)
_RESET = _RiskyStep(
    "devices.reset",
    "Factory-reset the phone",
    {"eSIM": "erased"},
    TEST_PHONE,
    "Settings",
    "Reset",
    "The phone is reset.",
)


def _order(model: str, euros: int) -> _RiskyStep:
    details = {"model": model, "total": f"{euros}.00 EUR"}
    title, done = f"Order a headset for €{euros}", f"Ordered, for €{euros}."
    return _RiskyStep("orders.place", title, details, OFFICE_PHONE, "Headset", f"€{euros}", done)


class Scripts:
    def __init__(self, phones: Phones) -> None:
        self._phones = phones
        self._always_allowed: set[str] = set()

    def improvise(self, prompt: str) -> Sequence[Step]:
        request = prompt.rpartition("The request:")[2]
        scripts: dict[str, Callable[[], Sequence[Step]]] = {
            "still on it": lambda: [_say("I checked: nothing was left half done, and the job is now finished.")],
            "headset.* was rejected": lambda: [_say("I found a cheaper one."), self._ask(_order("Basic", 59))],
            "was rejected": lambda: [_say("I have read the reason, and will leave it there.")],
            "fail": lambda: [_say("Opening the app…"), use_tool("open_app", wait(1)), end("error")],
            "wipe|reset": lambda: [_say("I found the phone. A reset erases everything on it."), self._ask(_RESET)],
            "battery": self._battery,
            "book|booking": self._book,
            "top up": lambda: [_say("The carrier's app is open, and the top-up is ready."), self._ask(_TOP_UP)],
            "install": lambda: [self._ask(_INSTALL)],
            "headset": lambda: [_say("I found one with good reviews."), self._ask(_order("Studio", 349))],
            "test|checkout": self._test,
            "thanks|thank you": lambda: [_say("You're welcome.")],
        }
        for words, script in scripts.items():
            if re.search(rf"\b({words})\b", request, re.IGNORECASE):
                return script()
        return [say(NO_SCRIPT)]

    def _book(self) -> list[Step]:
        pay = [use_tool("fill_in_booking_form", wait(0.3)), self._ask(_DEPOSIT)]
        return [
            _say("I'll book the room in the **venue's app**, and pay the deposit."),
            use_tool("open_app", wait(0.3)),
            ask_question(question("Which evening suits you?", "Thursday", "Friday")),
            depending_on_reply(lambda answers: [_say("No booking, then.")] if answers == "dismissed" else pay),
        ]

    def _battery(self) -> list[Step]:
        picture = screen("Battery", "82%", {"Charging": "Yes", "Full in": "25 min", "Health": "Good"}, "Saver is off")
        url = f"data:image/png;base64,{b64encode(picture).decode()}"
        return [
            use_tool("open_settings", self._phones.show(TEST_PHONE, picture)),
            _say("The test phone's battery is at **82%** and charging."),
            emit({"type": "file", "url": url, "mediaType": "image/png", "filename": "battery.png"}, in_history=True),
        ]

    def _test(self) -> list[Step]:
        picture = screen("Example Shop", "€81", {"Shoes": "90.00", "Size": "43", "Discount": "10%"}, "Check out")
        return [self._phones.show(TEST_PHONE, picture), say(REPORT, every_s=_SLOW_WORD_S)]

    def _ask(self, risky: _RiskyStep) -> Step:
        def show(button: str) -> Step:
            rows = {name: value for name, value in risky.details.items() if name != "cvv"}
            return self._phones.show(risky.phone, screen(risky.app, risky.headline, rows, button))

        async def step(turn: Turn) -> None:
            if risky.action in self._always_allowed:
                await _say(f"`{risky.action}` is always allowed, so I didn't ask.")(turn)
            else:
                await show("Confirm")(turn)
                await ask_approval(risky.action, risky.title, **risky.details, device=risky.phone)(turn)
                if turn.last_reply == "always":
                    self._always_allowed.add(risky.action)
            rejected = turn.last_reply == "reject"
            await show("Cancelled" if rejected else "Done")(turn)
            await _say("Understood. I left it as it was." if rejected else risky.done)(turn)

        return step


def _say(text: str) -> Step:
    return say(text, every_s=_WORD_S)
