"""A reply's text, from parts that may be written at the same time."""

from dataclasses import dataclass, field

_BREAK = "\n\n"


@dataclass
class Part:
    index: int
    pieces: list[str] = field(default_factory=list)
    open: bool = True

    @property
    def text(self) -> str:
        # Leading space is dropped whichever delta brought it, so that stream and history give equal text.
        self.pieces = ["".join(self.pieces).lstrip()]
        return self.pieces[0]


class Text:
    """The parts in the order in which they began. Those after an open part are held back until it ends."""

    def __init__(self) -> None:
        self.parts: list[Part] = []
        self._ended = ""
        self._ended_parts = 0
        self._visible: str | None = ""

    @property
    def visible(self) -> str:
        if self._visible is None:
            start = end = self._ended_parts
            while end < len(self.parts) and not self.parts[end].open:
                end += 1
            self._ended, self._ended_parts = _join(self._ended, self.parts[start:end]), end
            self._visible = _join(self._ended, self.parts[end : end + 1])
        return self._visible

    @property
    def whole(self) -> str:
        """With the parts that are held back."""
        return _join(self._ended, self.parts[self._ended_parts :])

    def begin(self) -> Part:
        self.parts.append(Part(len(self.parts)))
        return self.parts[-1]

    def write(self, part: Part, text: str) -> None:
        if not part.open:
            part.open = True
            self._ended, self._ended_parts = "", 0
        part.pieces.append(text)
        self._visible = None

    def end(self, part: Part) -> None:
        part.open, self._visible = False, None

    def drop_from(self, index: int) -> None:
        del self.parts[index:]
        if index < self._ended_parts:
            self._ended, self._ended_parts = "", 0
        self._visible = None


def _join(start: str, parts: list[Part]) -> str:
    return _BREAK.join(filter(None, [start, *(part.text for part in parts)]))
