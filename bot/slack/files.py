"""Files to and from Slack, streamed. The bot token goes to Slack's own hosts only."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import IO

import aiohttp
from yarl import URL

from bot import network
from bot.slack.api import Refused, Slack, Uncertain
from bot.slack.budget import Priority
from bot.slack.events import Attachment
from bot.slack.reading import messages_after

_TIMEOUT = aiohttp.ClientTimeout(sock_connect=20, sock_read=60)
_CHUNK_BYTES = 2**16


class NotTheFile(Exception):
    """Slack answered with its login page, or with something else than the file."""


@asynccontextmanager
async def download(slack: Slack, file: Attachment) -> AsyncIterator[AsyncIterator[bytes]]:
    url = URL(file.url or "")
    on_slack = url.scheme == "https" and (url.host or "").endswith((".slack.com", ".slack-gov.com"))
    if not url.absolute or not (on_slack or url.origin() == URL(slack.client.base_url).origin()):
        raise NotTheFile
    headers = {"Authorization": f"Bearer {slack.client.token}", "Accept-Encoding": "identity"}
    try:
        async with slack.session.get(url, headers=headers, timeout=_TIMEOUT) as response:
            if response.status >= 500:
                raise Uncertain(f"HTTP {response.status}")
            # The login page comes with status 200.
            a_page = response.content_type == "text/html" and response.content_length != file.size
            if not response.ok or a_page or response.content_length not in (None, file.size):
                raise NotTheFile
            yield response.content.iter_chunked(_CHUNK_BYTES)
    except (aiohttp.ClientError, TimeoutError) as error:
        raise Uncertain(network.describe(error)) from None


async def upload(slack: Slack, name: str, content: IO[bytes]) -> str:
    """Returns the file's id. Nobody sees the file until it is shared, so this may be repeated."""
    size = content.tell()
    content.seek(0)
    slot = await slack.call(slack.client.files_getUploadURLExternal, Priority.PROMPT, filename=name, length=size)
    try:
        async with slack.session.post(slot["upload_url"], data=content, timeout=_TIMEOUT) as response:
            response.raise_for_status()
    except (aiohttp.ClientError, TimeoutError) as error:
        raise Uncertain(network.describe(error)) from None
    return str(slot["file_id"])


async def share(slack: Slack, file_id: str, channel: str, root: str, *, check_first: bool) -> None:
    async def is_there() -> bool:
        thread = messages_after(slack, channel, root, None)
        return file_id in [file["id"] async for message in thread for file in message.get("files") or []]

    if check_first and await is_there():
        return
    try:
        await slack.call_once(
            slack.client.files_completeUploadExternal,
            Priority.PROMPT,
            files=[{"id": file_id}],
            channel_id=channel,
            thread_ts=root,
        )
    except Refused:
        # An upload can be completed only once, and its message appears a moment later.
        if not (check_first and await is_there()):
            raise
