"""The metadata by which the bot finds its messages again. Anyone in the workspace can read it, so it holds no text."""

from bot.slack.api import Json


def tagged(tag: str, **extras: int) -> Json:
    return {"event_type": "mobilerun_message", "event_payload": {"tag": tag, **extras}}


def read(message: Json) -> Json:
    """The tag and the extras of a message that was read back. Empty if it has none."""
    return (message.get("metadata") or {}).get("event_payload") or {}
