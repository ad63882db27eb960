"""The files in a reply, from Mobilerun to the thread, each once."""

import asyncio
import mimetypes

from bot.assistant import errors
from bot.assistant.files import NotFetched, TooLarge
from bot.assistant.reply import File
from bot.core.rules.notifying import Say
from bot.core.rules.turns import FileProgressed
from bot.core.turn import Turn
from bot.runtime.runner import TaskRunner
from bot.runtime.services import Services
from bot.slack import files as slack_files
from bot.slack.api import SlackError
from bot.views import notes
from bot.workers.files_in import FILE_BYTES, FILE_MB

TRIES, TRIES_WHILE_SLACK_IS_DOWN = 5, 12


class FileSharer:
    """Works beside whoever follows the turn, so that a large file delays no text or card."""

    def __init__(self, runner: TaskRunner, services: Services) -> None:
        self._runner, self._slack, self._assistant = runner, services.slack, services.assistant
        self._sharing: asyncio.Task[None] | None = None

    def share_new(self) -> None:
        if self._sharing and self._sharing.done():
            self._sharing.result()  # Its failure is the job's.
            self._sharing = None
        if not self._sharing and self._unshared():
            self._sharing = asyncio.create_task(self._share_each())

    async def share_all(self) -> None:
        self.share_new()
        if self._sharing:
            await self._sharing

    def close(self) -> None:
        if self._sharing:
            self._sharing.cancel()

    @property
    def _turn(self) -> Turn:
        assert self._runner.task.turn
        return self._runner.task.turn

    def _unshared(self) -> list[int]:
        task = self._runner.task
        positions = range(0 if task.halted or task.has_an_outside_turn else len(self._runner.live.transcript.files))
        return [position for position in positions if self._turn.files.get(position, "") is not None]

    async def _share_each(self) -> None:
        while positions := self._unshared():
            instead = await self._share(positions[0], self._runner.live.transcript.files[positions[0]])
            self._runner.commit(FileProgressed(self._turn.id, positions[0], None), *([Say(instead)] if instead else []))

    async def _share(self, position: int, file: File) -> str | None:
        """None, or what to say instead."""
        task = self._runner.task
        name = file.name or f"file-{position + 1}{mimetypes.guess_extension(file.media_type) or ''}"

        async def attempt() -> None:
            tried_before = file_id = self._turn.files.get(position)
            if not file_id:
                file_id = await self._upload(name, file)
                await self._runner.commit(FileProgressed(self._turn.id, position, file_id))
            await slack_files.share(self._slack, file_id, task.channel, task.root, check_first=bool(tried_before))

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
        return notes.file_not_shared(name, notes.FILE_TROUBLE[trouble].format(limit=FILE_MB))

    async def _upload(self, name: str, file: File) -> str:
        with slack_files.scratch_file() as content:
            await self._assistant.files.fetch(file.url, content, FILE_BYTES)
            if not content.tell():
                raise NotFetched
            return await slack_files.upload(self._slack, name, content)
