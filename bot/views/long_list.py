"""A list that may be longer than a section, or than a message."""

from collections.abc import Callable, Sequence

from bot.slack import blocks, limits
from bot.slack.outbox.wanted import Content

MOST_MESSAGES = 4
"""A slash command can be answered five times."""
_SECTIONS_A_MESSAGE = 3


def packed(lines: Sequence[str], size_of: Callable[[str], int] = limits.size) -> list[list[str]]:
    """The lines in runs, each of which fits one section."""
    sections: list[list[str]] = [[]]
    size = 0
    for line in lines:
        if (size := size + size_of(line) + 1) > limits.SECTION_SIZE:
            sections.append([])
            size = size_of(line) + 1
        sections[-1].append(line)
    return sections


def messages(title: str, lines: Sequence[str]) -> list[Content]:
    sections = packed(lines)
    starts = range(0, len(sections), _SECTIONS_A_MESSAGE)[:MOST_MESSAGES]
    contents = []
    for number, start in enumerate(starts, 1):
        heading = title if len(starts) == 1 else f"{title} (part {number} of {len(starts)})"
        body = [blocks.section("\n".join(each)) for each in sections[start : start + _SECTIONS_A_MESSAGE] if each]
        contents.append(Content(heading, [blocks.section(f"*{heading}*"), *body]))
    if left_out := sum(map(len, sections[MOST_MESSAGES * _SECTIONS_A_MESSAGE :])):
        contents[-1].blocks.append(blocks.context(f"and {left_out:,} more, for which Slack has no room"))
    return contents
