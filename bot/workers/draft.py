"""Turns waiting requests, their thread and their files into one prompt, for a session that it creates if need be."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import structlog

from bot import clock
from bot.background import first_of
from bot.core.ids import SessionId, unique
from bot.core.rules.sending import BeginSend, HoldRequests
from bot.core.rules.sessions import SessionCreated, TitleProposed
from bot.core.task import Task
from bot.core.turn import Bookmark
from bot.runtime.runner import TaskRunner
from bot.runtime.services import Services
from bot.views import notes, prompt
from bot.workers import context, files_in

UNFURLS_WITHIN_S = 2
SLOW_AFTER_S = 0.5


@dataclass(frozen=True)
class Draft:
    send: BeginSend
    """Its bookmark holds the prompt, but not yet the position in history."""
    has_gaps: bool
    """Whether context or a file is missing, which a later try might get."""


async def draft(runner: TaskRunner, services: Services) -> Draft | None:
    """None if nothing waits any more."""

    def unfurled(task: Task) -> bool:
        return not any(prompt.awaits_unfurl(request.post) for request in task.waiting)

    await runner.until(unfurled, UNFURLS_WITHIN_S)
    if not (task := runner.task).waiting:
        return None
    with waiting_for_the_thread(runner):
        read = await first_of(context.read(runner, services), _nothing_waits(runner))
    if not read:
        return None
    if not (read.whole or task.requests.may_go_without_thread):
        await runner.commit(HoldRequests("unread"))
        return None
    quoted = prompt.quotes(task, read)
    posts = [*(request.post for request in task.waiting), *quoted.posts]
    session = task.session.id or await _create_session(runner, services, task, prompt.title(posts[0], read))
    files, about_files = await files_in.pass_on(
        runner, services, session, [file for post in posts for file in post.files]
    )
    remarks = ["" if read.whole else notes.CONTEXT_MISSING, notes.omitted(quoted.omissions), about_files]
    others = [*(post.user for post in quoted.posts), *(user for post in posts for user in post.attached_authors)]
    written = BeginSend(
        task.waiting,
        task.session.generation,
        Bookmark(None, prompt.compose(task, read.names, quoted, files)),
        tuple(filter(None, remarks)),
        unique(*filter(None, others)),
        read.read_up_to,
    )
    return Draft(written, has_gaps=not read.whole or not all(file_id for _, file_id in files))


@contextmanager
def waiting_for_the_thread(runner: TaskRunner) -> Iterator[None]:
    """If it lasts, the status line says so."""
    saying_so = asyncio.get_running_loop().call_later(SLOW_AFTER_S, runner.live.note_trouble, "slack")
    try:
        yield
    finally:
        saying_so.cancel()
        if clock.monotonic() >= saying_so.when():
            runner.live.note_trouble(None)


async def _nothing_waits(runner: TaskRunner) -> prompt.Context | None:
    await runner.until(lambda task: not task.waiting)
    return None


async def _create_session(runner: TaskRunner, services: Services, task: Task, title: str) -> SessionId:
    stored, generation = (await runner.commit(TitleProposed(title))).task, task.session.generation
    key = f"slack-{services.identity.bot_user}-{task.key}-{generation}"
    created = await services.assistant.create_session(stored.title, prompt.description(runner.presenter.link), key)
    structlog.contextvars.bind_contextvars(session=created.id)
    runner.commit(SessionCreated(generation, created.id))
    return created.id
