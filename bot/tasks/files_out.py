"""The files in a reply, from Mobilerun to the thread, each once."""

import mimetypes

from bot.assistant import errors
from bot.assistant.files import NotFetched, TooLarge
from bot.assistant.reply import File
from bot.slack import files as slack_files
from bot.slack.api import SlackError
from bot.state import Turn
from bot.tasks import limits
from bot.tasks.thread import Thread
from bot.views import notes

TRIES, TRIES_WHILE_SLACK_IS_DOWN = 5, 12


def unshared(thread: Thread, turn: Turn) -> list[int]:
    return (
        []
        if thread.task.unreachable
        else [index for index in range(len(thread.transcript.files)) if turn.files.get(index, "") is not None]
    )


async def share_all(thread: Thread, turn: Turn) -> None:
    while indexes := unshared(thread, turn):
        index = indexes[0]
        if remark := await _share(thread, turn, index, thread.transcript.files[index]):
            thread.say(remark)
        turn.files[index] = None
        thread.changed()


async def _share(thread: Thread, turn: Turn, index: int, file: File) -> str | None:
    """None, or what to say instead."""
    slack, task = thread.services.slack, thread.task
    name = file.name or f"file-{index + 1}{mimetypes.guess_extension(file.media_type) or ''}"

    async def attempt() -> None:
        assert task.root
        tried_before = file_id = turn.files.get(index)
        if not file_id:
            file_id = turn.files[index] = await _upload(thread, name, file)
            await thread.save()
        await slack_files.share(slack, file_id, task.channel, task.root, check_first=bool(tried_before))

    try:
        await slack_files.retrying(errors.AssistantError, TRIES, TRIES_WHILE_SLACK_IS_DOWN)(attempt)
        return None
    except NotFetched:
        return notes.file_as_link(name, file.url)
    except TooLarge:
        trouble = "too large"
    except slack_files.NoRoom:
        trouble = "no room"
    except SlackError:
        trouble = "slack"
    except errors.AssistantError:
        trouble = "mobilerun"
    return notes.file_not_shared(name, notes.FILE_TROUBLE[trouble].format(limit=limits.FILE_MB))


async def _upload(thread: Thread, name: str, file: File) -> str:
    with slack_files.scratch_file() as content:
        await thread.services.assistant.files.fetch(file.url, content, limits.FILE_BYTES)
        if not content.tell():
            raise NotFetched
        return await slack_files.upload(thread.services.slack, name, content)
