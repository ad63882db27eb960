"""The account's phones, and pictures of their screens."""

import math
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field

from aiohttp import web

from bot.sandbox.assistant.chat import Problem
from bot.sandbox.assistant.session import A_DATE, Json, new_id
from bot.sandbox.canvas import Canvas

STREAM_URL, STREAM_TOKEN = "wss://stream.sandbox.invalid", "sandbox-stream-token"
_ACTIVE = ("ready", "assigned")


@dataclass
class Device:
    name: str
    state: str = "ready"
    platform: str = "android"
    id: str = field(default_factory=new_id)

    def wire(self) -> Json:
        return {
            **{name: getattr(self, name) for name in ("id", "name", "state", "platform")},
            "type": "android_cloud_phone" if self.platform == "android" else "ios_simulator",
            "stateMessage": "",
            "activeTaskId": "",
            "taskCount": 0,
            "assignedAt": None,
            "terminatesAt": None,
            "createdAt": A_DATE,
            "updatedAt": A_DATE,
            "streamUrl": f"{STREAM_URL}/{self.id}",
            **({"streamToken": STREAM_TOKEN} if self.state in _ACTIVE else {}),
        }


def plain_screen(device: Device) -> bytes:
    """A PNG of one colour, which differs from phone to phone."""
    return Canvas(90, 195, zlib.crc32(device.id.encode()).to_bytes(4)[:3]).png()


class Devices:
    def __init__(self, mistakes: list[str]) -> None:
        self.all: dict[str, Device] = {}
        self.screen: Callable[[Device], bytes] = plain_screen
        """Draws what a phone shows, as a PNG."""
        self.captured: list[Device] = []
        self.largest_page = 100
        """The real limit is not documented."""
        self._mistakes = mistakes

    def add(self, name: str, state: str = "ready", platform: str = "android") -> Device:
        device = Device(name, state, platform)
        self.all[device.id] = device
        return device

    def list(self, args: Json) -> Json:
        states, search = args.get("state", "").split(","), args.get("search", "").lower()
        found = [
            device
            for device in self.all.values()
            if (device.state in states if "state" in args else device.state not in ("terminated", "unknown"))
            and args.get("platform", device.platform) == device.platform
            and args.get("name", "").lower() in device.name.lower()
            and (search in device.name.lower() or device.id.startswith(search))
        ]
        if args.get("orderBy") == "id":
            found.sort(key=lambda device: device.id)
        page, size = int(args.get("page", 1)), min(int(args.get("pageSize", 20)), self.largest_page)
        pages = math.ceil(len(found) / size)
        counts = {"page": page, "pageSize": size, "pages": pages, "total": len(found)}
        return {
            "items": [device.wire() for device in found[(page - 1) * size : page * size]] or None,
            "pagination": counts | {"hasNext": page < pages, "hasPrev": page > 1},
        }

    def capture(self, args: Json) -> web.Response:
        if args.get("save") == "true":
            self._mistakes.append("a picture was saved at Mobilerun")
        if not (device := self.all.get(args["id"])):
            raise Problem(404)
        if device.state not in _ACTIVE:
            raise Problem(500)  # The real answer is not documented.
        self.captured.append(device)
        return web.Response(body=self.screen(device), content_type="image/png")
