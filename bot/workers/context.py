"""Reads what was said in the thread, for the assistant."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from typing import Literal

from bot import clock
from bot.core.ids import MessageTs, UserId, is_direct_message
from bot.core.post import Post
from bot.core.requests import authors
from bot.core.rules.asking import PeopleSpoke
from bot.core.task import Task
from bot.runtime.runner import TaskRunner
from bot.runtime.services import Services
from bot.slack import markup, payloads, reading
from bot.slack.api import Json, Slack, SlackError, until_slack_answers
from bot.views import rejection
from bot.views.prompt import MOST_QUOTED, Context

NAMES_WITHIN_S = 1.9
READ_WITHIN_S = 120
LAST_TRY_WITHIN_S = 5
"""For a request that may go without its thread."""

Standing = Literal["quoted", "outsider", "approver", "unknown"]


async def read(runner: TaskRunner, services: Services) -> Context:
    """Waits out a slow or failing Slack, but not for ever: the result says whether it is whole."""
    task, bot_user = runner.task, services.identity.bot_user
    deadline = clock.monotonic() + (LAST_TRY_WITHIN_S if task.requests.may_go_without_thread else READ_WITHIN_S)
    messages, whole = await _fetch(task, services.slack, deadline) if _is_needed(task) else ({}, True)
    if messages and whole:
        runner.commit(PeopleSpoke(reading.speakers(messages.values(), bot_user), whole_thread=True))
    passing = {posted.ts for posted in runner.presenter.display.posted.messages.values() if posted.transient}
    unseen = [
        ts for ts in sorted(messages, key=float) if ts not in passing and _is_unseen(task, messages[ts], bot_user)
    ]
    root = payloads.post(messages[task.root]) if task.root in unseen else None
    # Pages come oldest first, so a part of the thread would lack just what matters most.
    replies = [ts for ts in unseen if ts != task.root and whole]
    newest = [_without_reasons(messages[ts], bot_user) for ts in replies[-MOST_QUOTED:]]
    standing = await _standing_of(newest, task, services, deadline)
    whole = whole and "unknown" not in standing.values()
    posts = [post for post in newest if standing[post.user] == "quoted"]
    named = _named_in([*([root] if root else []), *posts, *(request.post for request in task.waiting)])
    return Context(
        root,
        posts,
        older=len(replies) - len(newest),
        by_outsiders=sum(standing[post.user] == "outsider" for post in newest),
        by_approvers=sum(standing[post.user] == "approver" for post in newest),
        names=await services.directory.names(named, NAMES_WITHIN_S),
        whole=whole,
        read_up_to=task.waiting[-1].post.ts if messages and whole else None,
    )


def _is_needed(task: Task) -> bool:
    """Unless the bot is called in by a mention, all that was said has already been sent."""
    replies = [request for request in task.waiting if request.post.ts != task.root]
    if task.session.needs_handoff or (replies and _lacks_root(task)):
        return True
    return not is_direct_message(task.channel) and any(request.mentioned for request in replies)


def _lacks_root(task: Task) -> bool:
    return not task.session.root_quoted and task.root not in task.participants.handled_ts


async def _fetch(task: Task, slack: Slack, deadline: float) -> tuple[dict[MessageTs, Json], bool]:
    """What Slack supplied in time, and whether that is all."""
    messages = {}
    since = task.session.read_up_to if task.session.root_quoted and not task.session.needs_handoff else None

    async def fetch() -> None:
        async for message in reading.messages_after(slack, task.channel, task.root, since):
            messages[message["ts"]] = message

    try:
        async with asyncio.timeout_at(deadline):
            await until_slack_answers(fetch)
    except (SlackError, TimeoutError):
        return messages, False
    return messages, True


def _without_reasons(message: Json, bot_user: UserId) -> Post:
    """The reason for a rejection is an approver's words, even in a message of ours."""
    if message.get("user") != bot_user:
        return payloads.post(message)
    kept = [block for block in message.get("blocks") or [] if block.get("block_id") != rejection.FIELD]
    return payloads.post(message | {"blocks": kept})


def _named_in(posts: Sequence[Post]) -> list[str]:
    texts = "".join(post.text + post.attached for post in posts)
    return [*(post.user for post in posts if not post.app), *markup.mentioned(texts), *markup.channels(texts)]


def _is_unseen(task: Task, message: Json, bot_user: UserId) -> bool:
    ts, handled = message["ts"], task.participants.handled_ts
    if task.session.needs_handoff:
        # A request that is waiting, held or cancelled must not be slipped in as background.
        return ts not in handled or ts in task.participants.sent_ts
    if ts == task.root:
        return _lacks_root(task)
    if (
        (span := task.session.unrecorded)
        and span[0] < float(ts) < span[1]
        and _may_be_a_request(task, message, bot_user)
    ):
        return False  # The session has it already.
    is_new = float(task.session.read_up_to or 0) < float(ts) < float(task.waiting[-1].post.ts)
    return is_new and ts not in handled and message.get("user") != bot_user


def _may_be_a_request(task: Task, message: Json, bot_user: UserId) -> bool:
    return message.get("user") == task.participants.starter or bot_user in markup.mentioned(message.get("text", ""))


async def _standing_of(
    posts: Sequence[Post], task: Task, services: Services, deadline: float
) -> dict[UserId, Standing]:
    """Whether each author is quoted. One whose rights Slack does not give in time is not."""
    authority, barring = services.authority, services.policy.barring_approvers(task.channel)
    barred_already = (*task.askers, *task.session.quoted, *authors(task.waiting))

    async def look_up(post: Post) -> Standing:
        if await authority.is_from_an_app(post):
            return "quoted"
        if post.user not in barred_already and await authority.is_among(post.user, barring):
            return "approver"
        return "quoted" if await authority.may_ask(post.user) else "outsider"

    async def standing(post: Post) -> Standing:
        with suppress(SlackError, TimeoutError):
            async with asyncio.timeout_at(deadline):
                return await until_slack_answers(look_up, post)
        return "unknown"

    one_each = {post.user: post for post in posts}
    return dict(zip(one_each, await asyncio.gather(*map(standing, one_each.values())), strict=True))
