"""Folds stream frames or history parts into what the assistant has said and asked. No I/O.

It follows the AI SDK's reader, but where that one throws, such as on a delta without a start, this one goes on.
"""

from dataclasses import dataclass, field, replace
from typing import Any

from bot.assistant.cards import CARD_TOOLS, read_ask, updated
from bot.assistant.errors import brief
from bot.assistant.text import Part, Text
from bot.core.ask import Ask

Frame = dict[str, Any]

_TOOL_RESULTS = ("tool-output-available", "tool-output-error", "tool-output-denied", "tool-input-error")
_CARD_PARTS = tuple(f"tool-{tool}" for tool in CARD_TOOLS)
_IGNORED = ("reasoning", "data-", "message-metadata", "tool-input-delta", "source-document", "custom", "steering-")


class UnreadableFrame(ValueError):
    """The frame is of an unknown type, or lacks what its type needs. It has changed nothing."""


@dataclass(frozen=True)
class File:
    url: str
    media_type: str
    name: str


@dataclass(frozen=True)
class Retraction:
    """What a stream has taken back. `text` had stood at offset `at`, and ran to the end of the reply."""

    at: int
    text: str
    files: list[File] = field(default_factory=list)
    sources: list[str] = field(default_factory=list)
    asks: list[Ask] = field(default_factory=list)

    def covers(self, text: str) -> bool:
        """Whether this version of the reply ends in words that were taken back."""
        return len(text) > self.at and self.text.startswith(text[self.at :])


@dataclass(frozen=True)
class _StepStart:
    """How many of each the reply held when the latest step began."""

    parts: int = 0
    files: int = 0
    sources: int = 0
    asks: int = 0


