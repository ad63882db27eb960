"""Reads what was said in the thread, for the assistant. It never holds a task up for long."""

import asyncio
from collections.abc import Sequence

from bot import clock, ids
from bot.slack import markup, reading
from bot.slack.api import Json, SlackError
from bot.slack.events import Post
from bot.state import Request
from bot.tasks.thread import Thread
from bot.views.prompt import MOST_QUOTED, Context

READ_WITHIN_S = 1.5
ALL_WITHIN_S = 1.9


def _is_needed(thread: Thread, requests: Sequence[Request]) -> bool:
    """Unless the bot is called in by a mention, all that was said has already been sent."""
    task = thread.task
    replies = [request for request in requests if request.post.ts != task.root]
    if task.session_lost or (replies and not task.root_quoted and task.root not in task.heard):
        return True
    return not ids.is_direct_message(task.channel) and any(request.mentioned for request in replies)


async def read(thread: Thread, requests: Sequence[Request]) -> Context:
    task, deadline = thread.task, clock.monotonic() + ALL_WITHIN_S
    messages, whole = await _fetch(thread) if _is_needed(thread, requests) else ({}, True)
    if messages and whole:
        task.surveyed = True
        task.others_spoke |= any(
            not message.get("bot_id") and message.get("user") != task.starter for message in messages.values()
        )
    unseen = [ts for ts in sorted(messages, key=float) if _is_unseen(thread, requests, messages[ts])]
    root = Post.read(messages[task.root]) if task.root in unseen else None
    # Pages come oldest first, so a part of the thread would lack just what matters most.
    replies = [ts for ts in unseen if ts != task.root and whole]
    newest = [Post.read(messages[ts]) for ts in replies[-MOST_QUOTED:]]
    trusted = await _who_may_ask(thread, {post.user for post in newest if not post.app}, deadline)
    posts = [post for post in newest if post.app or post.user in trusted]
    named = _people_in([*([root] if root else []), *posts, *(request.post for request in requests)])
    names = await thread.services.directory.names(named, max(deadline - clock.monotonic(), 0))
    return Context(
        root, posts, len(replies) - len(posts), names, whole, requests[-1].post.ts if messages and whole else None
    )


async def _fetch(thread: Thread) -> tuple[dict[str, Json], bool]:
    """What Slack supplied in time, and whether that is all."""
    task, messages = thread.task, {}
    since = task.read_up_to if task.root_quoted and not task.session_lost else None
    try:
        async with asyncio.timeout(READ_WITHIN_S):
            async for message in reading.messages_after(thread.services.slack, task.channel, task.root, since):
                messages[message["ts"]] = message
    except (SlackError, TimeoutError):
        return messages, False
    return messages, True


def _people_in(posts: Sequence[Post]) -> list[str]:
    return [
        user
        for post in posts
        for user in [*([] if post.app else [post.user]), *markup.mentioned(post.text + post.attached)]
    ]


def _is_unseen(thread: Thread, requests: Sequence[Request], message: Json) -> bool:
    task, ts = thread.task, message["ts"]
    if task.session_lost:
        # A request that is waiting, held or cancelled must not be slipped in as background.
        passing = any(placed.ts == ts and placed.transient for placed in task.placements.messages.values())
        return not passing and (ts not in task.heard or ts in task.sent)
    if ts in task.heard:
        return False
    if ts == task.root:
        return not task.root_quoted
    is_ours = message.get("user") == thread.services.identity.bot_user
    return not is_ours and float(task.read_up_to or 0) < float(ts) < float(requests[-1].post.ts)


async def _who_may_ask(thread: Thread, users: set[str], deadline: float) -> set[str]:
    """Whoever cannot be cleared in time is left out."""

    async def cleared(user: str) -> bool:
        async with asyncio.timeout_at(deadline):
            return await thread.services.authority.may_ask(user)

    answers = await asyncio.gather(*map(cleared, users), return_exceptions=True)
    return {user for user, answer in zip(users, answers, strict=True) if answer is True}
