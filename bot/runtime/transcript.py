"""The best knowledge of a running turn's text, from streams and history. It shrinks only on a retraction."""

from os.path import commonprefix

from bot.assistant.history import UNFINISHED
from bot.assistant.reply import File, Reply, Retraction
from bot.slack import markdown

_OVERLAP_CHARS = 60


class Transcript:
    def __init__(self, already_shown: int | None = 0) -> None:
        self.already_shown = already_shown
        """How much an earlier process had put in Slack. None until Slack has said."""
        self.stream: Reply | None = None
        self._files: list[File] = []
        self.sources: dict[str, str] = {}
        self.used_tools = False
        self._text = ""
        self._settled = 0
        self._steps = 0
        self._revision = 0
        self._retractions: list[Retraction] = []
        self._retracted_files: set[File] = set()

    @property
    def in_step(self) -> bool:
        """False for a replay that lacks its beginning, or that tells of only part of the turn."""
        self._follow_retractions()
        if self.stream is None or not (self.stream.from_the_start or (self._text and self.stream.text)):
            return False
        text = self.stream.text
        # A replay passes through text that we know to be retracted later.
        if any(retraction.covers(text) for retraction in self._retractions[len(self.stream.retractions) :]):
            return False
        return text.startswith(self._text) or self._text.startswith(text)

    @property
    def text(self) -> str:
        self._read_stream()
        return self._text

    @property
    def files(self) -> list[File]:
        """Only ever appended to, because a file is shared at once and is recorded by its position."""
        self._read_stream()
        return self._files

    @property
    def revision(self) -> int:
        """Rises whenever the text has changed other than by appending."""
        self._read_stream()
        return self._revision

    @property
    def showable(self) -> str:
        """Nothing until it has caught up with Slack, so that a replay never shortens a message."""
        return self.text[: self._settled] if self.caught_up else ""

    @property
    def caught_up(self) -> bool:
        self._read_stream()
        return self.already_shown is not None and self._settled >= self.already_shown

    @property
    def error_text(self) -> str:
        return self.stream.error_text if self.stream else ""

    def follow(self, stream: Reply | None) -> None:
        self._read_stream()
        self.stream = stream

    def read_history(self, reply: Reply) -> None:
        known = self.text
        if not reply.from_the_start or self._is_outdated(reply):
            return
        if (longer := _extended(known, reply.text)) is not None:
            self._take(reply, longer)
        elif self._shows_a_retraction(reply):
            if known.startswith(reply.text):  # The stream would otherwise seem to be ahead, and be believed.
                self._retractions.append(Retraction(len(reply.text), known[len(reply.text) :]))
            self._cut_back(reply.text)
            self._retracted_files |= set(self._files) - set(reply.files)
            self.sources = {}
            self._take(reply, reply.text)

    def conclude(self, history: Reply | None) -> tuple[str, bool]:
        """The final text, and whether part of it may be missing."""
        if self.stream and (self.stream.finished or not (history and history.text)):
            self.stream.end_text()
        if history is None:
            return self.text, False
        self.read_history(history)
        text = self.text
        if self._streamed_whole or self._is_outdated(history):
            return text, False
        if _extended(history.text, text) is not None:  # History adds nothing.
            return text, not history.from_the_start
        if not text or (final := _extended(text, history.text)) is None:
            # History has only the end of the turn, so it is joined to what we have.
            overlap = text.rfind(history.text[:_OVERLAP_CHARS])
            if overlap <= 0 or not history.text.startswith(text[overlap:]):
                return "\n\n".join(filter(None, [text, history.text])), True
            final = text[:overlap] + history.text
        self._revision += not final.startswith(text)
        return final, False

    def outcome(self, reported: str | None) -> str | None:
        """Call after `conclude`. Mobilerun may report `completed` for a turn whose last word was an error."""
        stream = self.stream
        ended_in_error = stream and stream.failed and len(self.text.split()) <= len(stream.text.split())
        return "error" if ended_in_error and reported in ("completed", UNFINISHED) else reported

    @property
    def _streamed_whole(self) -> bool:
        return bool(self.stream and self.in_step and self.stream.finished and not self.stream.failed)

    def _is_outdated(self, history: Reply) -> bool:
        """Whether history may still hold text that a stream has retracted."""
        if self._streamed_whole:
            return any(retraction.text for retraction in self._retractions)
        return not history.finished and any(retraction.covers(history.text) for retraction in self._retractions)

    def _shows_a_retraction(self, history: Reply) -> bool:
        """History does not record a retraction. It shows as other text in steps that we have seen.

        History that marks fewer steps may only be partial, and a shorter text may only lag until the turn completes.
        """
        if self._streamed_whole or not 0 < self._steps <= history.steps:
            return False
        return history.finished or _extended(history.text, self._text) is None

    def _read_stream(self) -> None:
        if self.stream and self.in_step:
            self._take(self.stream, self.stream.text)

    def _follow_retractions(self) -> None:
        if stream := self.stream:
            for retraction in stream.retractions[len(self._retractions) :]:
                self._retractions.append(retraction)
                self._retracted_files.update(retraction.files)
                self.sources = {url: title for url, title in self.sources.items() if url not in retraction.sources}
                if retraction.covers(self._text):
                    self._cut_back(stream.text)
        if self.already_shown:
            for retraction in self._retractions:
                if retraction.at < self.already_shown <= retraction.at + len(retraction.text):
                    self.already_shown = retraction.at  # The earlier process may have shown the retracted text.
                    self._revision += 1

    def _cut_back(self, new_text: str) -> None:
        """Keep only what the new text also begins with."""
        kept = commonprefix([self._text, new_text])  # noqa: RUF071 (texts, not paths)
        if kept != self._text:
            self._text, self._settled = kept, min(self._settled, len(kept))
            self.already_shown = self.already_shown and min(self.already_shown, len(kept))
            self._revision += 1

    def _take(self, reply: Reply, text: str) -> None:
        if len(text) >= len(self._text):
            self._revision += not text.startswith(self._text)
            self._text, self._steps = text, max(self._steps, reply.steps)
            settled = markdown.settled_length(self._text) if reply.mid_text else len(self._text)
            self._settled = max(self._settled, settled)
        standing = len(self._files) - sum(file in self._files for file in self._retracted_files)
        self._files += [file for file in reply.files[standing:] if file not in self._files]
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
