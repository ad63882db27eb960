"""Mobilerun's files API. The key goes to Mobilerun's own address and nowhere else."""

import re
from base64 import b64decode
from collections.abc import AsyncIterable
from contextlib import aclosing, suppress
from typing import IO
from urllib.parse import quote, unquote_to_bytes

import httpx

from bot import unicode
from bot.assistant.errors import Gone, TurnInFlight
from bot.assistant.http import Http, checked, typed_errors


class NotFetched(Exception):
    """The file is not Mobilerun's, or is malformed."""


class TooLarge(Exception):
    pass


class Files:
    def __init__(self, http: Http) -> None:
        self._http = http

    async def reserve(self, name: str, media_type: str, size: int, session_id: str | None = None) -> tuple[str, str]:
        """The new file's id, and the address that takes its bytes."""
        body = {"filename": name, "mimeType": media_type, "sizeBytes": size, "zone": "user"}
        if session_id:
            body["chatSessionId"] = session_id
        response = await self._http.call("POST", "agents/files/upload-url", json=body)
        with typed_errors():
            slot = unicode.loads(response.text)
            return slot["fileId"], slot["putUrl"]

    async def fill(self, file_id: str, put_url: str, media_type: str, size: int, chunks: AsyncIterable[bytes]) -> None:
        headers = {"Content-Type": media_type, "Content-Length": str(size)}
        with typed_errors():
            await checked(await self._http.transfers.put(put_url, content=chunks, headers=headers))
        await self._http.call("POST", f"{_path(file_id)}/confirm")

    async def delete(self, file_id: str, *, confirmed: bool) -> None:
        # An upload that was cut off may be pending or confirmed, and each state has its own endpoint.
        for suffix in [""] if confirmed else ["/pending", ""]:
            with suppress(Gone, TurnInFlight):
                await self._http.call("DELETE", _path(file_id) + suffix)

    async def fetch(self, url: str, into: IO[bytes], max_bytes: int) -> None:
        """Write inline data, or a file from Mobilerun's files API, to `into`."""
        if url.startswith("data:"):
            header, _, data = url.partition(",")
            try:
                into.write(b64decode(data) if header.endswith(";base64") else unquote_to_bytes(data))
            except ValueError:
                raise NotFetched from None
            return
        # httpx drops the key when a redirect leaves the origin, as the one to a presigned address does.
        request = self._http.transfers.build_request("GET", self._own_address(url), headers=self._http.credentials)
        with typed_errors():
            async with aclosing(
                await self._http.transfers.send(request, stream=True, follow_redirects=True)
            ) as response:
                async for chunk in (await checked(response)).aiter_bytes():
                    into.write(chunk)
                    if into.tell() > max_bytes:
                        raise TooLarge

    def _own_address(self, url: str) -> httpx.URL:
        """Refuses all but a file's download address. A reply could otherwise have any API response posted in Slack."""
        base = self._http.base_url
        try:
            address = base.join(url)
        except httpx.InvalidURL:
            raise NotFetched from None
        download = re.fullmatch(rf"(?:{re.escape(base.path)}|/)(agents/files/[\w-]+/download)", address.path)
        if not download or (address.scheme, address.netloc) != (base.scheme, base.netloc):
            raise NotFetched
        return base.join(download[1]).copy_merge_params(address.params)


def _path(file_id: str) -> str:
    return f"agents/files/{quote(file_id, safe='')}"
