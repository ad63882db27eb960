"""Reading what Slack gives in pages: messages, and lists of conversations."""

from collections.abc import AsyncIterator, Iterable
from typing import Any

from bot.core.ids import ChannelId, MessageTs, UserId
from bot.slack.api import Json, Method, Slack
from bot.slack.budget import Priority

PAGE_SIZE = 999
LISTING_SCOPES = frozenset({"channels:read", "groups:read", "im:read", "mpim:read"})


async def every(
    field: str, slack: Slack, method: Method[...], priority: Priority, **arguments: Any
) -> AsyncIterator[Json]:
    """The items under `field` on each page of a method's answer."""
    cursor = None
    while True:
        page = await slack.call(method, priority, limit=PAGE_SIZE, cursor=cursor, **arguments)
        for item in page[field]:
            yield item
        if not (cursor := (page.get("response_metadata") or {}).get("next_cursor")):
            return


def messages_after(
    slack: Slack, channel: str, root: str | None, after_ts: str | None, priority: Priority = Priority.PROMPT
) -> AsyncIterator[Json]:
    """A thread's messages, or the channel's own if there is no root. Slack may add the root to any page."""
    method: Method[...] = slack.client.conversations_replies if root else slack.client.conversations_history
    where = {"channel": channel, "ts": root} if root else {"channel": channel}
    return every("messages", slack, method, priority, oldest=after_ts, include_all_metadata=True, **where)


def speakers(messages: Iterable[Json], bot_user: UserId) -> tuple[tuple[UserId, MessageTs], ...]:
    """Who wrote each message that a person wrote. The bot's own file shares have no `bot_id`."""
    by_people = (each for each in messages if not each.get("bot_id") and each.get("user", bot_user) != bot_user)
    return tuple((each["user"], each["ts"]) for each in by_people)


async def conversations(slack: Slack, priority: Priority, **filters: Any) -> set[ChannelId]:
    listed = every("channels", slack, slack.client.users_conversations, priority, **filters)
    return {channel["id"] async for channel in listed}


async def own_conversations(slack: Slack) -> set[ChannelId]:
    """Those that the bot is in."""
    types = "public_channel,private_channel,im,mpim"
    return await conversations(slack, Priority.BACKLOG, types=types, exclude_archived=True)


def just_before(ts: str) -> str:
    return f"{float(ts) - 1:.6f}"
