"""Drops an idle task's text, and deletes its uploads from Mobilerun."""

from dataclasses import replace

from bot import clock
from bot.assistant import errors
from bot.assistant.client import Assistant
from bot.core.rules.compact import DropOldText
from bot.core.rules.sessions import UploadChanged, UploadDeleted
from bot.runtime.runner import TaskRunner


async def tidy(runner: TaskRunner, assistant: Assistant) -> None:
    """Uploads belong to the whole Mobilerun account, so any other task could read them."""
    await runner.commit(DropOldText())
    pauses = clock.backoff(1, 3600)
    while runner.task.uploads and not runner.task.busy:
        upload = runner.task.uploads[0]
        await runner.commit(UploadChanged(replace(upload, confirmed=False)))  # So that a new request does not reuse it.
        try:
            await assistant.files.delete(upload.id, confirmed=upload.confirmed)
            await runner.commit(UploadDeleted(upload.id))
        except errors.AssistantError:
            await runner.until(lambda task: task.busy, next(pauses))
