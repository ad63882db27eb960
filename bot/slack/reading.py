"""Reading messages back from Slack."""

from collections.abc import AsyncIterator

from bot.core.ids import ChannelId
from bot.slack.api import Json, Method, Slack
from bot.slack.budget import Priority

PAGE_SIZE = 999
LISTING_SCOPES = frozenset({"channels:read", "groups:read", "im:read", "mpim:read"})


async def messages_after(
    slack: Slack, channel: str, root: str | None, after_ts: str | None, priority: Priority = Priority.PROMPT
) -> AsyncIterator[Json]:
    """A thread's messages, or the channel's own if there is no root. Slack may add the root to any page."""
    method: Method[...] = slack.client.conversations_replies if root else slack.client.conversations_history
    thread, cursor = {"ts": root} if root else {}, None
    while True:
        page = await slack.call(
            method,
            priority,
            channel=channel,
            oldest=after_ts,
            limit=PAGE_SIZE,
            cursor=cursor,
            include_all_metadata=True,
            **thread,
        )
        for message in page["messages"]:
            yield message
        if not (cursor := (page.get("response_metadata") or {}).get("next_cursor")):
            return


async def own_conversations(slack: Slack) -> set[ChannelId]:
    """Those that the bot is in."""
    channels: set[ChannelId] = set()
    cursor = None
    while True:
        page = await slack.call(
            slack.client.users_conversations,
            Priority.BACKLOG,
            types="public_channel,private_channel,im,mpim",
            exclude_archived=True,
            limit=PAGE_SIZE,
            cursor=cursor,
        )
        channels.update(channel["id"] for channel in page["channels"])
        if not (cursor := (page.get("response_metadata") or {}).get("next_cursor")):
            return channels


def just_before(ts: str) -> str:
    return f"{float(ts) - 1:.6f}"
