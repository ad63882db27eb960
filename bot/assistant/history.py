"""A session's history, and finding one turn in it."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ConfigDict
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
    parts: list[Any] = []
    turn_id: str | None = None
    synthetic: bool | None = None
    source: str | None = None
    metadata: dict[str, Any] | None = None

    @property
    def opens_a_turn(self) -> bool:
        """A steering message is written by a user, but into a turn that is already running."""
        return self.role == "user" and not self.synthetic and not (self.metadata or {}).get("steer")

    def says(self, text: str) -> bool:
        said = " ".join(str(part.get("text", "")) for part in self.parts if isinstance(part, dict))
        return said.split() == text.split()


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
    turn_id: str | None
    outcome: str | None


class History(Wire):
    messages: list[Message]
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
        if bookmark.prompt is not None:
            prompts = [index for index, message in enumerate(messages) if message.opens_a_turn]
            ours = [index for index in prompts if messages[index].says(bookmark.prompt)]
            if ours or (whole and prompts):
                start = (ours or prompts)[0] if whole or self.truncated else ours[-1]
                messages, whole = messages[start + 1 :], True
        end = next((index for index, message in enumerate(messages) if message.opens_a_turn), len(messages))
        reply = _fold(messages[:end], ours=bookmark.prompt is not None)
        reply.from_the_start = whole
        if end < len(messages):  # The state of the session describes a later turn.
            return Snapshot(reply, running=False, turn_id=None, outcome=None)
        state = self.turn_state or TurnState()
        outcome = None if self.turn_active else state.outcome or self.last_turn_outcome
        return Snapshot(reply, self.turn_active, state.id, outcome)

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
