"""A session's history, and finding one turn in it."""

from contextlib import suppress
from dataclasses import dataclass
from itertools import dropwhile, takewhile
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, OnErrorOmit
from pydantic import dataclasses as validated
from pydantic.alias_generators import to_camel

from bot.assistant.errors import brief
from bot.assistant.reply import Reply, UnreadableFrame
from bot.core.evidence import Evidence
from bot.core.ids import SessionId
from bot.core.turn import Bookmark, Resumable

UNFINISHED = "unfinished"
"""Our outcome for a turn that Mobilerun reports as `completed`, but on which it left a failure note."""
_OTHER_WRITERS = ("telegram", "workflow", "notification")


@dataclass(frozen=True)
class Note:
    """The platform's own word on a turn that went wrong, such as `no_progress` or `empty_answer`."""

    kind: str
    text: str


class Wire(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, extra="allow")


@validated.dataclass(frozen=True, slots=True, config=ConfigDict(alias_generator=to_camel))
class Session:
    """Not a model, which is ten times the size: an account can have tens of thousands."""

    id: SessionId
    cost_usd: float | None = None
    context_exhausted_at: str | None = None
    turn_active: bool | None = None
    last_active_at: str | None = None


def _without_tool_output(parts: Any) -> Any:
    """Screenshots and other tool output are most of a history's size, and are never shown."""
    for part in parts if isinstance(parts, list) else []:
        if isinstance(part, dict):
            part.pop("output", None)
    return parts or []


class Message(Wire):
    id: str
    role: str
    parts: Annotated[list[Any], BeforeValidator(_without_tool_output)] = []
    turn_id: str | None = None
    synthetic: bool | None = None
    source: str | None = None
    metadata: dict[str, Any] | None = None

    @property
    def opens_a_turn(self) -> bool:
        """True for a user's prompt. A steering message also has the user's role, but joins a running turn."""
        return self.role == "user" and not self.synthetic and not (self.metadata or {}).get("steer")

    @property
    def note(self) -> Note | None:
        if not (self.synthetic and (kind := brief((self.metadata or {}).get("notice")))):
            return None
        return Note(kind, brief(" ".join(self._texts)) or kind.replace("_", " "))

    def says(self, text: str) -> bool:
        return any(said.split() == text.split() for said in [" ".join(self._texts), *self._texts])

    @property
    def _texts(self) -> list[str]:
        return [str(part.get("text", "")) for part in self.parts if isinstance(part, dict)]


class TurnState(Wire):
    id: str | None = None
    outcome: str | None = None
    phase: str | None = None

    @property
    def is_open(self) -> bool:
        """The outcome is null for as long as the turn is open, whatever `turnActive` says."""
        return bool(self.id) and not self.outcome and self.phase not in ("delivered", "failed")


@dataclass(frozen=True)
class Snapshot:
    """What history knows of one turn."""

    reply: Reply
    running: bool
    turn_id: str | None = None
    outcome: str | None = None
    begun: bool = True
    """False while history shows nothing of the turn, not even its prompt."""
    notes: tuple[Note, ...] = ()
    idle: bool = False
    """`running` only because it has no outcome yet: `turnActive` is false. The caller must bound its wait."""


