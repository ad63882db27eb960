"""Between what people type and see, and the markup that Slack carries."""

import html
import re
from collections.abc import Mapping
from datetime import date, datetime
from typing import Any

import emoji
from markdown_it import MarkdownIt

_markdown = MarkdownIt("js-default").disable("image")
_PERMALINK = re.compile(r"https://sandbox\.slack\.com/archives/(\w+)/p(\d+)(\d{6})")
_STYLES = {"*": "b", "_": "i", "~": "s"}
_PIECE = re.compile(
    r"```(?P<pre>(?s:.+?))```|`(?P<code>[^`\n]+)`|<(?P<target>[^<>|]+)(?:\|(?P<label>[^<>]*))?>"
    r"|:(?P<emoji>[a-z0-9_+-]+):"
    # A mark counts only at the edge of a word, so that 2*3*4 stays as it is.
    r"|(?<!\w)(?P<mark>[*_~])(?=\S)(?P<styled>.+?)(?<=\S)(?P=mark)(?!\w)"
)


def from_typed(text: str, names: Mapping[str, str]) -> str:
    """What a Slack client sends for typed text: escaped, and with `@Name` as a mention."""
    text = html.escape(text, quote=False)
    for user, name in names.items():
        text = re.sub(rf"(?<!\w)@{re.escape(name)}\b", f"<@{user}>", text, flags=re.IGNORECASE)
    return text


def with_html(node: Any, names: Mapping[str, str]) -> Any:
    """Block Kit as it was sent, with `html` beside each piece of markup and `href` beside each address."""
    if isinstance(node, list):
        return [with_html(item, names) for item in node]
    if not isinstance(node, dict):
        return node
    match node:
        case {"type": "mrkdwn", "text": text}:
            return node | {"html": to_html(text, names)}
        case {"type": "markdown", "text": text}:
            return node | {"html": _markdown.render(text)}
        case {"type": "button", "url": url}:
            return node | {"href": href(url)}
    return {name: with_html(value, names) for name, value in node.items()}


def to_html(mrkdwn: str, names: Mapping[str, str]) -> str:
    drawn, position = [], 0
    for piece in _PIECE.finditer(mrkdwn):
        drawn += [_text(mrkdwn[position : piece.start()]), _piece(piece, names)]
        position = piece.end()
    return "".join([*drawn, _text(mrkdwn[position:])])


def href(url: str) -> str | None:
    """A link to a message becomes a place in the page. Only web addresses lead anywhere else."""
    if message := _PERMALINK.match(url):
        return "#{}/{}.{}".format(*message.groups())
    return url if url.startswith(("https://", "http://")) else None


def emoji_for(name: str) -> str:
    return emoji.emojize(f":{name}:", language="alias", variant="emoji_type")


def _piece(piece: re.Match[str], names: Mapping[str, str]) -> str:
    if piece["pre"]:
        return f"<pre>{_text(piece['pre'])}</pre>"
    if piece["code"]:
        return f"<code>{_text(piece['code'])}</code>"
    if piece["emoji"]:
        return emoji_for(piece["emoji"])
    if piece["mark"]:
        tag = _STYLES[piece["mark"]]
        return f"<{tag}>{to_html(piece['styled'], names)}</{tag}>"
    target = piece["target"]
    if target.startswith("@"):
        return f'<span class="mention">@{_text(names.get(target[1:], target[1:]))}</span>'
    if moment := re.match(r"!date\^(\d{1,10})\^", target):
        at = datetime.fromtimestamp(int(moment[1])).astimezone()
        return f"{'today' if at.date() == date.today() else f'{at:%b %d}'} at {at:%H:%M}"  # noqa: DTZ011
    label, address = _text(piece["label"] or target), href(target.replace("&amp;", "&"))
    return f'<a href="{html.escape(address)}">{label}</a>' if address else label


def _text(escaped: str) -> str:
    """Slack's three entities, and the bot's escaped colon, are HTML's too. Any other `&` is text."""
    return re.sub(r"&(?!(?:amp|lt|gt|#58);)|[<>]", lambda stray: html.escape(stray[0]), escaped)
