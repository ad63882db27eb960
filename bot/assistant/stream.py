"""Frames out of a server-sent event stream."""

import json
from collections.abc import AsyncIterator, Iterator
from typing import Any

import httpx
import structlog
from httpx_sse import EventSource

from bot import unicode
from bot.assistant.errors import FrameTooLarge, Unavailable
from bot.assistant.reply import Frame

MAX_FRAME_BYTES = 16 * 2**20

log = structlog.get_logger()


class Stream:
    def __init__(self, response: httpx.Response) -> None:
        self.unreadable_frames = 0
        self._response = response
        self._half_emoji: dict[str, str] = {}
        """By text part: JavaScript may cut a delta between the two halves of an emoji."""
        assert isinstance(response.stream, httpx.AsyncByteStream)
        response.stream = _Bounded(response.stream)

    async def frames(self) -> AsyncIterator[Frame]:
        """Ends when the connection closes. The turn may still be running then."""
        try:
            async for event in EventSource(self._response).aiter_sse():
                if event.data == "[DONE]":
                    return
                try:
                    frame = json.loads(event.data)
                except (ValueError, RecursionError):
                    frame = None
                if not isinstance(frame, dict):
                    if event.data:
                        self.unreadable_frames += 1
                        log.warning("skipped a frame that is not a JSON object", size=len(event.data))
                    continue
                frame.pop("output", None)  # A tool's output can be huge, and is never shown.
                if self._half_emoji or unicode.may_be_ill_formed(event.data):
                    for whole in self._with_whole_emoji(frame):
                        yield unicode.loads(json.dumps(whole))
                else:
                    yield frame
        except httpx.HTTPError as error:
            raise Unavailable from error

    async def aclose(self) -> None:
        await self._response.aclose()

    def _with_whole_emoji(self, frame: Frame) -> Iterator[Frame]:
        text_id = str(frame.get("id"))
        match frame:
            case {"type": "text-delta", "delta": str(delta)}:
                delta = self._half_emoji.pop(text_id, "") + delta
                if "\ud800" <= delta[-1:] <= "\udbff":
                    delta, self._half_emoji[text_id] = delta[:-1], delta[-1]
                frame["delta"] = delta
            case {"type": "text-end"} if text_id in self._half_emoji:
                yield {"type": "text-delta", "id": frame.get("id"), "delta": self._half_emoji.pop(text_id)}
            case {"type": "reset-step"}:
                self._half_emoji.clear()
        yield frame


class _Bounded(httpx.AsyncByteStream):
    """Raises `FrameTooLarge` on an overlong line, which the SSE decoder would buffer without limit."""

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


def shape(value: Any, depth: int = 2) -> str:
    """A value's structure without its content, safe to log or to report."""
    if not isinstance(value, dict) or not depth:
        return type(value).__name__
    fields = (
        f"type={str(item)[:40]}" if key == "type" else f"{key[:40]}: {shape(item, depth - 1)}"
        for key, item in list(value.items())[:20]
    )
    return "{" + ", ".join(fields) + "}"
