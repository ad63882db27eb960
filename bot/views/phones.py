"""The list of phones, the select that asks which one, and a picture's caption."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from bot.assistant.devices import Device, Picture
from bot.core.card import Card
from bot.core.ids import CardId, TaskKey
from bot.slack import blocks, buttons, limits
from bot.slack.outbox.wanted import Content
from bot.views import long_list, notices
from bot.views.format import count, moment, quoted, visible

Basis = Literal["typed", "picked", "card", "last", "only"]
"""How a phone came to be the one."""

FIELD = "pick:0"
SHOW_SCREEN = "Show screen"
PICK_THERE = notices.paragraphs("📱 Pick the phone in your direct messages with me.")
_NAME_SIZE = 60
_NOT_KNOWN = "Mobilerun doesn't say which phone a task is using."
_BASES: dict[Basis, str] = {
    "card": "It is the phone that the request names.",
    "last": f"It is the last phone that was named or shown in the thread. {_NOT_KNOWN}",
    "only": f"It is the only phone that is running. {_NOT_KNOWN}",
}
_WHY_PICK = {
    "several": f"Several phones are running, and {_NOT_KNOWN}",
    "matches": "More than one phone has that in its name. These are running.",
    "card": "The request names more than one phone. These are running.",
    "last is off": "The thread's last phone has stopped, or is gone. These are running.",
}
_PLATFORMS = {"android": "Android", "ios": "iOS"}


@dataclass(frozen=True)
class Choice:
    why: Literal["several", "matches", "card", "last is off"]
    devices: Sequence[Device]


def show_screen(task: TaskKey, card: Card | None = None) -> blocks.Block:
    return buttons.element(SHOW_SCREEN, task, buttons.Screen("screen", card.id if card else CardId("")))


def listing(devices: Sequence[Device]) -> list[Content]:
    if not devices:
        return [notices.paragraphs("The Mobilerun account has no phones.")]
    labels = _labels(devices)
    lines = [
        f"{'🟢' if device.running else '⚪'} {blocks.escape(labels[device.id])} · {quoted(device.state, 20)}"
        + (f" · {_PLATFORMS[device.platform]}" if device.platform in _PLATFORMS else "")
        for device in sorted(devices, key=lambda device: not device.running)
    ]
    running = sum(device.running for device in devices)
    return long_list.messages(f"{count(len(devices), 'phone')}, {running:,} running", lines)


def picker(choice: Choice, task: TaskKey, card: Card | None) -> Content:
    labels, offered = _labels(choice.devices), choice.devices[: limits.SELECT_OPTIONS]
    options = [{"text": blocks.plain(labels[device.id]), "value": device.id} for device in offered]
    select = {"type": "static_select", "action_id": FIELD, "placeholder": blocks.plain("Choose"), "options": options}
    button = buttons.Screen("screen_picked", card.id if card else CardId(""))
    shown = [
        blocks.section(f"📱 {_WHY_PICK[choice.why]}"),
        {"type": "input", "block_id": FIELD, "label": blocks.plain("Which phone?"), "element": select},
        blocks.actions([buttons.element(SHOW_SCREEN, task, button, style="primary")]),
    ]
    if more := len(choice.devices) - len(offered):
        shown.append(blocks.context(f"For one of the other {more:,}, send me `screen:` and a part of its name."))
    return Content("Which phone?", shown)


def caption(device: Device, at: float, basis: Basis, thread_link: str | None) -> str:
    link = f" · <{thread_link}|Open the thread>" if thread_link else ""
    return f"📱 {quoted(device.name, 100)} · {moment(at)}{link}\n{_BASES.get(basis, '')}".rstrip()


def file_name(device: Device, at: float, picture: Picture) -> str:
    name = re.sub(r"\W+", "-", device.name).strip("-")[:40] or "screen"
    return f"{name}-{datetime.fromtimestamp(at, UTC):%Y%m%dT%H%M%SZ}.{picture.extension}"


def sent(device: Device) -> Content:
    return notices.paragraphs(f"📱 I sent you the screen of {quoted(device.name, 100)} by direct message.")


def _labels(devices: Sequence[Device]) -> dict[str, str]:
    """Phones whose names look the same are told apart by the start of their ids."""
    names = {device.id: blocks.clip(visible(device.name[: _NAME_SIZE + 1]), _NAME_SIZE) for device in devices}
    uses = Counter(names.values())
    return {ident: name if uses[name] == 1 else f"{name} ({ident[:8]})" for ident, name in names.items()}
