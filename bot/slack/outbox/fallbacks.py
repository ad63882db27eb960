"""What is shown when Slack refuses what was wanted."""

from bot.slack import blocks, limits
from bot.slack.outbox.wanted import Content


def _remark(text: str) -> Content:
    return Content(text, [blocks.context(text)])


REFUSED = _remark("⚠️ Slack refused to show this message. The whole conversation is in Mobilerun.")
OUTDATED = _remark("This message is out of date.")
"""Takes the place of a message that Slack will not delete."""
WITHDRAWN = "_The assistant withdrew this text._"


def forms(content: Content, fallback: Content | None) -> list[Content]:
    """The content, then ever plainer stand-ins. A card's own fallback is last, because it has the buttons."""
    if fallback:
        return [content, fallback]
    summary = blocks.section(blocks.clip(content.text, limits.SECTION_SIZE))
    return [content, Content(content.text, [summary, blocks.context("⚠️ Slack refused to show the rest.")]), REFUSED]
