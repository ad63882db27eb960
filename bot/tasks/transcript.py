"""The best knowledge of a running turn's text, from streams and history. It only ever grows."""

from bot.assistant.reply import File, Reply
from bot.slack import markdown

_OVERLAP_CHARS = 60


class Transcript:
    def __init__(self, already_shown: int | None = 0) -> None:
        self.already_shown = already_shown
        """How much an earlier process had put in Slack. None until Slack has said."""
        self.stream: Reply | None = None
        self.files: list[File] = []
        self.sources: dict[str, str] = {}
        self.used_tools = False
        self._text = ""
        self._settled = 0

    @property
    def in_step(self) -> bool:
        """False for a replay that lacks its beginning, or that tells of only part of the turn."""
        if self.stream is None or not (self.stream.from_the_start or (self._text and self.stream.text)):
            return False
        return self.stream.text.startswith(self._text) or self._text.startswith(self.stream.text)

    @property
    def text(self) -> str:
        if self.stream and self.in_step:
            self._take(self.stream)
        return self._text

    @property
    def showable(self) -> str:
        """Nothing until it has caught up with Slack, so that a replay never shortens a message."""
        text = self.text[: self._settled]
        return text if self.already_shown is not None and len(text) >= self.already_shown else ""

    def follow(self, stream: Reply | None) -> None:
        if self.stream and self.in_step:
            self._take(self.stream)
        self.stream = stream

    def read_history(self, reply: Reply) -> None:
        # History may word things a little differently. A stream that is working has the last word.
        if reply.from_the_start and (reply.text.startswith(self.text) or not self.in_step):
            self._take(reply)

    def conclude(self, history: Reply | None) -> tuple[str, bool]:
        """The final text, and whether part of it may be missing."""
        text = self.text
        streamed_whole = bool(self.stream and self.in_step and self.stream.finished and not self.stream.failed)
        if history is None or (streamed_whole and not history.text.startswith(text)):
            return text, False
        if history.from_the_start:
            self._take(history)
            return self._text, False
        if not history.text:
            return text, not streamed_whole
        overlap = text.rfind(history.text[:_OVERLAP_CHARS])
        if overlap >= 0 and history.text.startswith(text[overlap:]):
            return text[:overlap] + history.text, not streamed_whole and overlap == 0
        return "\n\n".join(filter(None, [text, history.text])), True

    def _take(self, reply: Reply) -> None:
        if len(reply.text) >= len(self._text):
            self._text = reply.text
            settled = markdown.settled_length(self._text) if reply.mid_text else len(self._text)
            self._settled = max(self._settled, settled)
        if len(reply.files) >= len(self.files):
            self.files = reply.files
        self.sources |= reply.sources
        self.used_tools = self.used_tools or reply.used_tools
