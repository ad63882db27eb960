"""Failures that a stand-in can be told to have."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from aiohttp import web


@dataclass
class Fault:
    status: int | None = None
    """None answers as usual, which suits a fault that only delays."""
    body: Any = None
    headers: dict[str, str] = field(default_factory=dict)
    takes_effect: bool = False
    """The call is carried out, and only its answer goes wrong."""
    drop: bool = False
    delay_s: float = 0
    times: float = 1
    when: Callable[[dict[str, Any]], bool] = lambda _arguments: True


class Faults:
    def __init__(self) -> None:
        self.at_random: Callable[[str], Fault | None] = lambda _call: None
        self._planned: defaultdict[str, list[Fault]] = defaultdict(list)

    def plan(self, call: str, fault: Fault) -> None:
        self._planned[call].append(fault)

    def clear(self) -> None:
        self._planned.clear()

    async def around(
        self, call: str, arguments: dict[str, Any], request: web.Request, carry_out: Callable[[], Awaitable[Any]]
    ) -> Any:
        planned = next((fault for fault in self._planned[call] if fault.times and fault.when(arguments)), None)
        if not (fault := planned or self.at_random(call)):
            return await carry_out()
        fault.times -= 1
        if fault.takes_effect:
            await carry_out()
        await asyncio.sleep(fault.delay_s)
        if fault.drop and request.transport:
            request.transport.abort()
        elif fault.status is None and not fault.takes_effect:
            return await carry_out()
        if fault.body is None:
            return web.Response(
                status=fault.status or 502, text="<h1>Oops</h1>", content_type="text/html", headers=fault.headers
            )
        return web.json_response(fault.body, status=fault.status or 200, headers=fault.headers)
