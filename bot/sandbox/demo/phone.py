"""The demo's phones, and what is on their screens."""

from collections.abc import Mapping

from bot.sandbox.assistant.devices import Devices
from bot.sandbox.assistant.script import Step
from bot.sandbox.assistant.session import Turn
from bot.sandbox.canvas import Canvas

OFFICE_PHONE, TEST_PHONE = "Office phone", "Test phone"
_WIDTH, _HEIGHT = 480, 800
_PAPER, _WHITE, _INK, _GREY, _GREEN = map(bytes.fromhex, ("eef1f6", "ffffff", "18202e", "626c7e", "0b7a5b"))


class Phones:
    def __init__(self, devices: Devices) -> None:
        self._shown: dict[str, bytes] = {}
        devices.add(OFFICE_PHONE)
        devices.add(TEST_PHONE)
        devices.add("Spare iPhone", "stopped", "ios")
        devices.screen = lambda device: self._shown.get(device.name) or _lock_screen(device.name)

    def show(self, phone: str, picture: bytes) -> Step:
        async def step(_turn: Turn) -> None:
            self._shown[phone] = picture

        return step


def _lock_screen(phone: str) -> bytes:
    return screen(phone, "9:41", {"Messages": "2", "Updates": "None"}, "Unlock")


def screen(app: str, headline: str, rows: Mapping[str, str], button: str) -> bytes:
    """A PNG of an app with one large figure, up to four named values and a button."""
    canvas, middle = Canvas(_WIDTH, _HEIGHT, _PAPER), _WIDTH // 2
    canvas.box(0, 0, _WIDTH, 130, _INK)
    canvas.write("9:41", 28, 20, 3, _WHITE)
    canvas.box(_WIDTH - 72, 20, 44, 21, _WHITE, radius=6)
    canvas.write(app, 28, 76, 4, _WHITE)
    canvas.box(24, 158, _WIDTH - 48, 170, _WHITE, radius=22)
    canvas.write(headline, middle, 204, 11, _GREEN, align=0.5)
    for number, (name, value) in enumerate(rows.items()):
        top = 352 + number * 80
        canvas.box(24, top, _WIDTH - 48, 68, _WHITE, radius=16)
        canvas.write(name, 44, top + 24, 3, _GREY)
        canvas.write(value, _WIDTH - 44, top + 24, 3, _INK, align=1)
    canvas.box(24, 690, _WIDTH - 48, 72, _GREEN, radius=36)
    canvas.write(button, middle, 716, 3, _WHITE, align=0.5)
    canvas.box(170, 782, 140, 6, _GREY, radius=3)
    return canvas.png()
