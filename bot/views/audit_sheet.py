"""The audit trail as rows, for the command line and for the CSV that operators get in Slack."""

from typing import Any

from bot.core.ids import TaskKey, thread_of
from bot.core.spend import MICROS_PER_USD
from bot.slack.api import permalink
from bot.store.audit import Line
from bot.views import notices
from bot.views.format import iso_time, visible

_STORED = ("at", "event", "person", "choice", "place", "action", "askers", "shown", "detail", "card", "task", "team")
COLUMNS = (*_STORED, "person_name", "asker_names", "link", "turn", "cost_usd", "cost_estimated")
ENCODING = "utf-8-sig"
"""The byte-order mark tells Excel that the file is UTF-8."""
SENT = notices.paragraphs("🧾 I sent you the audit trail by direct message.")


def caption(month: str, entries: int) -> str:
    return f"🧾 The audit trail for {month} (UTC): {entries:,} {'entry' if entries == 1 else 'entries'}."


def row(line: Line) -> dict[str, Any]:
    entry = line.entry
    channel, root = thread_of(TaskKey(entry.task))
    return {name: getattr(entry, name) for name in _STORED} | {
        "at": iso_time(entry.at),
        "person_name": line.names.get(entry.person, ""),
        "asker_names": [line.names.get(asker, asker) for asker in entry.askers],
        "link": permalink(line.workspace_url, channel, root) if root and line.workspace_url else "",
        "turn": entry.turn,
        "cost_usd": None if line.micros is None else line.micros / MICROS_PER_USD,
        "cost_estimated": line.estimated,
    }


def as_text(line: Line) -> dict[str, str]:
    values = row(line)
    return values | {
        "askers": " ".join(values["askers"]),
        "asker_names": "; ".join(values["asker_names"]),
        "cost_usd": "" if line.micros is None else f"{values['cost_usd']:.6f}".rstrip("0").rstrip("."),
        "cost_estimated": "yes" if line.estimated else "",
    }


def cells(line: Line) -> list[str]:
    return [_inert(cell) if cell else cell for cell in as_text(line).values()]


def _inert(cell: str) -> str:
    """A spreadsheet runs a cell that starts like a formula. Line breaks go, lest one start a new row."""
    text = visible(cell.replace("\n", " · "))
    return f"'{text}" if text.lstrip().startswith(tuple("=+-@＝＋－＠")) else text
