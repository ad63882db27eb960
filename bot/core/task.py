"""One Slack thread's work. With the running turn's text, it decides all that Slack shows.

It holds only what is still needed: ended turns, closed cards and notices leave it once Slack shows them.
It is stored as JSON, so a new field needs a default, and any other change needs a migration.
"""

from dataclasses import dataclass, field
from typing import Literal

from bot.core.card import Card, Open, Terms
from bot.core.ids import CardId, ChannelId, MessageTs, TaskKey, TurnId, UserId, task_key
from bot.core.notices import Notice, SetAside, Unreachable
from bot.core.participants import Participants
from bot.core.requests import Request, Requests, authors
from bot.core.send import Attempt, Idle, MaybeSent, Queued, Running, SendState
from bot.core.session import Session, Upload
from bot.core.turn import EndedTurn, Result, Resumable, Turn

TIDY_AFTER_S = 7 * 86400

Phase = Literal["working", "queued", "needs a person", "done", "rejected", "dismissed", "stopped", "failed"]


@dataclass(frozen=True)
class Task:
    channel: ChannelId
    root: MessageTs
    title: str = ""
    active_at: float = 0
    participants: Participants = field(default_factory=Participants)
    session: Session = field(default_factory=Session)
    uploads: tuple[Upload, ...] = ()
    phone: str | None = None
    """The id or name of the last device that a card named, or that someone had a picture of."""

    requests: Requests = field(default_factory=Requests)
    send: SendState = field(default_factory=Idle)
    missed: tuple[Attempt, ...] = ()
    """Sends that history has not shown to have arrived. One may yet turn up."""
    resumable: Resumable | None = None
    cards: tuple[Card, ...] = ()
    ended: tuple[EndedTurn, ...] = ()
    notices: tuple[Notice, ...] = ()

    round: int = 0
    """Rises whenever work ends. A Stop button names its round, and so cannot stop a later one."""
    last_result: Result | None = None
    continuable: TurnId | None = None
    halted: Unreachable | SetAside | None = None
    """Why the bot stopped the task by itself. The next request clears it."""
    ids_issued: int = 0

    @property
    def key(self) -> TaskKey:
        return task_key(self.channel, self.root)

    @property
    def exists(self) -> bool:
        return self.participants.starter is not None

    @property
    def askers(self) -> tuple[UserId, ...]:
        return self.session.askers

    @property
    def waiting(self) -> tuple[Request, ...]:
        return self.requests.waiting

    @property
    def maybe_sent(self) -> tuple[Request, ...]:
        """The requests of a send that is not known to have arrived."""
        return self.send.attempt.requests if isinstance(self.send, MaybeSent) else ()

    @property
    def askers_waiting(self) -> tuple[UserId, ...]:
        """Askers whose message waits for the turn to end. It may change their mind about an open card."""
        return tuple(user for user in authors(self.waiting) if user in self.askers)

    @property
    def turn(self) -> Turn | None:
        return self.send.turn if isinstance(self.send, Running) else None

    @property
    def has_an_outside_turn(self) -> bool:
        """Nothing of such a turn is posted in the thread, because it was not written for that channel."""
        return self.turn is not None and self.turn.origin == "outside"

    @property
    def expected_turns(self) -> list[Turn]:
        """Those of ours that may yet show up in history."""
        return [*(missed.turn for missed in self.missed), *([self.resumable.turn] if self.resumable else [])]

    @property
    def possible_turn(self) -> Turn | None:
        """The turn that is running, or that may be."""
        return self.send.attempt.turn if isinstance(self.send, MaybeSent) else self.turn

    @property
    def busy(self) -> bool:
        return bool(self.possible_turn or self.waiting)

    @property
    def queued(self) -> Queued | None:
        if isinstance(self.send, MaybeSent):
            return self.send.queued
        return self.send if isinstance(self.send, Queued) else None

    @property
    def stopped_by(self) -> UserId | None:
        return self.possible_turn.stopped_by if self.possible_turn else None

    @property
    def open_cards(self) -> list[Card]:
        return [card for card in self.cards if card.awaited]

    @property
    def undecided_cards(self) -> list[Card]:
        return [card for card in self.cards if isinstance(card.state, Open) and card.for_slack]

    @property
    def undecided_question(self) -> Card | None:
        """The card that a typed message could answer: the only question that waits, if it asks one thing."""
        asking = [card for card in self.undecided_cards if card.ask.questions]
        fresh = len(asking) == 1 and asking[0].choices(None) == ("answer", "dismiss")
        return asking[0] if fresh and len(asking[0].ask.questions) == 1 else None

    @property
    def phase(self) -> Phase | None:
        if self.undecided_cards or (self.requests.held and not self.busy):
            return "needs a person"
        if self.busy:
            return "queued" if self.queued else "working"
        return self.last_result.phase if self.last_result else None

    @property
    def tidy_at(self) -> float | None:
        """When its uploads are deleted, and the last of its text is dropped."""
        last_words = any(each and each.last_words for each in (self.last_result, *(turn.result for turn in self.ended)))
        offers = any(card.has_an_offer for card in self.cards)
        if not (self.uploads or self.requests.held or self.expected_turns or last_words or offers):
            return None
        return self.active_at + (0 if self.session.archived else TIDY_AFTER_S)

    def card(self, card_id: CardId) -> Card | None:
        return next((card for card in self.cards if card.id == card_id), None)

    def asked_for(self, turn: Turn) -> tuple[str, ...]:
        """Who pays for the turn: its requesters, or else the app that asked. Nobody, if it began outside Slack."""
        return turn.requesters or ((self.session.app,) if turn.app and self.session.app else ())

    def barred_from_approving(self, terms: Terms) -> tuple[UserId, ...]:
        """The author of a quoted message counts as an asker, since the assistant may act on what they wrote."""
        return () if terms.askers_may_approve else (*self.askers, *self.session.quoted)
