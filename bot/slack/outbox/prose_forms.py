"""A reply's text in the forms that Slack takes: blocks for a post or an edit, and chunks for a stream."""

from bot.slack import blocks, markdown
from bot.slack.api import Json
from bot.slack.outbox import fallbacks
from bot.slack.outbox.wanted import Content, Prose

# The forms that a reply falls back through.
MARKDOWN, PLAIN_TEXT, REFUSAL_NOTE = range(3)


def content(prose: Prose, form: int) -> Content:
    notification = blocks.escape(blocks.clip(" ".join(prose.source[:300].split()), 200))
    if not prose.source:
        notification, body = " ".join(blocks.texts(prose.footer)), []
    elif form == MARKDOWN:
        body = [{"type": "markdown", "text": markdown.defuse(prose.source + markdown.closing(prose.source))}]
    elif form == PLAIN_TEXT:
        body = list(blocks.text_sections(prose.source))
    else:
        notification, body = fallbacks.REFUSED.text, fallbacks.REFUSED.blocks
    return Content(notification, body + prose.footer)


def addition(shown: Prose | None, prose: Prose) -> str | None:
    """What to append. None if text that is showing has turned out to begin a mention, which must not be completed."""
    before, after = markdown.defuse(shown.source if shown else ""), markdown.defuse(prose.source)
    return after[len(before) :] if after.startswith(before) else None


def chunks(text: str) -> list[Json] | None:
    return [{"type": "markdown_text", "text": text}] if text else None
