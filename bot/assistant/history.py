"""A session's history, and finding one turn in it."""

from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, OnErrorOmit
from pydantic.alias_generators import to_camel

from bot.assistant.reply import Reply, UnreadableFrame


class Wire(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, extra="allow")


class Session(Wire):
    id: str
    cost_usd: float | None = None
    context_exhausted_at: str | None = None


class Message(Wire):
    id: str
    role: str
    parts: Annotated[list[Any], BeforeValidator(lambda parts: parts or [])] = []
    turn_id: str | None = None
    synthetic: bool | None = None
    source: str | None = None
    metadata: dict[str, Any] | None = None

    @property
    def opens_a_turn(self) -> bool:
        """A steering message is written by a user, but into a turn that is already running."""
        return self.role == "user" and not self.synthetic and not (self.metadata or {}).get("steer")

    def says(self, text: str) -> bool:
        parts = [str(part.get("text", "")) for part in self.parts if isinstance(part, dict)]
        return any(said.split() == text.split() for said in [" ".join(parts), *parts])


class TurnState(Wire):
    id: str | None = None
    outcome: str | None = None


class Bookmark(BaseModel):
    """Where a turn begins. The same text may be sent twice, so the text alone cannot tell."""

    after: str | None
    """The last message before the turn; None in a new session."""
    prompt: str | None = None
    """What we sent; None for a turn that someone else started."""


@dataclass(frozen=True)
class Snapshot:
    """What history knows of one turn."""

    reply: Reply
    running: bool
    turn_id: str | None = None
    outcome: str | None = None
    begun: bool = True
    """False while history shows nothing of the turn, not even its prompt."""


class History(Wire):
    messages: list[OnErrorOmit[Message]]  # One odd message must not hide all the others.
    turn_active: bool
    last_turn_outcome: str | None = None
    turn_state: TurnState | None = None
    truncated: bool | None = None

    def bookmark_next(self, prompt: str) -> Bookmark:
        lasting = [message.id for message in self.messages if not message.synthetic]
        return Bookmark(after=lasting[-1] if lasting else None, prompt=prompt)

    def bookmark_running(self) -> Bookmark:
        running_id = self.turn_state.id if self.turn_state else None
        for message in reversed(self.messages):
            if message.opens_a_turn or (running_id and message.turn_id not in (None, running_id)):
                return Bookmark(after=message.id)
        return Bookmark(after=None)

    def received(self, bookmark: Bookmark) -> bool | None:
        """Whether the bookmarked prompt arrived. None if history does not reach back far enough to say."""
        messages, reaches_back = self._since(bookmark)
        found = any(message.opens_a_turn and message.says(bookmark.prompt or "") for message in messages)
        if reaches_back:
            return found
        # The window has moved past the bookmark, so all that it holds is newer.
        return True if found and self.truncated else None

    def has_a_prompt_after(self, bookmark: Bookmark) -> bool:
        return any(message.opens_a_turn for message in self._since(bookmark)[0])

    def snapshot(self, bookmark: Bookmark) -> Snapshot:
        messages, whole = self._since(bookmark)
        state, begun, turn_id = self.turn_state or TurnState(), bool(messages) or bookmark.prompt is None, None
        if bookmark.prompt is not None:
            prompts = [index for index, message in enumerate(messages) if message.opens_a_turn]
            ours = [index for index in prompts if messages[index].says(bookmark.prompt)]
            if ours or (whole and prompts):
                start = (ours or prompts)[0] if whole or self.truncated else ours[-1]
                messages, whole, turn_id = messages[start + 1 :], True, messages[start].turn_id
        turn_id = turn_id or (messages[0].turn_id if messages and not messages[0].opens_a_turn else None)
        ours_until = takewhile(
            lambda message: not message.opens_a_turn or (turn_id and message.turn_id == turn_id), messages
        )
        reply = _fold(own := list(ours_until), ours=bookmark.prompt is not None)
        reply.from_the_start = whole
        if len(own) < len(messages) and not (turn_id and turn_id == state.id):  # The state describes a later turn.
            return Snapshot(reply, running=False)
        outcome = (state.outcome or self.last_turn_outcome) if begun and not self.turn_active else None
        return Snapshot(reply, self.turn_active, state.id if self.turn_active else None, outcome, begun)

    def _since(self, bookmark: Bookmark) -> tuple[list[Message], bool]:
        for index, message in enumerate(self.messages):
            if message.id == bookmark.after:
                return self.messages[index + 1 :], True
        return self.messages, bookmark.after is None and not self.truncated


def _fold(messages: list[Message], *, ours: bool) -> Reply:
    reply = Reply()
    for message in messages:
        if message.role != "assistant":
            continue
        # The platform's notes and notifications are not in the stream, and are no part of the answer.
        aside = message.synthetic or (ours and message.source == "notification")
        for part in message.parts:
            if isinstance(part, dict) and not (aside and part.get("type") == "text"):
                with suppress(UnreadableFrame):
                    reply.feed(part)
    return reply