class History(Wire):
    messages: list[OnErrorOmit[Message]]  # A malformed message is skipped, and the others are kept.
    turn_active: bool
    last_turn_outcome: str | None = None
    turn_state: TurnState | None = None
    truncated: bool | None = None
    _size: int = 0

    @property
    def size(self) -> int:
        """Of the page as it was sent, in bytes."""
        return self._size

    def sized(self, size: int) -> "History":
        self._size = size
        return self

    def reaches(self, bookmark: Bookmark) -> bool:
        return any(message.id == bookmark.after for message in self.messages)

    def length_from(self, bookmark: Bookmark) -> int:
        """How many messages a page needs to reach the bookmark."""
        return len(self._since(bookmark)[0]) + 1

    @property
    def can_bookmark(self) -> bool:
        """Whether this page is long enough to bookmark the running turn, or else the next."""
        return (self.bookmark_running() if self.turn_active else self.bookmark_next("")).after is not None

    @property
    def has_an_open_turn(self) -> bool:
        return self.turn_active or bool(self.turn_state and self.turn_state.is_open)

    @property
    def last_prompt_is_from_elsewhere(self) -> bool:
        """Whether its source rules out that it came through the API, as ours do. `cloud` is the dashboard."""
        prompts = [message for message in self.messages if message.opens_a_turn]
        return bool(prompts) and prompts[-1].source in ("cloud", *_OTHER_WRITERS)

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
        # The bookmarked message is older than this page, so a match on a truncated page was sent after it.
        return True if found and self.truncated else None

    def evidence_of(self, bookmark: Bookmark) -> Evidence:
        """Like `received`, but any turn since the bookmark may be ours in other words, and so rules out a no."""
        if received := self.received(bookmark):
            return "yes"
        something_happened = self.has_an_open_turn or any(message.opens_a_turn for message in self._since(bookmark)[0])
        return "unknown" if received is None or something_happened else "no"

    def has_gone_on_with(self, cut_off: Resumable) -> bool:
        """False in any doubt, since what follows our prompt may be a turn that was not written for the thread."""
        bookmark = cut_off.turn.bookmark
        if not self.received(bookmark):
            return False
        found = self.snapshot(bookmark)
        if found.running:  # Until a turn with a new id has a message, nothing says whose it is.
            return not found.idle and (not found.turn_id or self.messages[-1].turn_id in (None, found.turn_id))
        return len(found.reply.text) > cut_off.shown.length or found.outcome not in (None, cut_off.outcome)

    def snapshot(self, bookmark: Bookmark) -> Snapshot:
        messages, whole = self._since(bookmark)
        if whole and bookmark.prompt is not None:
            messages = list(dropwhile(lambda message: message.note, messages))  # Notes on the previous turn.
        state, begun, turn_id = self.turn_state or TurnState(), bool(messages) or bookmark.prompt is None, None
        earlier_turns = {message.turn_id for message in self.messages[: len(self.messages) - len(messages)]}
        if bookmark.prompt is not None:
            prompts = [index for index, message in enumerate(messages) if message.opens_a_turn]
            ours = [index for index in prompts if messages[index].says(bookmark.prompt)]
            if ours or (whole and prompts):
                start = (ours or prompts)[0] if whole or self.truncated else ours[-1]
                messages, whole, turn_id = messages[start + 1 :], True, messages[start].turn_id
        turn_id = turn_id or (messages[0].turn_id if messages and not messages[0].opens_a_turn else None)
        foreign = _turns_by_other_writers(messages, turn_id) if bookmark.prompt is not None else set()
        messages = [message for message in messages if message.opens_a_turn or message.turn_id not in foreign]
        own = list(
            takewhile(lambda message: not message.opens_a_turn or (turn_id and message.turn_id == turn_id), messages)
        )
        reply = _fold(own, ours=bookmark.prompt is not None)
        reply.from_the_start = whole
        notes = tuple(note for message in own if (note := message.note))
        if state.id in foreign or (len(own) < len(messages) and not (turn_id and turn_id == state.id)):
            # The state describes a later turn.
            reply.end_text()
            return Snapshot(reply, running=False, outcome=UNFINISHED if notes else None, notes=notes)
        if self.turn_active:
            return Snapshot(reply, True, state.id, None, begun, notes)
        if state.is_open:
            return Snapshot(reply, True, state.id, None, begun, notes, idle=True)
        if not begun:
            return Snapshot(reply, running=False, begun=False)
        outcome = self._latest_outcome()
        state_is_older = bool(state.id and turn_id) and state.id != turn_id and state.id in earlier_turns
        if bookmark.prompt is not None and not own and (state_is_older or not (state.id or outcome)):
            return Snapshot(reply, True, turn_id, idle=True)  # The prompt is stored, but its turn has not started.
        reply.end_text()
        reply.finished = outcome == "completed"
        return Snapshot(
            reply, False, None, UNFINISHED if notes and outcome in ("completed", None) else outcome, True, notes
        )

    def _latest_outcome(self) -> str | None:
        state = self.turn_state or TurnState()
        if state.id and not state.outcome:  # `lastTurnOutcome` would be that of the turn before.
            return "error" if state.phase == "failed" else None
        return state.outcome or self.last_turn_outcome

    def _since(self, bookmark: Bookmark) -> tuple[list[Message], bool]:
        """The messages after the bookmark, and whether this page reaches back to it."""
        for index, message in enumerate(self.messages):
            if message.id == bookmark.after:
                return self.messages[index + 1 :], True
        return self.messages, bookmark.after is None and not self.truncated


def _turns_by_other_writers(messages: list[Message], our_turn: str | None) -> set[str]:
    """Such a turn need not begin with a prompt."""
    written = {message.turn_id for message in messages if message.turn_id and message.source in _OTHER_WRITERS}
    return written - {our_turn} if our_turn else set()


def _fold(messages: list[Message], *, ours: bool) -> Reply:
    reply = Reply()
    for message in messages:
        if message.role != "assistant":
            continue
        # The platform's notes and notifications are not in the stream, and are no part of the answer.
        aside = message.synthetic or (ours and message.source == "notification")
        if not aside:
            reply.end_text()  # An earlier message gets no more text, even if it was cut off in mid-part.
        for part in message.parts:
            if isinstance(part, dict) and not (aside and part.get("type") == "text"):
                with suppress(UnreadableFrame):
                    reply.feed(part)
    return reply
