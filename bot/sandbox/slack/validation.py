"""Block Kit as strictly as Slack is documented or reported to check it."""

import html
import re
from collections.abc import Iterator
from typing import Any

from bot.sandbox.slack.workspace import ApiError, Json

_STRUCTURE = re.compile(r"^ {0,3}(#{1,6}\s|(?:-{3,}|\*{3,}|_{3,})\s*$|\|?\s*:?-+:?\s*\|)", re.MULTILINE)


def length(text: str) -> int:
    """In UTF-16 units, after escaping."""
    return len(html.escape(html.unescape(text), quote=False).encode("utf-16-le")) // 2


def check_message(blocks: list[Json]) -> None:
    _check_blocks(blocks, 50)
    markdown = "".join(block["text"] for block in blocks if block["type"] == "markdown")
    prose = re.sub(r"^(```+).*?^\1", "", markdown, flags=re.MULTILINE | re.DOTALL)
    _require(len(blocks) + 2 * len(_STRUCTURE.findall(prose)) <= 50, "the markdown expands to over 50 blocks")
    if sum(map(length, texts(blocks))) > 11_000:
        raise ApiError("msg_blocks_too_long")


def check_view(view: Json, kind: str) -> None:
    _require(view.get("type") == kind, f"not a {kind} view")
    if kind == "modal":
        _text(view.get("title"), 24)
        if "submit" in view or any(block["type"] == "input" for block in view["blocks"]):
            _text(view.get("submit"), 24)
    _require(len(view.get("private_metadata", "")) <= 3000, "private_metadata holds up to 3,000 characters")
    _require(len(view.get("callback_id", "")) <= 255, "callback_id holds up to 255 characters")
    _require(all(block["type"] != "markdown" for block in view["blocks"]), "markdown is for messages only")
    _check_blocks(view["blocks"], 100)


def texts(node: Any) -> Iterator[str]:
    if isinstance(node, dict) and isinstance(node.get("text"), str):
        yield node["text"]
    elif isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from texts(child)


def _check_blocks(blocks: list[Json], most: int) -> None:
    _require(len(blocks) <= most, f"over {most} blocks")
    _unique([block["block_id"] for block in blocks if "block_id" in block])
    for block in blocks:
        match block:
            case {"type": "section"}:
                _text(block.get("text"), 3000, mrkdwn=True)
                if "accessory" in block:
                    _element(block["accessory"])
            case {"type": "header"}:
                _text(block.get("text"), 150)
            case {"type": "context", "elements": list(elements)}:
                _require(1 <= len(elements) <= 10, "a context holds 1 to 10 elements")
                for element in elements:
                    _text(element, 3000, mrkdwn=True)
            case {"type": "actions", "elements": list(elements)}:
                _require(1 <= len(elements) <= 25, "an actions block holds 1 to 25 elements")
                _unique([element["action_id"] for element in elements])
                for element in elements:
                    _require(element["type"] in ("button", "static_select"), "it belongs in an input block")
                    _element(element)
            case {"type": "input", "element": element}:
                _text(block.get("label"), 2000)
                _element(element)
            case {"type": "markdown", "text": str(text)}:
                _require(0 < len(text) <= 12_000, "markdown holds 1 to 12,000 characters")
            case _:
                _require(block == {"type": "divider"}, f"unknown or malformed block {block.get('type')}")


def _element(element: Json) -> None:
    _unique([element["action_id"]])
    if element["type"] == "button":
        _text(element.get("text"), 75)
        _require(0 < len(element.get("value", "-")) <= 2000, "a button's value holds 1 to 2,000 characters")
        _require(element.get("style", "primary") in ("primary", "danger"), "unknown style")
        for part, most in {"title": 100, "text": 300, "confirm": 30, "deny": 30}.items():
            if "confirm" in element:
                _text(element["confirm"].get(part), most)
    elif element["type"] in ("static_select", "multi_static_select"):
        _require(1 <= len(element["options"]) <= 100, "a select holds 1 to 100 options")
        _unique([option["value"] for option in element["options"]], 75)
        for option in element["options"]:
            _text(option.get("text"), 75)
    else:
        _require(element["type"] == "plain_text_input", f"unknown element {element['type']}")


def _text(node: Any, most: int, *, mrkdwn: bool = False) -> None:
    kinds = ("plain_text", "mrkdwn") if mrkdwn else ("plain_text",)
    _require(isinstance(node, dict) and node.get("type") in kinds, f"expected {' or '.join(kinds)}")
    # In mrkdwn the sender does the escaping, so the angle brackets that remain are markup.
    size = length(node["text"]) if node["type"] == "plain_text" else len(node["text"].encode("utf-16-le")) // 2
    _require(bool(node["text"].strip()) and size <= most, f"a text of {size} where 1 to {most} fit")


def _unique(ids: list[str], most: int = 255) -> None:
    _require(
        len(set(ids)) == len(ids) and all(0 < len(ident) <= most for ident in ids), "an id is repeated or too long"
    )


def _require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise ApiError("invalid_blocks", otherwise)