class Reply:
    def __init__(self) -> None:
        self.asks: list[Ask] = []
        self.resolved: list[Ask] = []
        """Those of the asks that a part shows to have got a reply. An abort closes one with an error."""
        self.files: list[File] = []
        self.sources: dict[str, str] = {}
        self.retractions: list[Retraction] = []
        self.tool: str | None = None
        self.used_tools = False
        """Stays true after a retraction: the tool may have acted all the same."""
        self.steps = 0
        self.from_the_start = False
        self.mid_text = False
        self.failed = False
        """An `error` frame has come, and no output since."""
        self.error_text = ""
        self.aborted = False
        self.finished = False
        self._file_urls: set[str] = set()
        self._text = Text()
        self._parts: dict[str, Part] = {}
        self._open: dict[int, Part] = {}
        self._step = _StepStart()
        self._open_steps = 0
        self._first_part_of_open_steps = 0

    @property
    def text(self) -> str:
        """It changes only by appending, unless `retractions` grows."""
        return self._text.visible

    def feed(self, frame: Frame) -> None:
        """Take one live frame or one part of a history message: cards come in both forms in both places."""
        match frame:
            case {"type": "text-delta", "delta": str(delta)}:
                text_id = str(frame.get("id"))
                self._write(self._parts.get(text_id) or self._begin_text(text_id), delta)
            case {"type": "text-start"}:
                self._begin_text(str(frame.get("id")))
            case {"type": "text-end"}:
                self._end_part(self._parts.pop(str(frame.get("id")), None))
            case {"type": "text", "text": str(text)}:
                self._write(part := self._text.begin(), text)
                if frame.get("state") != "streaming":
                    self._end_part(part)
            case {"type": "start"}:
                self.from_the_start = self.from_the_start or not self.text
                self.finished = False
            case {"type": "start-step" | "step-start"}:
                self._begin_step()
            case {"type": "finish-step"}:
                self._open_steps = max(self._open_steps - 1, 0)
                if not self._open_steps:  # Merged streams overlap their steps, and another's text may go on.
                    self.end_text(self._first_part_of_open_steps)
            case {"type": "reset-step"}:
                self._reset_step()
            case {"type": "finish"}:
                self.finished = True
                if not self._open_steps:
                    self.end_text()
            case {"type": "abort"}:
                self.aborted = True
                self.end_text()
            case {"type": "error"}:
                self.failed, self.error_text = True, brief(frame.get("errorText")) or self.error_text
            case {"type": "tool-input-start" | "tool-input-available" | "dynamic-tool", "toolName": str(tool)}:
                state = frame["type"].removeprefix("tool-") if "state" not in frame else frame["state"]
                self._use_tool(tool, frame, str(state))
            case {"type": str(kind)} if kind in _TOOL_RESULTS:
                if not frame.get("preliminary"):
                    self._finish_tool(frame.get("toolCallId"))
            case {"type": "file", "url": str(url)}:
                if url not in self._file_urls:
                    self._file_urls.add(url)
                    self.files.append(File(url, str(frame.get("mediaType") or ""), str(frame.get("filename") or "")))
            case {"type": "source-url", "url": str(url)}:
                self.sources[url] = str(frame.get("title") or "")
            case {"type": str(kind)} if kind.startswith(_IGNORED):
                pass
            case {"type": str(kind)} if kind in _CARD_PARTS or (kind.startswith("tool-") and "state" in frame):
                self._use_tool(kind.removeprefix("tool-"), frame, str(frame.get("state", "input-available")))
            case _:
                raise UnreadableFrame

    def end_text(self, first_part: int = 0) -> None:
        """Take the open parts as ended, so that the text that they hold back is shown."""
        for part in [part for part in self._open.values() if part.index >= first_part]:
            self._end_part(part)

    def _begin_text(self, text_id: str) -> Part:
        self._end_part(self._parts.get(text_id))  # An id that recurs names a new part.
        part = self._parts[text_id] = self._text.begin()
        self._open[part.index] = part
        return part

    def _write(self, part: Part, text: str) -> None:
        if part.open:
            self._text.write(part, text)
        else:  # We took it as ended with its step. The later parts that were shown then are held back again.
            before = self.text
            self._text.write(part, text)
            if not self.text.startswith(before):
                self.retractions.append(Retraction(0, before))
        self._open[part.index] = part
        self.mid_text, self.tool, self.failed = True, None, self.failed and not text.strip()

    def _end_part(self, part: Part | None) -> None:
        if part and self._open.pop(part.index, None):
            self._text.end(part)
            self.mid_text = bool(self._open)

    def _begin_step(self) -> None:
        self._step = _StepStart(len(self._text.parts), len(self.files), len(self.sources), len(self.asks))
        if not self._open_steps:
            self._first_part_of_open_steps = self._step.parts
        self._open_steps += 1
        self.steps += 1

    def _reset_step(self) -> None:
        step, before = self._step, self._text.whole
        self.end_text()
        self._parts.clear()
        self._text.drop_from(step.parts)
        at, sources = len(self.text), list(self.sources)[step.sources :]
        self.retractions.append(Retraction(at, before[at:], self.files[step.files :], sources, self.asks[step.asks :]))
        self._file_urls -= {file.url for file in self.files[step.files :]}
        self.files, self.asks, self.tool = self.files[: step.files], self.asks[: step.asks], None
        for url in sources:
            del self.sources[url]

    def _use_tool(self, tool: str, frame: Frame, state: str) -> None:
        if tool not in CARD_TOOLS:
            self.tool = tool if state.startswith("input") else None
        elif state not in ("input-start", "input-streaming"):
            ask = read_ask(tool, frame.get("toolCallId"), frame.get("input"), is_open=not state.startswith("output"))
            if ask is None:
                raise UnreadableFrame
            if same := [index for index, known in enumerate(self.asks) if known.is_same(ask)]:
                self.asks[same[0]] = updated(self.asks[same[0]], ask)
            else:
                self.asks.append(ask)
            if state == "output-available":
                self.resolved.append(ask)
        self.used_tools, self.mid_text, self.failed = True, False, False

    def _finish_tool(self, call_id: object) -> None:
        self.tool = None
        self.asks = [replace(ask, open=False) if str(call_id) in ask.ids else ask for ask in self.asks]
