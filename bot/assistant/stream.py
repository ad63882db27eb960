"""Frames out of a server-sent event stream."""

import json
from collections.abc import AsyncIterator
from typing import Any

import httpx
import structlog
from httpx_sse import EventSource

from bot.assistant.errors import FrameTooLarge, Unavailable
from bot.assistant.reply import Frame

MAX_FRAME_BYTES = 16 * 2**20

log = structlog.get_logger()


class Stream:
    def __init__(self, response: httpx.Response) -> None:
        self.unreadable_frames = 0
        self._response = response
        assert isinstance(response.stream, httpx.AsyncByteStream)
        response.stream = _Bounded(response.stream)

    async def frames(self) -> AsyncIterator[Frame]:
        """Ends when the connection does, which need not be when the turn does."""
        half_a_character = ""
        try:
            async for event in EventSource(self._response).aiter_sse():
                if event.data == "[DONE]":
                    return
                try:
                    frame = json.loads(event.data)
                except (ValueError, RecursionError):
                    frame = None
                if isinstance(frame, dict):
                    if frame.get("type") == "text-delta" and isinstance(frame.get("delta"), str):
                        # JavaScript may cut a delta between the two halves of an emoji.
                        delta = half_a_character + frame["delta"]
                        half_a_character = delta[-1] if "\ud800" <= delta[-1:] <= "\udbff" else ""
                        frame["delta"] = delta.removesuffix(half_a_character)
                    yield well_formed(frame)
                elif event.data:
                    self.unreadable_frames += 1
                    log.warning("skipped a frame that is not a JSON object", size=len(event.data))
        except httpx.HTTPError as error:
            raise Unavailable from error

    async def aclose(self) -> None:
        await self._response.aclose()


class _Bounded(httpx.AsyncByteStream):
    """The SSE decoder would otherwise buffer an endless line."""

    def __init__(self, inner: httpx.AsyncByteStream) -> None:
        self._inner = inner

    async def __aiter__(self) -> AsyncIterator[bytes]:
        line_bytes = 0
        async for chunk in self._inner:
            line_bytes = len(chunk.rpartition(b"\n")[2]) + (0 if b"\n" in chunk else line_bytes)
            if line_bytes > MAX_FRAME_BYTES:
                raise FrameTooLarge
            yield chunk

    async def aclose(self) -> None:
        await self._inner.aclose()


def well_formed(value: Any) -> Any:
    """JSON can carry half a character, which nothing downstream could encode."""
    text = json.dumps(value, ensure_ascii=False)
    return json.loads(text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))


def shape(value: Any, depth: int = 2) -> str:
    """A value's structure without its content, safe to log or to report."""
    if not isinstance(value, dict) or not depth:
        return type(value).__name__
    fields = (
        f"type={str(item)[:40]}" if key == "type" else f"{key[:40]}: {shape(item, depth - 1)}"
        for key, item in list(value.items())[:20]
    )
    return "{" + ", ".join(fields) + "}"
