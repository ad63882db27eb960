"""The session is created, lost, left or used up, files are uploaded to it, and its phone is looked at."""

from dataclasses import dataclass, replace

from bot.core import rights
from bot.core.change import Change
from bot.core.ids import MessageTs, SessionId
from bot.core.notices import News
from bot.core.refusal import Reason, Refusal
from bot.core.rights import Actor
from bot.core.rules import sending
from bot.core.send import MaybeSent
from bot.core.session import Upload


@dataclass(frozen=True)
class TitleProposed:
    """Stored before the session is created: a retry must send the same title under the same key."""

    title: str

    def apply(self, change: Change) -> None:
        change.task = replace(change.task, title=change.task.title or self.title)


@dataclass(frozen=True)
class SessionCreated:
    generation: int
    id: SessionId

    def apply(self, change: Change) -> None:
        session = change.task.session
        if session.generation == self.generation and not session.id:
            change.task = replace(change.task, session=session.created(self.id))


@dataclass(frozen=True)
class SessionLost:
    """Mobilerun no longer has the session that a request was about to go to."""

    generation: int

    def apply(self, change: Change) -> None:
        session = change.task.session
        if session.generation != self.generation or change.task.turn:
            return
        if isinstance(change.task.send, MaybeSent):
            sending.HoldRequests("unconfirmed").apply(change)
        elif session.id and change.task.waiting and not session.needs_handoff:
            change.notify(News("session_replaced"))
        change.task = replace(change.task, session=session.lost())


@dataclass(frozen=True)
class ContextUsedUp:
    id: SessionId

    def apply(self, change: Change) -> None:
        session = change.task.session
        if session.id == self.id and session.stage != "exhausted":
            change.task = replace(change.task, session=session.reaching("exhausted"), continuable=None)
            change.notify(News("context_limit"))


@dataclass(frozen=True)
class LeaveSession:
    """`new` and `archive`."""

    actor: Actor
    ts: MessageTs
    archived: bool

    def apply(self, change: Change) -> None:
        task = change.task
        rights.check_may_steer(task, self.actor)
        if task.busy:
            raise Refusal(Reason.STOP_FIRST)
        session = task.session.left(self.ts, archived=self.archived)
        cards = tuple(card.retired() for card in task.cards)
        change.task = replace(task, session=session, cards=cards, continuable=None, active_at=change.now)


@dataclass(frozen=True)
class UpdateSession:
    """`rename`, `pin` and `unpin`."""

    actor: Actor
    title: str | None = None

    def apply(self, change: Change) -> None:
        rights.check_may_steer(change.task, self.actor)
        if not self.title and not change.task.session.id:
            raise Refusal(Reason.NO_SESSION)
        change.task = replace(change.task, title=self.title or change.task.title)


@dataclass(frozen=True)
class UploadChanged:
    upload: Upload

    def apply(self, change: Change) -> None:
        uploads = {upload.id: upload for upload in (*change.task.uploads, self.upload)}
        change.task = replace(change.task, uploads=tuple(uploads.values()))


@dataclass(frozen=True)
class UploadDeleted:
    id: str

    def apply(self, change: Change) -> None:
        kept = tuple(upload for upload in change.task.uploads if upload.id != self.id)
        change.task = replace(change.task, uploads=kept)


@dataclass(frozen=True)
class PhoneShown:
    id: str

    def apply(self, change: Change) -> None:
        if change.task.root:  # A slash command has no thread to remember it for.
            change.task = replace(change.task, phone=self.id)
