"""A file for one person, by direct message. It is shared once, and only after the audit trail has it."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO

from pydantic import BaseModel

from bot import clock
from bot.core.ids import UserId
from bot.core.refusal import Reason, Refusal
from bot.runtime.services import Services
from bot.slack import files
from bot.slack.api import SlackError
from bot.store.audit import Entry

TRIES, TRIES_WHILE_SLACK_IS_DOWN = 2, 6
CLOCK_SKEW_S = 300


class _Uploaded(BaseModel):
    file_id: str
    comment: str
    at: float


class DirectFile:
    def __init__(self, services: Services, key: str, to: UserId) -> None:
        """`key` is the identity of the event that asks for the file."""
        self._services, self._key, self._to = services, key, to
        self._retrying = files.retrying(SlackError, TRIES, TRIES_WHILE_SLACK_IS_DOWN)

    async def resume(self) -> bool:
        """Shares what an earlier process had uploaded. False if there is no such file."""
        if document := await self._services.documents.get(self._key):
            with self._refusing():
                await self._share(_Uploaded.model_validate_json(document), may_be_there=True)
        return bool(document)

    async def send(self, name: str, content: bytes, comment: str, entry: Entry) -> None:
        async def upload() -> str:
            in_memory = BytesIO(content)
            in_memory.seek(len(content))
            return await files.upload(self._services.slack, name, in_memory)

        with self._refusing():
            file_id: str
            file_id, _ = await asyncio.gather(self._retrying(upload), self._services.directory.direct_channel(self._to))
            uploaded = _Uploaded(file_id=file_id, comment=comment, at=clock.now())
            self._services.commits.add(self._key, entries=[entry])
            await self._services.commits.store_document(self._key, uploaded.model_dump_json())
            await self._share(uploaded, may_be_there=False)

    async def _share(self, uploaded: _Uploaded, *, may_be_there: bool) -> None:
        async for attempt in self._retrying:
            with attempt:
                await files.share(
                    self._services.slack,
                    uploaded.file_id,
                    await self._services.directory.direct_channel(self._to),
                    None,
                    check_first=may_be_there or attempt.retry_state.attempt_number > 1,
                    comment=uploaded.comment,
                    after_ts=f"{uploaded.at - CLOCK_SKEW_S:.6f}",
                )
        self._forget()

    @contextmanager
    def _refusing(self) -> Iterator[None]:
        try:
            yield
        except SlackError as error:
            self._forget()
            raise Refusal(Reason.FILE_NOT_SHARED, code=error.code) from None

    def _forget(self) -> None:
        """The caller then ends its event without waiting for anything, so both are stored in one commit."""
        self._services.commits.store_document(self._key, None)
