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
            self._take(self.stream, self.stream.text)
        return self._text

    @property
    def showable(self) -> str:
        """Nothing until it has caught up with Slack, so that a replay never shortens a message."""
        text = self.text[: self._settled]
        return text if self.already_shown is not None and len(text) >= self.already_shown else ""

    def follow(self, stream: Reply | None) -> None:
        if self.stream and self.in_step:
            self._take(self.stream, self.stream.text)
        self.stream = stream

    def read_history(self, reply: Reply) -> None:
        if reply.from_the_start and (longer := _extended(self.text, reply.text)) is not None:
            self._take(reply, longer)

    def conclude(self, history: Reply | None) -> tuple[str, bool]:
        """The final text, and whether part of it may be missing."""
        if history is None:
            return self.text, False
        streamed_whole = bool(self.stream and self.in_step and self.stream.finished and not self.stream.failed)
        self.read_history(history)
        text = self.text
        if streamed_whole:
            return text, False
        if _extended(history.text, text) is not None:  # History adds nothing.
            return text, not history.from_the_start
        if text and (longer := _extended(text, history.text)) is not None:
            return longer, False
        # History has only the end of the turn, so it is joined to what we have.
        overlap = text.rfind(history.text[:_OVERLAP_CHARS])
        if overlap > 0 and history.text.startswith(text[overlap:]):
            return text[:overlap] + history.text, False
        return "\n\n".join(filter(None, [text, history.text])), True

    def _take(self, reply: Reply, text: str) -> None:
        if len(text) >= len(self._text):
            self._text = text
            settled = markdown.settled_length(self._text) if reply.mid_text else len(self._text)
            self._settled = max(self._settled, settled)
        if len(reply.files) >= len(self.files):
            self.files = reply.files
        self.sources |= reply.sources
        self.used_tools = self.used_tools or reply.used_tools


def _extended(known: str, other: str) -> str | None:
    """The known text, continued by the other. None if the other does not hold all of it.

    Messages are cut by offset, so where the two differ only in spacing, the known text stays as it is.
    """
    if known in other:
        return other
    letters = "".join(known.split())
    if not "".join(other.split()).startswith(letters):
        return None
    ends = [index for index, char in enumerate(other, 1) if not char.isspace()]
    return known.rstrip() + other[ends[len(letters) - 1] :] if len(ends) > len(letters) else known
