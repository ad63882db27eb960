"""The fold: stream frames or history parts in, what the assistant has said and asked out. No I/O."""

from dataclasses import dataclass
from typing import Any

from bot.assistant.cards import CARD_TOOLS, Ask, read_ask

Frame = dict[str, Any]

_TOOL_RESULTS = ("tool-output-available", "tool-output-error", "tool-output-denied", "tool-input-error")
_CARD_PARTS = tuple(f"tool-{tool}" for tool in CARD_TOOLS)
_IGNORED = ("reasoning", "data-", "start-step", "step-start", "message-metadata", "tool-input-delta")


class UnreadableFrame(ValueError):
    """The frame is of an unknown type, or lacks what its type needs. It has changed nothing."""


@dataclass(frozen=True)
class File:
    url: str
    media_type: str
    name: str


class Reply:
    def __init__(self) -> None:
        self.asks: list[Ask] = []
        self.files: list[File] = []
        self.sources: dict[str, str] = {}
        self.tool: str | None = None
        self.used_tools = False
        self.from_the_start = False
        self.mid_text = False
        self.failed = False
        self.aborted = False
        self.finished = False
        self._pieces: list[str] = []
        self._text_id: object = None

    @property
    def text(self) -> str:
        if len(self._pieces) > 1:
            self._pieces = ["".join(self._pieces)]
        return self._pieces[0] if self._pieces else ""

    def feed(self, frame: Frame) -> None:
        """Take one live frame or one part of a history message: cards come in both forms in both places."""
        match frame:
            case {"type": "text-delta", "delta": str(delta)}:
                self._write(frame.get("id", ""), delta)
            case {"type": "text", "text": str(text)}:
                self._write(object(), text)
                self.mid_text = frame.get("state") == "streaming"
            case {"type": "text-start" | "text-end" | "finish-step"}:
                self._end_text()
            case {"type": "start"}:
                self.from_the_start = self.from_the_start or not self._pieces
            case {"type": "finish"}:
                self._end_text()
                self.finished = True
            case {"type": "abort"}:
                self.aborted = True
            case {"type": "error"}:
                self.failed = True
            case {"type": "tool-input-start" | "tool-input-available" | "dynamic-tool", "toolName": str(tool)}:
                state = frame["type"].removeprefix("tool-") if "state" not in frame else frame["state"]
                self._use_tool(tool, frame, str(state))
            case {"type": str(kind)} if kind in _TOOL_RESULTS:
                if not frame.get("preliminary"):
                    self._finish_tool(frame.get("toolCallId"))
            case {"type": "file", "url": str(url)}:
                if all(file.url != url for file in self.files):
                    self.files.append(File(url, str(frame.get("mediaType") or ""), str(frame.get("filename") or "")))
            case {"type": "source-url", "url": str(url)}:
                self.sources[url] = str(frame.get("title") or "")
            case {"type": str(kind)} if kind.startswith(_IGNORED):
                pass
            case {"type": str(kind)} if kind in _CARD_PARTS or (kind.startswith("tool-") and "state" in frame):
                self._use_tool(kind.removeprefix("tool-"), frame, str(frame.get("state", "input-available")))
            case _:
                raise UnreadableFrame

    def _write(self, text_id: object, text: str) -> None:
        # Leading space is dropped whichever delta brings it, so that stream and history give equal text.
        if text_id != self._text_id:
            if not (text := text.lstrip()):
                return
            text = "\n\n" + text if self._pieces else text
        self._pieces.append(text)
        self._text_id, self.mid_text, self.tool = text_id, True, None

    def _end_text(self) -> None:
        self._text_id, self.mid_text = None, False

    def _use_tool(self, tool: str, frame: Frame, state: str) -> None:
        self.used_tools, self.mid_text = True, False
        if tool not in CARD_TOOLS:
            self.tool = tool if state.startswith("input") else None
        elif state not in ("input-start", "input-streaming"):
            ask = read_ask(tool, frame.get("toolCallId"), frame.get("input"), is_open=not state.startswith("output"))
            if ask is None:
                raise UnreadableFrame
            if known := next((known for known in self.asks if known.is_same(ask)), None):
                known.learn(ask)
            else:
                self.asks.append(ask)

    def _finish_tool(self, call_id: object) -> None:
        self.tool = None
        for ask in self.asks:
            if str(call_id) in ask.ids:
                ask.open = False
