"""Attachments, from Slack to Mobilerun."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from bot.assistant import errors
from bot.core.ids import SessionId
from bot.core.post import Attachment
from bot.core.rules.sessions import UploadChanged
from bot.core.session import Upload
from bot.core.task import Task
from bot.runtime.runner import TaskRunner
from bot.runtime.services import Services
from bot.slack import files as slack_files
from bot.slack.api import SlackError, until_slack_answers
from bot.views import notes

FILES_PER_REQUEST = 10
FILE_MB = 100
FILE_BYTES = FILE_MB * 2**20
TRIES, TRIES_WHILE_SLACK_IS_DOWN = 3, 12
_TROUBLES: dict[type[Exception], str] = {
    slack_files.TooLarge: "too large",
    slack_files.NoContent: "no content",
    slack_files.NotTheFile: "not the file",
    slack_files.NoRoom: "no room",
    SlackError: "slack",
    errors.AssistantError: "mobilerun",
}


async def pass_on(
    runner: TaskRunner, services: Services, session: SessionId, attachments: Sequence[Attachment]
) -> tuple[list[tuple[str, str | None]], str]:
    """Each file's name and, if it got there, its id in Mobilerun; and what to tell the thread."""
    files = list({file.id: file for file in attachments}.values())
    results = await asyncio.gather(*(_upload(runner, services, session, file) for file in files[:FILES_PER_REQUEST]))
    too_many = notes.FILE_TROUBLE["too many"].format(limit=FILES_PER_REQUEST)
    results += [(file, too_many) for file in files[FILES_PER_REQUEST:]]
    passed = [(file.name, _uploaded(runner.task, session, file)) for file, trouble in results if not trouble]
    failed = [(file.name, trouble) for file, trouble in results if trouble]
    return [*passed, *((name, None) for name, _ in failed)], notes.files_passed([name for name, _ in passed], failed)


def _uploaded(task: Task, session: SessionId, file: Attachment) -> str | None:
    usable = (upload for upload in task.uploads if upload.confirmed and upload.session == session)
    return next((upload.id for upload in usable if upload.slack_id == file.id), None)


async def _upload(
    runner: TaskRunner, services: Services, session: SessionId, file: Attachment
) -> tuple[Attachment, str | None]:
    """The file as Slack describes it, and why it could not be passed on, if so."""

    async def transfer() -> None:
        mobilerun = services.assistant.files
        async with slack_files.download(services.slack, file, FILE_BYTES) as content:
            file_id, put_url = await mobilerun.reserve(file.name, file.media_type, content.size, session)
            upload = Upload(file.id, file_id, session)
            await runner.commit(UploadChanged(upload))  # So that it is deleted in the end, even if we crash now.
            await mobilerun.fill(file_id, put_url, file.media_type, content.size, content.chunks)
        runner.commit(UploadChanged(replace(upload, confirmed=True)))

    try:
        file = await until_slack_answers(slack_files.described, services.slack, file)
        if not _uploaded(runner.task, session, file):
            await slack_files.retrying(errors.AssistantError, TRIES, TRIES_WHILE_SLACK_IS_DOWN)(transfer)
    except tuple(_TROUBLES) as error:
        trouble = next(name for kind, name in _TROUBLES.items() if isinstance(error, kind))
        return file, notes.FILE_TROUBLE[trouble].format(limit=FILE_MB)
    return file, None
