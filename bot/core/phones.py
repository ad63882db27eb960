"""Which phone a thread is about. Mobilerun does not say, so only a card's parameters and people's choices tell."""

import re
from collections.abc import Iterator

from bot.core.ask import Ask

REFERENCE_CHARS = 200
_DEVICE_KEY = re.compile(r"(target)?device(s|ids?|uuids?|names?)?")


def named_by(ask: Ask) -> tuple[str, ...]:
    """The ids or names of the devices in an approval's parameters."""
    return tuple(dict.fromkeys(_references(ask.approval.params))) if ask.approval else ()


def _references(value: object, is_device: bool = False) -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from _references(item, is_device)
    elif isinstance(value, dict) and is_device:
        yield from _references(value.get("id") or value.get("deviceId") or value.get("name"), True)
    elif isinstance(value, dict):
        for key, item in value.items():
            bare = re.sub(r"[\W_]", "", key.lower())
            yield from _references(item, bool(_DEVICE_KEY.fullmatch(bare)) and not _has_its_id(bare, value))
    elif is_device and isinstance(value, str | int) and str(value).strip():
        yield str(value).strip()[:REFERENCE_CHARS]


def _has_its_id(key: str, siblings: dict[str, object]) -> bool:
    """A name beside an id is the same phone again."""
    return key.endswith("name") and bool(siblings.get("deviceId") or siblings.get("device_id"))
