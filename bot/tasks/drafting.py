"""Turns waiting messages, their thread and their files into one prompt."""

from dataclasses import dataclass

from bot.assistant.history import Bookmark
from bot.state import Attempt, Request, Task, Turn
from bot.tasks import context, files_in
from bot.tasks.thread import Thread
from bot.views import notes, prompt


@dataclass(frozen=True)
class Draft:
    requests: list[Request]
    generation: int
    text: str
    remarks: list[str]
    context: prompt.Context
    has_gaps: bool
    """Whether context or a file is missing, which a later try might get."""

    def is_current(self, task: Task) -> bool:
        return (self.requests, self.generation) == (task.waiting, task.generation)

    def attempt(self, bookmark: Bookmark, now: float) -> Attempt:
        return Attempt(
            turn=Turn(bookmark=bookmark, started_at=now, requests=self.requests),
            remarks=self.remarks,
            quoted_authors=self.context.authors,
            read_up_to=self.context.read_up_to,
        )


async def draft(thread: Thread) -> Draft:
    task = thread.task
    requests, generation = [request.model_copy(deep=True) for request in task.waiting], task.generation
    background = await context.read(thread, requests)
    posts = [*(request.post for request in requests), *([background.root] if background.root else [])]
    files, about_files = await files_in.pass_on(thread, [file for post in posts for file in post.files])
    task.title = task.title or prompt.title(posts[0], background)
    return Draft(
        requests,
        generation,
        prompt.compose(requests, background, files, starter=task.starter, session_lost=task.session_lost),
        list(filter(None, ["" if background.whole else notes.CONTEXT_MISSING, about_files])),
        background,
        has_gaps=not background.whole or not all(file_id for _, file_id in files),
    )
