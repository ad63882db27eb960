"""Which phone a person means."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.assistant.devices import Device, Devices
from bot.core.refusal import Reason, Refusal
from bot.views.phones import Basis, Choice


@dataclass(frozen=True)
class Meant:
    basis: Basis
    references: tuple[str, ...] = ()
    """Ids or names. Only a name that was typed may be a part of one."""


async def choose(meant: Meant, devices: Devices) -> Device | Choice:
    """The phone, or the running ones to pick from. Another is never taken in place of one that was named."""
    if meant.basis == "only":
        running = await _running(devices)
        return running[0] if len(running) == 1 else Choice("several", running)
    one = len(meant.references) == 1
    found = _matching(meant, await devices.list(meant.references[0] if one else ""))
    running = [device for device in found if device.running]
    if one and len(found) == 1 and running:
        return running[0]
    if running:
        return Choice("card" if meant.basis == "card" else "matches", running)
    if meant.basis == "last":
        return Choice("last is off", await _running(devices))
    if found:
        raise Refusal(Reason.PHONE_NOT_RUNNING, phone=found[0].name, state=found[0].state)
    raise Refusal(Reason.NO_SUCH_PHONE, phone=meant.references[0])


async def _running(devices: Devices) -> list[Device]:
    if running := [device for device in await devices.list() if device.running]:
        return running
    raise Refusal(Reason.NO_PHONE_RUNNING)


def _matching(meant: Meant, listed: Sequence[Device]) -> list[Device]:
    """A whole name wins over a part, or "Pixel 8" could never be had beside "Pixel 8 Pro"."""
    wanted = [" ".join(reference.casefold().split()) for reference in meant.references]
    exact = [device for device in listed if device.id.casefold() in wanted or device.name.casefold() in wanted]
    if exact or meant.basis != "typed":
        return exact
    by_name = [device for device in listed if wanted[0] in device.name.casefold()]
    return by_name or [device for device in listed if len(wanted[0]) >= 8 and device.id.startswith(wanted[0])]
