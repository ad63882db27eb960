"""What a message means for its thread: a request, a command, or nothing to do with us."""

from bot import clock, ids
from bot.slack import markup
from bot.slack.events import Deleted, Edited, Post, Said
from bot.slack.outbox.message import ROOT_DELETED
from bot.state import REMEMBERED, Request, Task
from bot.tasks import commands, latecomers, limits
from bot.tasks.refusal import Refusal
from bot.tasks.thread import Thread
from bot.views import notes


async def said(thread: Thread, event: Said) -> None:
    task, post = thread.task, event.post
    bot_user = thread.services.identity.bot_user
    if _was_heard(task, post.ts) or not (event.mentioned or task.starter):
        return
    request = _addressed(post, bot_user)
    command = commands.read(request.text)
    opens_with_us = post.text.lstrip().startswith(f"<@{bot_user}")
    for_another = markup.opens_with_mention(post.text) and not opens_with_us and not ids.is_direct_message(task.channel)
    if task.starter not in (None, post.user) and not task.others_spoke:
        task.others_spoke = True  # Harmless to repeat, so it may come before the look-ups.
        thread.changed()
    if for_another:
        if event.mentioned:
            raise Refusal(notes.OPEN_WITH_ME)
    elif command and (event.mentioned or command.name == "stop"):
        await commands.run(thread, command, event)
        _hear(thread, post)
    elif event.mentioned or _may_follow_up(thread, post):
        if event.under_our_message and not task.starter and ids.is_direct_message(task.channel):
            # "Go ahead" under a copy of a card must not become a second task with the same payment in it.
            raise Refusal(notes.USE_THE_BUTTONS)
        await check_may_ask(thread, post.user)
        if not (current := await latecomers.as_it_stands(thread, event)):
            return
        request = _addressed(current, bot_user)
        if request.is_empty or commands.read(request.text):
            task.unreachable = None
            thread.say(notes.HELP)
        else:
            _take(thread, Request(post=request, at=float(post.ts), mentioned=event.mentioned))
            _hear(thread, post)


def edited(thread: Thread, event: Edited) -> None:
    post = _addressed(event.post, thread.services.identity.bot_user)
    for request in thread.task.unsent:
        if request.post.ts == post.ts and not request.nudge:
            # A message that no longer asks for anything, or is now too long, must not go as it was.
            if post.is_empty or commands.read(post.text) or len(post.text) > limits.MESSAGE_CHARS:
                _withdraw(thread, post.ts)
                check_length(post)
            request.post = post
            thread.changed()


def deleted(thread: Thread, event: Deleted) -> None:
    if not thread.task.starter:
        return
    if event.ts == thread.task.root:
        thread.unreachable(ROOT_DELETED)
    else:
        _withdraw(thread, event.ts)
        thread.outbox.deleted(event.channel, event.ts)


async def check_may_ask(thread: Thread, user: str) -> None:
    if not thread.services.authority.serves(thread.task.channel):
        raise Refusal(notes.NOT_HERE, "not an allowed channel")
    if not await thread.services.authority.may_ask(user):
        raise Refusal(notes.may_not_ask(thread.services.policy.approvers), "not an allowed user")


def check_length(post: Post) -> None:
    if len(post.text) > limits.MESSAGE_CHARS:
        raise Refusal(notes.too_long(len(post.text), limits.MESSAGE_CHARS))


def enqueue(thread: Thread, *requests: Request) -> None:
    task = thread.task
    task.waiting = sorted([*task.waiting, *requests], key=lambda request: float(request.post.ts))
    task.active_at, task.continuable, task.unreachable, task.archived = clock.now(), None, None, False
    if not task.turn:
        thread.attention.set()
    thread.changed()


def _take(thread: Thread, request: Request) -> None:
    task, post = thread.task, request.post
    check_length(post)
    if len(task.unsent) >= limits.WAITING_PER_THREAD:
        raise Refusal(notes.too_many_waiting(limits.WAITING_PER_THREAD))
    if not thread.services.request_rate.admits(post.user, request.at):
        raise Refusal(notes.too_fast(limits.REQUESTS_PER_MINUTE))
    if task.unreachable == ROOT_DELETED:
        raise Refusal(notes.ROOT_GONE)
    if not task.starter:
        task.starter, task.surveyed = post.user, post.ts == task.root
    if not task.busy:  # Writing into someone's running turn gives no right to stop it.
        task.add_askers(post.user)
    enqueue(thread, request)


def _may_follow_up(thread: Thread, post: Post) -> bool:
    task = thread.task
    if post.user != task.starter:
        return False
    if task.surveyed and not task.others_spoke:
        return True
    if not task.told_to_mention:
        task.told_to_mention = True
        thread.changed()
        raise Refusal(notes.MENTION_ME)
    return False


def _addressed(post: Post, bot_user: str) -> Post:
    return post.model_copy(update={"text": markup.without_address(post.text, bot_user)})


def _hear(thread: Thread, post: Post) -> None:
    """Editing a mention delivers it anew."""
    thread.task.heard = [*thread.task.heard, post.ts][-REMEMBERED:]
    thread.changed()


def _was_heard(task: Task, ts: str) -> bool:
    return ts in task.heard or (len(task.heard) == REMEMBERED and float(ts) < float(task.heard[0]))


def _withdraw(thread: Thread, ts: str) -> None:
    task = thread.task
    if any(request.post.ts == ts for request in task.unsent):
        task.waiting = [request for request in task.waiting if request.post.ts != ts]
        for hold in task.holds:
            hold.requests = [request for request in hold.requests if request.post.ts != ts]
        task.holds = [hold for hold in task.holds if hold.requests]
        task.round += not task.busy
        thread.attention.set()
        thread.changed()
