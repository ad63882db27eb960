"""Incoming messages as markup, which is what is stored, and that as the plain text that their authors meant.

Markup is Slack's own: <@U…>, <#C…> and <address|label> are tokens, and a typed <, > or & is an entity.
"""

import html
import re
from collections.abc import Mapping
from typing import Any

from bot.slack import emoji_names, rich_text
from bot.slack.rich_text import TOKEN

_USER = re.compile(r"<@(\w+)(?:\|[^<>]*)?>")
_UNNAMED_CHANNEL = re.compile(r"<#(\w+)\|?>")
_PERMALINK = re.compile(r"https?://[^\s/<>|]+/archives/[CDG][A-Z0-9]+/p\d+")
_CODE_OR_EMOJI = re.compile(rf"```.*?```|`[^`\n]*`|<[^<>]*>|{emoji_names.SHORTCODE}", re.DOTALL)
_ENTITY = re.compile(r"&(?:lt|gt|amp|#58);")


def mentioned(markup: str) -> list[str]:
    return _USER.findall(markup)


def channels(markup: str) -> list[str]:
    """The channels whose names `to_plain` must be given."""
    return _UNNAMED_CHANNEL.findall(markup)


def links_to_message(markup: str) -> bool:
    """If so, Slack may add the linked message a moment later, as an edit."""
    return bool(_PERMALINK.search(markup))


def opens_with_mention(markup: str) -> bool:
    return markup.lstrip().startswith(("<@", "<!subteam^"))


def without_address(markup: str, bot_user: str) -> str:
    """Drop the mention that only addresses the bot. One in mid-sentence is part of what was said."""
    bot = rf"<@{bot_user}(?:\|[^<>]*)?>"
    return re.sub(rf"^(?:\s*{bot}[,:]?)+|{bot}\s*$", "", markup).strip()


def to_plain(markup: str, names: Mapping[str, str]) -> str:
    """`names` holds people and channels, by id."""
    text = _CODE_OR_EMOJI.sub(lambda found: emoji_names.character(found[0]) if found[0][0] == ":" else found[0], markup)

    def spelt(token: re.Match[str]) -> str:
        words = _spell(token[1], token[2], names)
        in_table = text.startswith("| ", text.rfind("\n", 0, token.start()) + 1)
        return words.replace("|", "\\|") if in_table else words

    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), TOKEN.sub(spelt, text))


def own_content(message: Mapping[str, Any]) -> str:
    """What the author wrote or pasted."""
    text, blocks = message.get("text") or "", message.get("blocks") or []
    shown = rich_text.to_markup(blocks, text)
    # Beside rich text, `text` is a poorer copy. Beside an app's layout, it may say something of its own.
    is_copy = shown and {block.get("type") for block in blocks} - set(rich_text.TABLES) == {"rich_text"}
    written = shown if is_copy or text in shown else f"{text}\n{shown}".strip()
    pasted = [rich_text.to_markup(item["blocks"]) for item in message.get("attachments") or [] if _is_pasted(item)]
    return "\n\n".join(filter(None, [written, *pasted]))


def attached_content(message: Mapping[str, Any]) -> str:
    """Alerts, and forwarded or linked messages. Previews of web pages are left out: nobody here wrote them."""
    lines: list[str] = []
    for attachment in message.get("attachments") or []:
        forwarded = _is_forwarded(attachment)
        if _is_pasted(attachment) or (attachment.get("from_url") and not forwarded):
            continue
        text = attachment.get("text")
        originals = [
            own_content({"text": text} | inner.get("message", {})) for inner in attachment.get("message_blocks") or []
        ]
        parts = [*(attachment.get(name) for name in ("pretext", "title", "title_link")), *(originals or [text])]
        parts += [f"{field.get('title', '')}: {field.get('value', '')}" for field in attachment.get("fields") or []]
        parts.append(rich_text.to_markup(attachment.get("blocks")))
        if forwarded:
            lines.append(f"Forwarded from {rich_text.without_tokens(attachment.get('author_name') or 'someone')}:")
        lines += [str(part) for part in parts if part] or [attachment.get("fallback") or ""]
    return "\n".join(lines).strip()


def _is_forwarded(attachment: Mapping[str, Any]) -> bool:
    return bool(attachment.get("is_share") or attachment.get("is_msg_unfurl"))


def _is_pasted(attachment: Mapping[str, Any]) -> bool:
    """Slack puts a pasted table into an attachment that holds nothing else."""
    kinds = {block.get("type") for block in attachment.get("blocks") or []}
    has_more = any(attachment.get(name) for name in ("from_url", "pretext", "title", "text", "fields"))
    return bool(kinds) and kinds <= set(rich_text.TABLES) and not has_more and not _is_forwarded(attachment)


def _spell(target: str, label: str | None, names: Mapping[str, str]) -> str:
    if target.startswith("@"):
        return "@" + (names.get(target[1:]) or label or target[1:])
    if target.startswith("#"):
        return "#" + (label or names.get(target[1:]) or target[1:])
    if target.startswith("!date^") and label:
        return label
    if target.startswith("!"):
        return "@" + (label or target[1:]).removeprefix("subteam^").removeprefix("@")
    address = re.sub(r"^(?:mailto|tel):", "", target)
    if not label:
        return address
    same_number = target.startswith("tel:") and re.sub(r"[\s().-]", "", label) == re.sub(r"[\s().-]", "", address)
    return label if same_number or label in (address, re.sub(r"^https?://", "", address)) else f"{label} ({address})"
