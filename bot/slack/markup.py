"""Incoming messages as the plain text that their authors meant."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

_TOKEN = re.compile(r"<([^<>|]+)(?:\|([^<>]*))?>")
_USER = re.compile(r"<@(\w+)(?:\|[^<>]*)?>")
_CODE_OR_EMOJI = re.compile(r"```.*?```|`[^`\n]*`|<[^<>]*>|(?<![^\W_])(:[\w+-]+:)(?::skin-tone-([2-6]):)?", re.DOTALL)


def mentioned(markup: str) -> list[str]:
    return _USER.findall(markup)


def opens_with_mention(markup: str) -> bool:
    return markup.lstrip().startswith(("<@", "<!subteam^"))


def without_address(markup: str, bot_user: str) -> str:
    """Drop the mention that only addresses the bot. One in mid-sentence is part of what was said."""
    bot = rf"<@{bot_user}(?:\|[^<>]*)?>"
    return re.sub(rf"^(?:\s*{bot}[,:]?)+|{bot}\s*$", "", markup).strip()


def to_plain(markup: str, names: Mapping[str, str]) -> str:
    text = _TOKEN.sub(lambda token: _spell(token[1], token[2], names), _CODE_OR_EMOJI.sub(_emoji, markup))
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def own_content(message: Mapping[str, Any]) -> str:
    """A person's `text` repeats their blocks, whereas an app's is often only a notification line."""
    text, blocks = message.get("text") or "", message.get("blocks") or []
    if text and all(block.get("type") == "rich_text" for block in blocks):
        return text
    shown = "\n".join(_lines(blocks))
    return shown if text in shown else f"{text}\n{shown}".strip()


def attached_content(message: Mapping[str, Any]) -> str:
    """Alerts and forwarded messages. Link previews are left out: the author did not write them."""
    lines: list[str] = []
    for attachment in message.get("attachments") or []:
        forwarded = attachment.get("is_share") or attachment.get("is_msg_unfurl")
        if attachment.get("from_url") and not forwarded:
            continue
        parts = [attachment.get(name) for name in ("pretext", "title", "title_link", "text")]
        parts += [f"{field.get('title', '')}: {field.get('value', '')}" for field in attachment.get("fields") or []]
        parts += _lines(attachment.get("blocks"))
        if not attachment.get("text"):
            for inner in attachment.get("message_blocks") or []:
                parts += _lines(inner.get("message", {}).get("blocks"))
        if forwarded:
            lines.append(f"Forwarded from {attachment.get('author_name') or 'someone'}:")
        lines += [str(part) for part in parts if part] or [attachment.get("fallback") or ""]
    return "\n".join(lines).strip()


def _lines(node: Any) -> Iterator[str]:
    match node:
        case list():
            for item in node:
                yield from _lines(item)
        case {"type": "actions" | "input"}:
            pass
        case {"type": "rich_text_section" | "rich_text_quote", "elements": list(inline)}:
            yield "".join(map(_inline, inline))
        case {"type": "rich_text_preformatted", "elements": list(inline)}:
            yield f"```{''.join(map(_inline, inline))}```"
        case {"type": "rich_text_list", "elements": list(items)}:
            yield from (f"- {line}" for line in _lines(items))
        case {"type": "table", "rows": list(rows)}:
            yield from (" | ".join(_lines(row)) for row in rows)
        case {"text": str(text)} | {"alt_text": str(text)}:
            yield text
        case dict():
            yield from _lines([node.get(name) for name in ("text", "fields", "elements")])


def _inline(element: Mapping[str, Any]) -> str:
    match element:
        case {"type": "user", "user_id": user}:
            return f"<@{user}>"
        case {"type": "channel", "channel_id": channel}:
            return f"<#{channel}>"
        case {"type": "emoji", "name": name}:
            return f":{name}:"
        case {"type": "link", "url": url}:
            return f"<{url}|{element.get('text') or url}>"
    return str(element.get("text", "")).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _spell(target: str, label: str | None, names: Mapping[str, str]) -> str:
    if target.startswith("@"):
        return "@" + (names.get(target[1:]) or label or target[1:])
    if target.startswith("#"):
        return "#" + (label or target[1:])
    if target.startswith("!"):
        return label or "@" + target[1:]
    address = re.sub(r"^(?:mailto|tel):", "", target)
    if not label or label in (address, re.sub(r"^https?://", "", address)) or target.startswith("tel:"):
        return label or address
    return f"{label} ({address})"


def _emoji(match: re.Match[str]) -> str:
    if not match[1]:
        return match[0]
    import emoji  # Slow to import, and most requests hold none.

    tone = chr(0x1F3FB + int(match[2]) - 2) if match[2] else ""
    return emoji.emojize(match[1], language="alias") + tone
