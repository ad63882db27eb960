"""Attachments, from Slack to Mobilerun, and their removal when the task is over."""

import asyncio
from collections.abc import Sequence

from bot.assistant import errors
from bot.slack import files as slack_files
from bot.slack.api import SlackError
from bot.slack.events import Attachment
from bot.state import Upload
from bot.tasks import limits
from bot.tasks.thread import Thread
from bot.views import notes

TRIES = 3
_TROUBLES: dict[type[Exception], str] = {
    slack_files.TooLarge: "too large",
    slack_files.NoContent: "no content",
    slack_files.NotTheFile: "not the file",
    slack_files.NoRoom: "no room",
    SlackError: "slack",
    errors.AssistantError: "mobilerun",
}


async def pass_on(thread: Thread, attachments: Sequence[Attachment]) -> tuple[list[tuple[str, str | None]], str]:
    """Each file's name and, if it got there, its id in Mobilerun; and what to tell the thread."""
    files = list({file.id: file for file in attachments}.values())
    results = await asyncio.gather(*(_upload(thread, file) for file in files[: limits.FILES_PER_REQUEST]))
    too_many = notes.FILE_TROUBLE["too many"].format(limit=limits.FILES_PER_REQUEST)
    results += [(file, too_many) for file in files[limits.FILES_PER_REQUEST :]]
    uploaded = {upload.slack_id: upload.id for upload in thread.task.uploads if upload.confirmed}
    passed = [(file.name, uploaded[file.id]) for file, trouble in results if not trouble]
    failed = [(file.name, trouble) for file, trouble in results if trouble]
    return [*passed, *((name, None) for name, _ in failed)], notes.files_passed([name for name, _ in passed], failed)


async def delete_uploads(thread: Thread) -> None:
    """Uploads belong to the whole Mobilerun account, so any other task could read them."""
    task = thread.task
    while task.uploads and not task.busy:
        upload = task.uploads[0]
        confirmed, upload.confirmed = upload.confirmed, False  # So that a new request does not reuse it.
        await thread.services.assistant.files.delete(upload.id, confirmed=confirmed)
        task.uploads.remove(upload)
        thread.changed()


async def _upload(thread: Thread, file: Attachment) -> tuple[Attachment, str | None]:
    """The file as Slack describes it, and why it could not be passed on, if so."""
    try:
        file = await slack_files.described(thread.services.slack, file)
        await slack_files.retrying(errors.AssistantError, TRIES, TRIES)(_transfer, thread, file)
    except tuple(_TROUBLES) as error:
        trouble = next(name for kind, name in _TROUBLES.items() if isinstance(error, kind))
        return file, notes.FILE_TROUBLE[trouble].format(limit=limits.FILE_MB)
    return file, None


async def _transfer(thread: Thread, file: Attachment) -> None:
    if any(upload.slack_id == file.id and upload.confirmed for upload in thread.task.uploads):
        return
    mobilerun = thread.services.assistant.files
    async with slack_files.download(thread.services.slack, file, limits.FILE_BYTES) as content:
        file_id, put_url = await mobilerun.reserve(file.name, file.media_type, content.size)
        upload = Upload(slack_id=file.id, id=file_id)
        thread.task.uploads.append(upload)
        await thread.save()  # So that it is deleted in the end, even if we crash now.
        await mobilerun.fill(file_id, put_url, file.media_type, content.size, content.chunks)
    upload.confirmed = True
    thread.changed()
