"""The assistant's Markdown: making mentions inert, and cutting it into messages.

A cut depends only on the text before it. So it never moves as more text arrives, a message never has
to give text back, and any split of a reply into deltas ends in the same messages.
"""

import re

from bot.slack import limits

# Past each size, the next break of that kind ends the message.
PARAGRAPH_FROM, LINE_FROM, WORD_FROM, ANYWHERE_FROM = 8000, 8700, 9200, 9400
# Slack turns each heading, rule, table and code block into a block, with one more for the text after it.
MOST_STRUCTURES = limits.MESSAGE_BLOCKS // 2 - 5
_LONGEST_LEAD = 2000
_LONGEST_HELD = 200

# An @ that opens a segment of a web address is part of the link.
_ADDRESS = r"(?a:\bhttps?://[\w-]+(?:\.[\w-]+)+(?::\d+)?/(?:[\w/.%-]|(?<=/)@)*)"
_ADDRESS_OR_LIVE = re.compile(
    rf"(?P<address>{_ADDRESS})"
    r"|<(?=!(?:here|channel|everyone|group|subteam|date)|@[A-Z0-9]|#[A-Z0-9]|[a-z][a-z0-9+.-]{1,20}:[^\s<>|]*\|)"
    # @here/tiles and @channel_tips are other names.
    r"|(?<![^\W_])@(?=(?:here|channel|everyone)(?![^\W_]|[/_][a-z0-9]))"
    r"|(?<=!\[\]\()(?=[@#!])",
    re.IGNORECASE,
)
_UNFINISHED_TOKEN = re.compile(r"<[^\s<>]*$|(?<![^\W_])@\w*/?$|https?://[!-~]*$|!?\[[^\]]*(?:\]\([^\s)]*)?$|\*$")
_FENCE = re.compile(r"\s*(?:(?:[-*+]|\d+[.)])\s+)?(`{3,}(?=[^`]*$)|~{3,})(.*)")
_TABLE_RULE = re.compile(r"(?=.*\|)(?=.*-)[\s|:-]+")
_HEADING_OR_RULE = re.compile(r" {0,3}(?:#{1,6}(?:\s.*)?|([-*_=])(?:\s*\1){2,}\s*)")
_MARKS = re.compile(
    r"!?\[(?P<label>[^\[\]]*)\]\([^\s()]*\)"
    r"|(?<!\w)\*\*(?=\S)|(?<=\S)\*\*(?!\w)"  # Bold, but not 2**8.
    r"|(?<!\S)#{2,6}(?= )|```\w*"
    r"|\|(?: ?:?-{3,}:? ?\|)+|\|(?= \|)"  # A table's rule, and the end of each row but its last.
)


def defuse(text: str) -> str:
    """Break whatever Slack could read as a mention with an invisible word joiner.

    Unlike an entity, it reads the same inside code as outside, and all other text is left as it is.
    """
    return _ADDRESS_OR_LIVE.sub(lambda found: found["address"] or found[0] + "\u2060", text)


def without_marks(excerpt: str) -> str:
    """For a line that Slack does not read as Markdown. An excerpt may begin inside a span, so no parser will do."""
    return _MARKS.sub(lambda mark: mark["label"] or "", excerpt)


def settled_length(text: str) -> int:
    """How much of a growing text can be shown without a half-written mention, link, span or table row."""
    tail = text[-_LONGEST_HELD:]
    line = tail.rpartition("\n")[2]
    held_from = [len(line)]
    if len(line) < _LONGEST_HELD and line.lstrip().startswith(("|", "#", "``", "~~")):
        held_from.append(0)
    if token := _UNFINISHED_TOKEN.search(line):
        held_from.append(token.start())
    held_from += [line.rindex(marker) for marker in ("`", "**") if line.count(marker) % 2]
    return len(text) - len(line) + min(held_from)


def page(lead: str, body: str) -> str:
    """One message's source: what the last message left open, then its own part of the text."""
    continued = body.removeprefix("\n")
    if not body.strip():
        return ""
    if lead and (_FENCE.match(lead) or "|" in continued.partition("\n")[0]):
        return (lead + continued).rstrip()
    return body.lstrip("\n").rstrip()


def lead_after(source: str) -> str:
    """The code fence or table header that the next message must repeat."""
    position = _Position(source.removesuffix("\n"))
    if position.fence:
        return position.fence + position.language[:40] + "\n"
    return position.table_header if limits.size(position.table_header) <= _LONGEST_LEAD else ""


def closing(source: str) -> str:
    """What must follow for the source to render on its own."""
    fence = _Position(source).fence if "```" in source or "~~~" in source else ""
    return f"\n{fence}" if fence else ""


def next_cut(lead: str, body: str) -> int | None:
    """Where in `body` the next message starts, or None while it all fits."""
    start = body[: ANYWHERE_FROM + 1]
    if limits.size(lead + start) < PARAGRAPH_FROM and start.count("\n") < MOST_STRUCTURES:
        return None
    cut = _first_break(lead, start)
    return cut if cut is not None and re.compile(r"\S").search(body, cut) else None


def _first_break(lead: str, body: str) -> int | None:
    position, size, offset = _Position(lead.removesuffix("\n")), limits.size(lead), 0
    for line in re.findall(r".*\n|.+", body):
        if size + limits.size(line) > WORD_FROM:
            for index, char in enumerate(line, 1):
                size += limits.size(char)
                if size >= ANYWHERE_FROM or (size > WORD_FROM and char.isspace()):
                    return offset + index
        if not line.endswith("\n"):
            break
        size, offset = size + limits.size(line), offset + len(line)
        position.read(line[:-1])
        inside = position.fence or position.table_header
        may_be_a_header = "|" in line and not inside
        if (
            (size >= PARAGRAPH_FROM and not inside and not line.strip())
            or (size >= LINE_FROM and not may_be_a_header and not position.just_opened)
            or (position.structures >= MOST_STRUCTURES and not inside and not may_be_a_header)
            or position.structures > MOST_STRUCTURES + 1
        ):
            return offset
    return None


class _Position:
    """What is open after some lines of Markdown."""

    def __init__(self, source: str) -> None:
        self.fence = self.language = self.table_header = self._previous = ""
        self.structures = 0
        self.just_opened = False
        for line in source.split("\n"):
            self.read(line)

    def read(self, line: str) -> None:
        fence, before = _FENCE.fullmatch(line), self.structures
        if self.fence:
            if fence and line.strip().startswith(self.fence) and not fence[2].strip():
                self.fence = ""
        elif fence:
            self.fence, self.language, self.table_header = fence[1][:100], fence[2].strip(), ""
            self.structures += 1
        elif not self.table_header and "|" in self._previous and _TABLE_RULE.fullmatch(line):
            self.table_header = f"{self._previous}\n{line}\n"
            self.structures += 1
        elif _HEADING_OR_RULE.fullmatch(line):
            self.table_header = ""
            self.structures += 1
        elif "|" not in line:
            self.table_header = ""
        self.just_opened = self.structures > before
        self._previous = line
