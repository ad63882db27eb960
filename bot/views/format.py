"""People, times and untrusted values, written for a reader."""

import re
import unicodedata
from collections.abc import Sequence
from datetime import UTC, datetime

from bot.slack.blocks import clip, escape, mention

_MOST_NAMED = 10
# Letters and marks that Unicode does not class as invisible, but that draw nothing.
_BLANK = re.compile("[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\uffa0\ufe00-\ufe0e\U000e0100-\U000e01ef]")


def people(slack_ids: Sequence[str], joiner: str = "or") -> str:
    names = [mention(slack_id) for slack_id in slack_ids[:_MOST_NAMED]]
    if len(slack_ids) > _MOST_NAMED:
        names.append(f"{len(slack_ids) - _MOST_NAMED} more")
    return f"{', '.join(names[:-1])} {joiner} {names[-1]}" if len(names) > 1 else "".join(names) or "someone"


def moment(at: float) -> str:
    """Slack shows this in each reader's own time zone."""
    return f"<!date^{int(at)}^{{date_short_pretty}} at {{time}}|{datetime.fromtimestamp(at, UTC):%Y-%m-%d %H:%M} UTC>"


def iso_time(at: float) -> str:
    return f"{datetime.fromtimestamp(at, UTC):%Y-%m-%dT%H:%M:%SZ}"


def duration(seconds: float) -> str:
    minutes, hours = int(seconds // 60), int(seconds // 3600)
    if hours >= 48:
        return f"{hours // 24} days"
    if hours:
        return f"{hours} h {minutes % 60} min".removesuffix(" 0 min")
    return f"{minutes} min {int(seconds % 60)} s".removesuffix(" 0 s") if minutes else f"{max(round(seconds), 1)} s"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def visible(text: str) -> str:
    """One line in which nothing hides, changes direction, or passes for another line."""
    if not text.isprintable():
        text = "".join(char if char.isprintable() else _spelt(char) for char in text)
    return _BLANK.sub(lambda blank: _spelt(blank[0]), text)


def quoted(text: str, size: int = 200) -> str:
    """Untrusted text, fit to stand in a line of ours."""
    return escape(clip(visible(text[: size + 1]), size))


def _spelt(char: str) -> str:
    if unicodedata.category(char) == "Zs":
        return " "
    return "⏎" if char == "\n" else f"[U+{ord(char):04X}]"
