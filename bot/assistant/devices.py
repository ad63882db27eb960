"""The account's phones. A device's stream address and token give control of it, so they are never read."""

import re
from contextlib import aclosing
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from bot import unicode
from bot.assistant.http import Http, typed_errors

PAGE_SIZE, MOST_PAGES = 100, 50
PICTURE_MB = 20
_NOT_RUNNING = "creating rebooting migrating resetting terminated maintenance stopped disconnected unknown"
_SIGNATURES = {b"\x89PNG\r\n\x1a\n": "png", b"\xff\xd8\xff": "jpg"}


class TooMany(Exception):
    """The list goes on past `MOST_PAGES`."""


class NoPicture(Exception):
    """The answer to a capture is not an image, or is larger than any screen."""


@dataclass(frozen=True)
class Device:
    id: str
    name: str
    platform: str
    state: str

    @property
    def running(self) -> bool:
        """Mobilerun may add states, and one that is not known is worth a try."""
        return self.state not in _NOT_RUNNING.split()


@dataclass(frozen=True)
class Picture:
    content: bytes
    extension: str


def is_id(reference: str) -> bool:
    return bool(re.fullmatch(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", reference))


class Devices:
    def __init__(self, http: Http) -> None:
        self._http = http

    async def list(self, search: str = "") -> list[Device]:
        """Sorted by name. `search` is a part of a name or the start of an id. Listing keeps no phone awake."""
        query = {"pageSize": PAGE_SIZE, "orderBy": "id"} | ({"search": search} if search else {})
        found: dict[str, Device] = {}
        for page in range(1, MOST_PAGES + 1):
            response = await self._http.call("GET", "devices", params=query | {"page": page})
            with typed_errors():
                answer = unicode.loads(response.text)
                has_next = answer["pagination"]["hasNext"]
                found |= {device.id: device for device in map(_device, answer.get("items") or [])}
            if not has_next:
                return sorted(found.values(), key=lambda device: (device.name.casefold(), device.id))
        raise TooMany

    async def capture(self, device_id: str) -> Picture:
        """Without `save=true` Mobilerun stores nothing. A capture may keep a phone awake that is paid by the minute."""
        body = bytearray()
        with typed_errors():
            path = f"devices/{quote(device_id, safe='')}/screenshots"
            async with aclosing(await self._http.open(path, {}, "POST")) as response:
                async for chunk in response.aiter_bytes():
                    body += chunk
                    if len(body) > PICTURE_MB * 2**20:
                        raise NoPicture
        for signature, extension in _SIGNATURES.items():
            if body.startswith(signature):
                return Picture(bytes(body), extension)
        raise NoPicture


def _device(item: Any) -> Device:
    ident = str(item["id"])
    name = " ".join(str(item.get("name") or "").split())
    return Device(ident, name or ident, str(item.get("platform") or ""), str(item.get("state") or "unknown"))
