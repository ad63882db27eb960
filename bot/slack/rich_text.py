"""A message's blocks as markup. Only an element can become a token: whatever was typed is escaped."""

import re
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

from bot.slack import emoji_names
from bot.slack.blocks import with_entities

TOKEN = re.compile(r"<([^<>|]+)(?:\|([^<>]*))?>")
TABLES = ("table", "data_table")

Labels = Mapping[str, str]
"""By a token's target, such as #C123."""

_EMOJI_START = re.compile(rf"(?={emoji_names.SHORTCODE}):")
_TOKEN_OR_BAR = re.compile(r"(<[^<>]*>)|\|")
_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:", re.IGNORECASE)
# Never half of a surrogate pair, which could not be stored.
_CODE_POINTS = re.compile(r"(?:(?!0?d[89a-f])[0-9a-f]{2,5}(?:-|$))+")
_MARKS = {"code": "`", "strike": "~", "italic": "_", "bold": "*"}
_EPOCH = datetime.fromtimestamp(0, UTC)


def to_markup(blocks: Any, text: str = "") -> str:
    """Blocks give a channel or a group only by id, so their names are taken from the message's `text`."""
    labels = {target: label for target, label in TOKEN.findall(text) if label}
    return "\n".join(_lines(blocks, labels)).strip("\n")


def without_tokens(text: str) -> str:
    return text.replace("<", "&lt;").replace(">", "&gt;")


def _lines(node: Any, labels: Labels) -> Iterator[str]:
    match node:
        case list():
            for item in node:
                yield from _lines(item, labels)
        case {"type": "actions" | "input" | "context_actions"}:
            pass
        case {"type": "rich_text_section", "elements": list(elements)}:
            # Before a list, a quote or code, a section ends in the line break that separates the two.
            yield _styled(elements, labels).removesuffix("\n")
        case {"type": "rich_text_quote", "elements": list(elements)}:
            yield from (f"&gt; {line}" for line in _styled(elements, labels).removesuffix("\n").split("\n"))
        case {"type": "rich_text_preformatted", "elements": list(elements)}:
            yield f"```{''.join(_inline(element, labels) for element in elements)}```"
        case {"type": "rich_text_list", "elements": list(items)}:
            margin = ("&gt; " if node.get("border") else "") + "    " * (node.get("indent") or 0)
            for number, item in enumerate(items, (node.get("offset") or 0) + 1):
                bullet = f"{_ordinal(number, node.get('indent') or 0)}. " if node.get("style") == "ordered" else "- "
                yield margin + bullet + "\n".join(_lines(item, labels)).replace("\n", f"\n{margin}{' ' * len(bullet)}")
        case {"type": kind, "rows": list(rows)} if kind in TABLES:
            yield from [_typed(node.get("caption") or ""), *_table(rows, labels), ""]
        case {"type": "raw_text" | "raw_number"}:
            yield _typed(str(node.get("text") or node.get("value", "")))
        case {"type": "plain_text", "text": str(text)} | {"alt_text": str(text)}:
            yield without_tokens(text)
        case {"text": str(text)}:
            yield text
        case dict():
            parts = ("title", "subtitle", "text", "body", "fields", "elements", "child_blocks", "fallback")
            yield from _lines([node.get(name) for name in parts], labels)


def _ordinal(number: int, indent: int) -> str:
    """Slack counts 1, 2, 3, then a, b, c one level in, then i, ii, iii. People refer to items by these."""
    if indent % 3 == 1 and number <= 26:
        return chr(ord("a") + number - 1)
    if indent % 3 == 2 and number < 40:
        return "x" * (number // 10) + ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")[number % 10]
    return str(number)


def _table(rows: list[Any], labels: Labels) -> list[str]:
    """A Markdown table. An empty cell, which Slack sends as null, keeps its column."""
    grid = [[_cell(cell, labels) for cell in row or []] for row in rows]
    if not (width := max(map(len, grid), default=0)):
        return []
    grid.insert(1, ["---"] * width)
    return [f"| {' | '.join(row + [''] * (width - len(row)))} |" for row in grid]


def _cell(cell: Any, labels: Labels) -> str:
    one_line = "&lt;br&gt;".join("\n".join(_lines(cell, labels)).strip().splitlines())
    return _TOKEN_OR_BAR.sub(lambda found: found[1] or "\\|", one_line)


def _styled(elements: list[Any], labels: Labels) -> str:
    pieces = [_inline(element, labels) for element in elements]
    styled = []
    for element, before, piece, after in zip(elements, ["", *pieces], pieces, [*pieces[1:], ""], strict=False):
        style = dict(element.get("style") or {})
        # Emphasis means little, and its marks would split a word, or hide that a message opens with a mention.
        if element.get("type") != "text" or _one_word(before, piece) or _one_word(piece, after):
            style["bold"] = style["italic"] = False
        marks = "".join(mark for name, mark in _MARKS.items() if style.get(name))
        styled.append("\n".join(_marked(line, marks) for line in piece.split("\n")))
    return "".join(styled)


def _one_word(left: str, right: str) -> bool:
    return left[-1:].isalnum() and right[:1].isalnum()


def _marked(line: str, marks: str) -> str:
    words = line.strip()
    return line.replace(words, marks[::-1] + words + marks, 1) if words else line


def _inline(element: Mapping[str, Any], labels: Labels) -> str:
    match element:
        case {"type": "text"}:
            return _typed(element.get("text") or "")
        case {"type": "user", "user_id": user}:
            return f"<@{user}>"
        case {"type": "channel", "channel_id": channel}:
            return _token(f"#{channel}", labels.get(f"#{channel}"))
        case {"type": "usergroup", "usergroup_id": group}:
            return _token(f"!subteam^{group}", labels.get(f"!subteam^{group}"))
        case {"type": "broadcast", "range": audience}:
            return f"<!{audience}>"
        case {"type": "emoji", "unicode": str(points)} if _CODE_POINTS.fullmatch(points):
            return "".join(chr(int(point, 16)) for point in points.split("-") if point)
        case {"type": "emoji", "name": name}:
            tone = element.get("skin_tone")
            return with_entities(f":{name}:" + (f":skin-tone-{tone}:" if tone else ""))
        case {"type": "date", "timestamp": int(at)}:
            return _link(element.get("url"), element.get("fallback") or _date(at))
        case {"type": "color", "value": str(colour)}:
            return _typed(colour)
        case {"type": "message_mention", "channel_id": channel, "message_ts": str(ts)} if not element.get("url"):
            return _link(f"https://slack.com/archives/{channel}/p{ts.replace('.', '')}", element.get("text"))
    # Links, and the many kinds of element that are a link to something in Slack. One that shows nothing is named.
    shown = _link(element.get("url"), element.get("text") or element.get("label"))
    return shown or _typed(f"[{element.get('type')}]")


def _date(at: int) -> str:
    try:
        return f"{_EPOCH + timedelta(seconds=at):%Y-%m-%d %H:%M} UTC"
    except OverflowError:
        return str(at)


def _link(address: str | None, label: str | None) -> str:
    if address and _SCHEME.match(address):
        target = with_entities(address).replace("|", "%7C")
        return _token(target, with_entities(label) if label and label != address else None)
    # As a token, an address such as "@U123" would be a mention.
    return _typed(f"{label} ({address})" if label and address else label or address or "")


def _token(target: str, label: str | None) -> str:
    return f"<{target}|{label}>" if label else f"<{target}>"


def _typed(text: str) -> str:
    """Had Slack shown a typed :name: as an emoji, it would have been an element."""
    return _EMOJI_START.sub("&#58;", with_entities(text))
