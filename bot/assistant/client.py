"""Mobilerun's ten chat endpoints."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import quote

from pydantic import TypeAdapter

from bot import unicode
from bot.assistant.cards import Choice
from bot.assistant.devices import Devices
from bot.assistant.errors import Gone, Rejected, TooLarge
from bot.assistant.files import Files
from bot.assistant.history import History, Session
from bot.assistant.http import CHAT, Http, OnAnswer, typed_errors
from bot.assistant.pages import Pages
from bot.assistant.stream import Stream
from bot.core.ask import Answer
from bot.core.ids import SessionId

HISTORY_LIMIT = 100
MOST_HISTORY_BYTES = 100 * 2**20
MOST_SESSION_LIST_BYTES = 64 * 2**20
STREAM_OPENS_WITHIN_S = 60
WAKES_WITHIN_S = 11 * 60
"""A prompt may have to wait for the account's runtime, which can take ten minutes to wake."""
_SESSION = TypeAdapter(Session)


class Assistant:
    def __init__(self, base_url: str, api_key: str, agent: str | None = None) -> None:
        self._http = Http(base_url, api_key)
        self._pages, self._lists = Pages(self._http), Pages(self._http)  # Apart, so that no turn waits for the list.
        self._persona = {"agent": agent} if agent else {}
        self._history_readers = [self._history_by_query, self._history_by_path]
        self.files = Files(self._http)
        self.devices = Devices(self._http)

    async def close(self) -> None:
        await self._http.close()

    def observe(self, on_answer: OnAnswer) -> None:
        self._http.on_answer = on_answer

    async def sessions(self) -> list[Session]:
        def read(listed: Any) -> list[Session]:
            return [_SESSION.validate_python(session) for session in listed["sessions"]]

        return (await self._lists.get(f"{CHAT}/sessions", {}, read, MOST_SESSION_LIST_BYTES))[0]

    async def session(self, session_id: SessionId) -> Session | None:
        """There is no endpoint for one session. An archived one is not listed."""
        return next((session for session in await self.sessions() if session.id == session_id), None)

    async def create_session(self, title: str, description: str, idempotency_key: str) -> Session:
        body = {"title": title, "description": description, **self._persona}
        response = await self._http.call("POST", f"{CHAT}/sessions", json=body, idempotency_key=idempotency_key)
        with typed_errors():
            return _SESSION.validate_python(unicode.loads(response.text)["session"])

    async def update_session(
        self, session_id: SessionId, *, title: str | None = None, pinned: bool | None = None, archive: bool = False
    ) -> Session | None:
        """The session as it then is, if the answer says. After `archive` nothing else gives its cost."""
        changes = {"title": title, "pinned": pinned, "status": "archived" if archive else None}
        body = {field: value for field, value in changes.items() if value is not None}
        response = await self._http.call("PATCH", _session_path(session_id), json=body)
        with suppress(ValueError, KeyError, TypeError):
            return _SESSION.validate_python(unicode.loads(response.text)["session"])
        return None

    async def send(self, session_id: SessionId, message: str) -> Stream:
        """Start a turn. Not idempotent: after `Unavailable`, read history before sending again."""
        body = {"sessionId": session_id, "message": message, **self._persona}
        with typed_errors():
            async with asyncio.timeout(WAKES_WITHIN_S):
                return Stream(await self._http.open_stream("POST", f"{CHAT}/message", json=body))

    async def attach(self, session_id: SessionId) -> Stream | None:
        """Replay the running turn from its start and follow it. None if no turn is running."""
        with typed_errors():
            async with asyncio.timeout(STREAM_OPENS_WITHIN_S):
                response = await self._http.open_stream("GET", f"{CHAT}/stream", params={"sessionId": session_id})
        if response.status_code == 204:
            await response.aclose()
            return None
        return Stream(response)

    async def history(
        self,
        session_id: SessionId,
        limit: int = HISTORY_LIMIT,
        enough: Callable[[History], bool] = lambda _page: True,
        urgent: asyncio.Event | None = None,
    ) -> History:
        """The last `limit` messages, or more until they are enough. `urgent` ends a wait behind large reads."""
        while True:
            page = await self._page(session_id, min(limit, HISTORY_LIMIT), urgent)
            if not page.truncated or limit >= HISTORY_LIMIT or enough(page):
                return page
            limit *= 3

    async def _page(self, session_id: SessionId, limit: int, urgent: asyncio.Event | None) -> History:
        """The vendor's SDKs give two addresses for history. The one that answered last is tried first."""
        first, second = self._history_readers
        try:
            return await first(session_id, limit, urgent)
        except (Gone, Rejected) as error:
            if _is_the_same_at_either_address(error):
                raise
            first_error = error
        try:
            history = await second(session_id, limit, urgent)
        except (Gone, Rejected) as error:
            if _is_the_same_at_either_address(error) or isinstance(error, Gone) == isinstance(first_error, Gone):
                raise
            # Either error may be about the address, so the session list decides whether the session is gone.
            gone, rejected = (error, first_error) if isinstance(error, Gone) else (first_error, error)
            raise (rejected if await self.session(session_id) else gone) from None
        self._history_readers = [second, first]
        return history

    async def abort(self, session_id: SessionId, turn_id: str | None) -> None:
        body = {"sessionId": session_id} | ({"expectedTurnId": turn_id} if turn_id else {})
        await self._http.call("POST", f"{CHAT}/abort", json=body)

    async def answer_question(
        self, question_id: str, answers: Sequence[Answer], idempotency_key: str, session_id: SessionId
    ) -> None:
        await self._answer("question", {"questionId": question_id, "answers": answers}, session_id, idempotency_key)

    async def dismiss_question(self, question_id: str, session_id: SessionId) -> None:
        await self._answer("question/reject", {"questionId": question_id}, session_id)

    async def answer_approval(self, permission_id: str, choice: Choice, session_id: SessionId) -> None:
        await self._answer("permission", {"permissionId": permission_id, "response": choice}, session_id)

    async def _answer(self, path: str, body: dict[str, Any], session_id: SessionId, key: str | None = None) -> None:
        await self._http.call("POST", f"{CHAT}/{path}", json=body | {"sessionId": session_id}, idempotency_key=key)

    async def _history_by_query(self, session_id: SessionId, limit: int, urgent: asyncio.Event | None) -> History:
        def read(page: Any) -> History:
            history = History.model_validate(page)
            if history.truncated is None:  # The field is optional, and a full page may have more before it.
                history.truncated = len(page["messages"]) >= limit
            return history

        query = {"sessionId": session_id, "limit": limit}
        history, size = await self._pages.get(f"{CHAT}/messages", query, read, MOST_HISTORY_BYTES, urgent)
        return history.sized(size)

    async def _history_by_path(self, session_id: SessionId, limit: int, urgent: asyncio.Event | None) -> History:
        def read(page: Any) -> History:
            return History.model_validate({"messages": page["data"], "truncated": page["hasMore"], **page["turn"]})

        path = f"{_session_path(session_id)}/messages"
        history, size = await self._pages.get(path, {"limit": limit}, read, MOST_HISTORY_BYTES, urgent)
        return history.sized(size)


def _is_the_same_at_either_address(error: Gone | Rejected) -> bool:
    return isinstance(error, TooLarge) or error.code == "session_machine_replaced"


def _session_path(session_id: SessionId) -> str:
    return f"{CHAT}/sessions/{quote(session_id, safe='')}"
