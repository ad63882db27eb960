"""The task's Mobilerun session, and whose words it holds."""

from dataclasses import dataclass, replace
from typing import Literal

from bot.core.ids import MessageTs, SessionId, UserId, unique


@dataclass(frozen=True)
class NotCreated:
    archived: bool = False
    """Whether the one before it was archived, which is when the task's uploads are deleted."""
    kind: Literal["not_created"] = "not_created"


@dataclass(frozen=True)
class Created:
    id: SessionId
    stage: Literal["unused", "used", "exhausted"] = "unused"
    kind: Literal["created"] = "created"


@dataclass(frozen=True)
class Session:
    state: NotCreated | Created = NotCreated()
    generation: int = 0
    """How many sessions the task has had before this one."""
    askers: tuple[UserId, ...] = ()
    """Everyone whose request or answer has entered it, or may have."""
    quoted: tuple[UserId, ...] = ()
    """Those whose messages entered it as context. They gain no rights by that."""
    app: str | None = None
    """The id of an app whose request entered it. Nobody knows which person set that off."""
    read_up_to: MessageTs | None = None
    """The newest message of the thread that a prompt has taken into account."""
    root_quoted: bool = False
    unrecorded: tuple[float, float] | None = None
    """From a backup to its restore. Nobody knows whose requests entered the session in that time."""
    needs_handoff: bool = False
    """Mobilerun lost the session before it, so its first prompt must quote the whole thread."""

    @property
    def id(self) -> SessionId | None:
        return self.state.id if isinstance(self.state, Created) else None

    @property
    def stage(self) -> Literal["unused", "used", "exhausted"]:
        return self.state.stage if isinstance(self.state, Created) else "unused"

    @property
    def archived(self) -> bool:
        return self.state == NotCreated(archived=True)

    def created(self, session_id: SessionId) -> "Session":
        return replace(self, state=Created(session_id))

    def reaching(self, stage: Literal["used", "exhausted"]) -> "Session":
        if not self.id or self.stage == "exhausted":
            return self
        return replace(self, state=Created(self.id, stage))

    def joined_by(self, askers: tuple[UserId, ...], quoted: tuple[UserId, ...] = ()) -> "Session":
        state = NotCreated() if self.archived else self.state
        return replace(self, state=state, askers=unique(*self.askers, *askers), quoted=unique(*self.quoted, *quoted))

    def restored(self, backup_at: float, now: float) -> "Session":
        return replace(self, unrecorded=(self.unrecorded[0] if self.unrecorded else backup_at, now))

    def started_by_app(self, app: str) -> "Session":
        return replace(self, app=app)

    def prompted(self, read_up_to: MessageTs | None) -> "Session":
        session = replace(self, needs_handoff=False)
        return replace(session, read_up_to=read_up_to, root_quoted=True) if read_up_to else session

    def lost(self) -> "Session":
        """The next session is handed the thread, so everyone's words enter that one too."""
        return replace(
            self,
            state=NotCreated(),
            generation=self.generation + 1,
            root_quoted=False,
            needs_handoff=self.needs_handoff or self.id is not None,
        )

    def left(self, at: MessageTs, *, archived: bool) -> "Session":
        return Session(NotCreated(archived), self.generation + 1, read_up_to=at)


@dataclass(frozen=True)
class Upload:
    """A Slack file that the bot has put in the Mobilerun account, and must delete in the end."""

    slack_id: str
    id: str
    session: SessionId | None
    confirmed: bool = False
