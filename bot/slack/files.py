"""Files to and from Slack. The bot token goes to Slack's own hosts only."""

import errno
import re
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from tempfile import SpooledTemporaryFile, TemporaryFile
from typing import IO

import aiohttp
import structlog
from tenacity import AsyncRetrying, RetryCallState, retry_if_exception, wait_exponential_jitter
from yarl import URL

from bot import network
from bot.core.post import Attachment
from bot.slack import payloads
from bot.slack.api import RateLimited, Refused, Slack, SlackError, Uncertain
from bot.slack.budget import Priority
from bot.slack.errors import LASTING, Kind
from bot.slack.reading import messages_after

_TIMEOUT = aiohttp.ClientTimeout(sock_connect=20, sock_read=60)
_CHUNK_BYTES = 2**16
_IN_MEMORY_BYTES = 2**22
_MOST_REDIRECTS = 5
_SERVED_AS_HTML = ("text/html", "application/vnd.slack-docs")  # The second is a canvas.
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EACCES, errno.ENOENT)

log = structlog.get_logger()


class NotTheFile(Exception):
    """Slack answered with its login page, or with something else than the file."""


class NoContent(Exception):
    """The file is empty, or Slack only links to it."""


class TooLarge(Exception):
    pass


class NoRoom(Exception):
    """The temporary folder is full, or can't be written to."""


@dataclass(frozen=True)
class Download:
    size: int
    """The real length, which for a photo or a canvas need not be the `size` that Slack states."""
    chunks: AsyncIterator[bytes]


def retrying(also: type[Exception], tries: int, tries_while_slack_is_down: int) -> AsyncRetrying:
    """Repeats a transfer after `also`, or after an error of Slack's that may not come again."""

    def may_pass(error: BaseException) -> bool:
        final = isinstance(error, Refused) and error.kind in (Kind.CONTENT, *LASTING)
        return isinstance(error, SlackError | also) and not final

    def enough(state: RetryCallState) -> bool:
        down = state.outcome and isinstance(state.outcome.exception(), Uncertain | RateLimited)
        return state.attempt_number >= (tries_while_slack_is_down if down else tries)

    wait = wait_exponential_jitter(multiplier=0.5, max=30, jitter=0.25)
    return AsyncRetrying(retry=retry_if_exception(may_pass), stop=enough, wait=wait, reraise=True)


async def described(slack: Slack, file: Attachment) -> Attachment:
    """In a Slack Connect channel an event holds only the file's id, so the rest is looked up."""
    if file.url or file.size:
        return file
    return payloads.attachment((await slack.call(slack.client.files_info, Priority.PROMPT, file=file.id))["file"])


@asynccontextmanager
async def download(slack: Slack, file: Attachment, max_bytes: int) -> AsyncIterator[Download]:
    """Fetches the whole file first, because only then is its length known."""
    if file.size > max_bytes:
        raise TooLarge
    if not file.url:
        raise NoContent
    with _needing_room(), SpooledTemporaryFile(_IN_MEMORY_BYTES) as content:
        try:
            async with await _get(slack, file.url) as response:
                async for chunk in response.content.iter_chunked(_CHUNK_BYTES):
                    content.write(chunk)
                    if content.tell() > max_bytes:
                        raise TooLarge
        except (aiohttp.ClientError, TimeoutError) as error:
            raise Uncertain(network.describe(error)) from None
        if not (size := content.tell()):
            raise NoContent
        if response.content_type == "text/html" and size != file.size:
            content.seek(0)
            if _is_login_page(slack, file, response.url, content.read(_CHUNK_BYTES)):
                raise NotTheFile
        yield Download(size, _chunks(content))


@contextmanager
def scratch_file() -> Iterator[IO[bytes]]:
    """Where a file waits for `upload`: Slack wants the size before the bytes."""
    with _needing_room(), TemporaryFile() as content:
        yield content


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


async def share(
    slack: Slack,
    file_id: str,
    channel: str,
    root: str | None,
    *,
    check_first: bool,
    comment: str | None = None,
    after_ts: str | None = None,
) -> None:
    """`check_first` looks for the file among the messages since `after_ts`, in case an earlier try shared it."""

    async def is_there() -> bool:
        thread = messages_after(slack, channel, root, after_ts)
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
            initial_comment=comment,
        )
    except Refused:
        # An upload can be completed only once, and its message appears a moment later.
        if not (check_first and await is_there()):
            raise


async def _get(slack: Slack, address: str) -> aiohttp.ClientResponse:
    """Follows redirects itself: aiohttp drops the token between hosts, and Slack's second file host needs it."""
    url, on_slack = URL(address), True
    if not _is_slacks(slack, url):
        raise NotTheFile
    for _ in range(_MOST_REDIRECTS):
        # Once off Slack the token stays off, or another host could choose what is done with it.
        on_slack = on_slack and _is_slacks(slack, url)
        headers = {"Authorization": f"Bearer {slack.client.token}"} if on_slack else {}
        response = await slack.session.get(url, headers=headers, timeout=_TIMEOUT, allow_redirects=False)
        if response.status == 200:
            return response
        response.release()
        if response.status >= 500 or response.status == 429:
            raise Uncertain(f"HTTP {response.status}")
        if not response.ok or "Location" not in response.headers:
            break
        url = url.join(URL(response.headers["Location"], encoded=True))  # Re-encoding would break a signed address.
    raise NotTheFile


def _is_slacks(slack: Slack, url: URL) -> bool:
    api, host = URL(slack.client.base_url), f".{url.host}"
    beside_the_api = (url.scheme, url.port) == (api.scheme, api.port) and host.endswith(f".{api.host}")
    return beside_the_api or (url.scheme == "https" and host.endswith((".slack.com", ".slack-gov.com")))


def _is_login_page(slack: Slack, file: Attachment, url: URL, start: bytes) -> bool:
    """It comes with status 200, so it has to be told apart from a file that really is HTML."""
    sent_to_sign_in = "redir" in url.query or not _is_slacks(slack, url)
    return file.media_type not in _SERVED_AS_HTML or sent_to_sign_in or bool(re.search(rb"<title>[^<]*Slack", start))


async def _chunks(content: IO[bytes]) -> AsyncIterator[bytes]:
    content.seek(0)
    while chunk := content.read(_CHUNK_BYTES):
        yield chunk


@contextmanager
def _needing_room() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in _NO_ROOM:
            log.warning(
                "a file could not be written to the temporary folder; free it, or set TMPDIR", why=error.strerror
            )
            raise NoRoom from None
        raise
