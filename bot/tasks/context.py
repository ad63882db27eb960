"""Reads what was said in the thread, for the assistant. It never holds a task up for long."""

import asyncio
from collections.abc import Sequence

from bot import clock, ids
from bot.slack import markup, reading
from bot.slack.api import SlackError
from bot.slack.events import Post
from bot.state import Request
from bot.tasks.thread import Thread
from bot.views.prompt import MOST_QUOTED, Context

READ_WITHIN_S = 1.5
ALL_WITHIN_S = 1.9


def is_needed(thread: Thread, requests: Sequence[Request]) -> bool:
    """Unless the bot is called in by a mention, all that was said has already been sent."""
    task = thread.task
    replies = [request for request in requests if request.post.ts != task.root]
    if task.session_lost or (replies and not task.root_quoted and task.root not in task.heard):
        return True
    return not ids.is_direct_message(task.channel) and any(request.mentioned for request in replies)


async def read(thread: Thread, requests: Sequence[Request]) -> Context | None:
    """None if Slack is slow or refuses."""
    task, deadline = thread.task, clock.monotonic() + ALL_WITHIN_S
    everything = task.session_lost or not task.root_quoted
    try:
        async with asyncio.timeout(READ_WITHIN_S):
            pages = reading.messages_after(
                thread.services.slack, task.channel, task.root, None if everything else task.read_up_to
            )
            messages = {message["ts"]: message async for message in pages}
    except (SlackError, TimeoutError):
        return None
    task.surveyed = True
    task.others_spoke |= any(
        not message.get("bot_id") and message.get("user") != task.starter for message in messages.values()
    )
    unseen = _unseen(
        thread, requests, sorted(messages, key=float), {ts: message.get("user") for ts, message in messages.items()}
    )
    root = Post.read(messages[task.root]) if task.root in unseen else None
    replies = [ts for ts in unseen if ts != task.root]
    newest = [Post.read(messages[ts]) for ts in replies[-MOST_QUOTED:]]
    trusted = await _who_may_ask(thread, {post.user for post in newest if not post.app}, deadline)
    posts = [post for post in newest if post.app or post.user in trusted]
    named = people_in([*([root] if root else []), *posts, *(request.post for request in requests)])
    names = await thread.services.directory.names(named, max(deadline - clock.monotonic(), 0))
    return Context(root, posts, len(replies) - len(posts), names)


def people_in(posts: Sequence[Post]) -> list[str]:
    return [
        user
        for post in posts
        for user in [*([] if post.app else [post.user]), *markup.mentioned(post.text + post.attached)]
    ]


def _unseen(
    thread: Thread, requests: Sequence[Request], timestamps: list[str], authors: dict[str, str | None]
) -> list[str]:
    task = thread.task
    until = float(requests[-1].post.ts)
    if task.session_lost:
        # Requests that are waiting or held must not be slipped in as background.
        unsent = [*task.waiting, *(request for hold in task.holds for request in hold.requests)]
        skipped = {request.post.ts for request in unsent} | {
            placed.ts for placed in task.placements.messages.values() if placed.transient
        }
        return [ts for ts in timestamps if ts not in skipped]
    since, heard = float(task.read_up_to or 0), set(task.heard)
    return [
        ts
        for ts in timestamps
        if ts not in heard
        and (
            not task.root_quoted
            if ts == task.root
            else since < float(ts) < until and authors[ts] != thread.services.identity.bot_user
        )
    ]


async def _who_may_ask(thread: Thread, users: set[str], deadline: float) -> set[str]:
    """Whoever cannot be cleared in time is left out."""

    async def cleared(user: str) -> bool:
        async with asyncio.timeout_at(deadline):
            return await thread.services.authority.may_ask(user)

    answers = await asyncio.gather(*map(cleared, users), return_exceptions=True)
    return {user for user, answer in zip(users, answers, strict=True) if answer is True}
