"""Mobilerun's ten chat endpoints."""

import asyncio
from typing import Any
from urllib.parse import quote

from bot.assistant.cards import Answer, Choice
from bot.assistant.errors import NotFound
from bot.assistant.files import Files
from bot.assistant.history import History, Session
from bot.assistant.http import Http, typed_errors
from bot.assistant.stream import Stream, well_formed

HISTORY_LIMIT = 100
STREAM_OPENS_WITHIN_S = 60
_CHAT = "assistant/chat"


class Assistant:
    def __init__(self, base_url: str, api_key: str, agent: str | None = None) -> None:
        self._http = Http(base_url, api_key)
        self._persona = {"agent": agent} if agent else {}
        self.files = Files(self._http)

    async def close(self) -> None:
        await self._http.close()

    async def sessions(self) -> list[Session]:
        response = await self._http.call("GET", f"{_CHAT}/sessions")
        with typed_errors():
            return [Session.model_validate(session) for session in response.json()["sessions"]]

    async def session(self, session_id: str) -> Session | None:
        """There is no endpoint for one session. An archived one is not listed."""
        return next((session for session in await self.sessions() if session.id == session_id), None)

    async def create_session(self, title: str, description: str, idempotency_key: str) -> Session:
        body = {"title": title, "description": description, **self._persona}
        response = await self._http.call("POST", f"{_CHAT}/sessions", json=body, idempotency_key=idempotency_key)
        with typed_errors():
            return Session.model_validate(response.json()["session"])

    async def update_session(
        self, session_id: str, *, title: str | None = None, pinned: bool | None = None, archive: bool = False
    ) -> None:
        changes = {"title": title, "pinned": pinned, "status": "archived" if archive else None}
        body = {field: value for field, value in changes.items() if value is not None}
        await self._http.call("PATCH", _session_path(session_id), json=body)

    async def send(self, session_id: str, message: str) -> Stream:
        """Start a turn. Not idempotent: after `Unavailable`, read history before sending again."""
        body = {"sessionId": session_id, "message": message, **self._persona}
        with typed_errors():
            async with asyncio.timeout(STREAM_OPENS_WITHIN_S):
                return Stream(await self._http.open_stream("POST", f"{_CHAT}/message", json=body))

    async def attach(self, session_id: str) -> Stream | None:
        """Replay the running turn from its start and follow it. None if no turn is running."""
        with typed_errors():
            async with asyncio.timeout(STREAM_OPENS_WITHIN_S):
                response = await self._http.open_stream("GET", f"{_CHAT}/stream", params={"sessionId": session_id})
        if response.status_code == 204:
            await response.aclose()
            return None
        return Stream(response)

    async def history(self, session_id: str) -> History:
        query: dict[str, Any] = {"limit": HISTORY_LIMIT}
        with typed_errors():
            try:
                response = await self._http.call("GET", f"{_CHAT}/messages", params=query | {"sessionId": session_id})
                page = response.json()
            except NotFound:
                # The vendor's SDKs disagree on the address, so only a 404 from both means "gone".
                page = (await self._http.call("GET", f"{_session_path(session_id)}/messages", params=query)).json()
                page = {"messages": page["data"], "truncated": page["hasMore"], **page["turn"]}
            return History.model_validate(well_formed(page))

    async def abort(self, session_id: str, turn_id: str | None) -> None:
        body = {"sessionId": session_id} | ({"expectedTurnId": turn_id} if turn_id else {})
        await self._http.call("POST", f"{_CHAT}/abort", json=body)

    async def answer_question(self, question_id: str, answers: list[Answer], idempotency_key: str) -> None:
        body = {"questionId": question_id, "answers": answers}
        await self._http.call("POST", f"{_CHAT}/question", json=body, idempotency_key=idempotency_key)

    async def dismiss_question(self, question_id: str) -> None:
        await self._http.call("POST", f"{_CHAT}/question/reject", json={"questionId": question_id})

    async def answer_approval(self, permission_id: str, choice: Choice) -> None:
        await self._http.call("POST", f"{_CHAT}/permission", json={"permissionId": permission_id, "response": choice})


def _session_path(session_id: str) -> str:
    return f"{_CHAT}/sessions/{quote(session_id, safe='')}"
