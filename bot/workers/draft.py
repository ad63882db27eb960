"""Turns waiting requests, their thread and their files into one prompt, for a session that it creates if need be."""

from dataclasses import dataclass

import structlog

from bot.core.ids import SessionId
from bot.core.requests import Request
from bot.core.rules.sending import BeginSend
from bot.core.rules.sessions import SessionCreated, TitleProposed
from bot.core.task import Task
from bot.core.turn import Bookmark
from bot.runtime.runner import TaskRunner
from bot.runtime.services import Services
from bot.views import notes, prompt
from bot.workers import context, files_in


@dataclass(frozen=True)
class Draft:
    requests: tuple[Request, ...]
    generation: int
    text: str
    remarks: tuple[str, ...]
    context: prompt.Context
    has_gaps: bool
    """Whether context or a file is missing, which a later try might get."""

    def is_current(self, task: Task) -> bool:
        return (self.requests, self.generation) == (task.waiting, task.session.generation)

    def begin(self, bookmark: Bookmark) -> BeginSend:
        quoted = self.context
        return BeginSend(self.requests, self.generation, bookmark, self.remarks, quoted.authors, quoted.read_up_to)


async def draft(runner: TaskRunner, services: Services) -> Draft:
    task = runner.task
    quoted = await context.read(runner, services)
    posts = [*(request.post for request in task.waiting), *([quoted.root] if quoted.root else [])]
    session = task.session.id or await _create_session(runner, services, task, prompt.title(posts[0], quoted))
    attachments = [file for post in posts for file in post.files]
    files, about_files = await files_in.pass_on(runner, services, session, attachments)
    return Draft(
        task.waiting,
        task.session.generation,
        prompt.compose(task, quoted, files),
        tuple(filter(None, ["" if quoted.whole else notes.CONTEXT_MISSING, about_files])),
        quoted,
        has_gaps=not quoted.whole or not all(file_id for _, file_id in files),
    )


async def _create_session(runner: TaskRunner, services: Services, task: Task, title: str) -> SessionId:
    stored, generation = (await runner.commit(TitleProposed(title))).task, task.session.generation
    key = f"slack-{services.identity.bot_user}-{task.key}-{generation}"
    created = await services.assistant.create_session(stored.title, prompt.description(runner.presenter.link), key)
    structlog.contextvars.bind_contextvars(session=created.id)
    runner.commit(SessionCreated(generation, created.id))
    return created.id
