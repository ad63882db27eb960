"""Attachments, from Slack to Mobilerun, and their removal when the task is over."""

import asyncio
from collections.abc import Sequence

from bot import clock
from bot.assistant import errors
from bot.slack import files as slack_files
from bot.slack.api import SlackError
from bot.slack.events import Attachment
from bot.state import Upload
from bot.tasks import limits
from bot.tasks.thread import Thread
from bot.views import notes

TRIES = 3


async def pass_on(thread: Thread, attachments: Sequence[Attachment]) -> tuple[list[tuple[str, str | None]], str]:
    """Each file's name and, if it got there, its id in Mobilerun; and what to tell the thread."""
    files = list({file.id: file for file in attachments}.values())
    troubles = await asyncio.gather(*(_upload(thread, file) for file in files[: limits.FILES_PER_REQUEST]))
    troubles += [notes.FILE_TROUBLE["too many"].format(limit=limits.FILES_PER_REQUEST)] * (len(files) - len(troubles))
    uploaded = {upload.slack_id: upload.id for upload in thread.task.uploads if upload.confirmed}
    passed = [(file.name, uploaded[file.id]) for file, trouble in zip(files, troubles, strict=True) if not trouble]
    failed = [(file.name, trouble) for file, trouble in zip(files, troubles, strict=True) if trouble]
    return [*passed, *((name, None) for name, _ in failed)], notes.files_passed([name for name, _ in passed], failed)


async def delete_uploads(thread: Thread) -> None:
    """They belong to the whole Mobilerun account, where every other task could read them."""
    task = thread.task
    while task.uploads and not task.busy:
        upload = task.uploads[0]
        confirmed, upload.confirmed = upload.confirmed, False  # A new request must not count on it meanwhile.
        await thread.services.assistant.files.delete(upload.id, confirmed=confirmed)
        task.uploads.remove(upload)
        thread.changed()


async def _upload(thread: Thread, file: Attachment) -> str | None:
    """None, or why it could not be done."""
    if file.size > limits.FILE_BYTES:
        return notes.FILE_TROUBLE["too large"].format(limit=limits.FILE_MB)
    if not file.url or not file.size:
        return notes.FILE_TROUBLE["no content"]
    trouble, pauses = "", clock.backoff()
    for _ in range(TRIES):
        if trouble:
            await asyncio.sleep(next(pauses))
        try:
            if not any(upload.slack_id == file.id and upload.confirmed for upload in thread.task.uploads):
                await _transfer(thread, file)
            return None
        except slack_files.NotTheFile:
            return notes.FILE_TROUBLE["not the file"]
        except SlackError:
            trouble = "slack"
        except errors.AssistantError:
            trouble = "mobilerun"
    return notes.FILE_TROUBLE[trouble]


async def _transfer(thread: Thread, file: Attachment) -> None:
    mobilerun = thread.services.assistant.files
    async with slack_files.download(thread.services.slack, file) as chunks:
        file_id, put_url = await mobilerun.reserve(file.name, file.media_type, file.size)
        upload = Upload(slack_id=file.id, id=file_id)
        thread.task.uploads.append(upload)
        await thread.save()  # So that it is deleted in the end, even if we crash now.
        await mobilerun.fill(file_id, put_url, file.media_type, file.size, chunks)
    upload.confirmed = True
    thread.changed()
