"""Block Kit pieces. Untrusted text goes through `plain` or `escape`, and so stays text."""

import html
import re
from collections.abc import Iterable, Iterator
from typing import Any

from bot.core import ids
from bot.slack import limits
from bot.slack.markdown import defuse

Block = dict[str, Any]


def with_entities(text: str) -> str:
    """As a Slack client sends typed text. What we post needs `escape`, which also disarms a bare @here."""
    return html.escape(text, quote=False)


def escape(text: str) -> str:
    return defuse(with_entities(text))


def mention(slack_id: str) -> str:
    return f"<!subteam^{slack_id}>" if ids.is_group(slack_id) else f"<@{slack_id}>"


def link(url: str, label: str) -> str:
    """A link to an untrusted address, or just the label if the address is not a plain web one."""
    if re.fullmatch(r"https?://[^\s<>|]{1,1500}", url):
        return f"<{url.replace('&', '&amp;')}|{escape(label)}>"
    return escape(label)


def fitting(text: str, size: int) -> str:
    """The longest start of the text that Slack counts as at most `size`."""
    text = text[:size]
    while (excess := limits.size(text) - size) > 0:
        text = text[: -max(excess // 5, 1)]
    return text


def clip(text: str, size: int, mark: str = "…") -> str:
    return text if limits.size(text) <= size else fitting(text, size - limits.size(mark)) + mark


def plain(text: str) -> Block:
    return {"type": "plain_text", "text": text, "emoji": False}


def mrkdwn(text: str) -> Block:
    return {"type": "mrkdwn", "text": text, "verbatim": True}


def section(markup: str) -> Block:
    return {"type": "section", "text": mrkdwn(markup)}


def context(markup: str) -> Block:
    return {"type": "context", "elements": [mrkdwn(markup)]}


def header(text: str) -> Block:
    return {"type": "header", "text": plain(text)}


def text_sections(text: str) -> Iterator[Block]:
    """Untrusted text of any length, cut between lines where it can be."""
    while text.strip():
        piece = fitting(text, limits.SECTION_SIZE)
        if len(piece) < len(text) and "\n" in piece[len(piece) // 2 :]:
            piece = piece[: piece.rindex("\n") + 1]
        if piece.strip():
            yield {"type": "section", "text": plain(piece.rstrip("\n"))}
        text = text[len(piece) :]


def button(label: str, action: str, value: str, **extras: Any) -> Block:
    return {"type": "button", "text": plain(label), "action_id": action, "value": value, **extras}


def confirmation(title: str, text: str, confirm: str) -> Block:
    """The dialog that a button's `confirm` opens."""
    return {"title": plain(title), "text": plain(text), "confirm": plain(confirm), "deny": plain("Cancel")}


def actions(buttons: Iterable[Block]) -> Block:
    return {"type": "actions", "elements": list(buttons)}


def texts(node: object) -> Iterator[str]:
    """Every string that a reader could see in these blocks."""
    if isinstance(node, dict):
        for name, value in node.items():
            yield from [value] if name == "text" and isinstance(value, str) else texts(value)
    elif isinstance(node, list):
        for item in node:
            yield from texts(item)
