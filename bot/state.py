"""The stored record of a task. Together with the running turn's text, it decides all that Slack shows.

It holds only what is still needed: turns, cards and notices leave it once Slack shows their last state.
These models are a store format, so a new field needs a default and any other change needs a migration.
"""

import secrets
from typing import Literal

from pydantic import BaseModel, Field

from bot.assistant.cards import Answer, Ask
from bot.assistant.history import Bookmark
from bot.policy import Terms
from bot.slack.events import Post
from bot.slack.outbox.wanted import PostedMessages

TIDY_AFTER_S = 7 * 86400
REMEMBERED = 200

Verdict = Literal["once", "always", "reject", "answer", "dismiss"]
Obstacle = Literal["stale", "interrupted", "no-credits", "bad-key", "forbidden", "rejected", "unconfirmed"]


def new_id() -> str:
    return secrets.token_hex(8)


class Request(BaseModel):
    """A message that has not reached the assistant yet."""

    post: Post
    at: float
    """When it was written, or last confirmed."""
    mentioned: bool = False
    nudge: int = 0
    """Above zero, the bot wrote it to revive a turn, for that many times in a row."""


class Hold(BaseModel):
    """Requests that wait for a person to send or cancel them."""

    id: str = Field(default_factory=new_id)
    obstacle: Obstacle
    reason: str = ""
    """Mobilerun's own words, if it refused."""
    requests: list[Request]


class Place(BaseModel):
    """Where in a turn's text one Slack message starts."""

    start: int
    lead: str = ""


class Ending(BaseModel):
    outcome: str
    seconds: float
    text: str
    incomplete: bool = False
    sources: dict[str, str] = {}
    as_footer: bool = False
    reasons: list[str] = []
    """Mobilerun's own words on what went wrong."""


class Turn(BaseModel):
    id: str = Field(default_factory=new_id)
    bookmark: Bookmark
    started_at: float
    requests: list[Request] = []
    """Empty for a turn that was started outside Slack."""
    places: list[Place] = [Place(start=0)]
    seen_cards: list[str] = []
    vanished_cards: list[str] = []
    """Closed only because history stopped listing them. They reopen if it lists them again."""
    files: dict[int, str | None] = {}
    """By position in the reply: Slack's id for one that is being shared, None for one that is dealt with."""
    stopped_by: str | None = None
    ending: Ending | None = None

    @property
    def askers(self) -> list[str]:
        return list(dict.fromkeys(request.post.user for request in self.requests))


class Attempt(BaseModel):
    """Stored before a send. While it exists, only history knows whether the turn has begun."""

    turn: Turn
    remarks: list[str] = []
    quoted_authors: list[str] = []
    read_up_to: str | None = None
    """The newest message of the thread that the prompt took into account."""


class Decision(BaseModel):
    id: str = Field(default_factory=new_id)
    verdict: Verdict
    by: list[str]
    at: float
    place: str
    message: Request | None = None
    """The waiting message that was used as the answer. It waits again if the answer is not delivered."""
    attempted: bool = False
    """Stored before the first try. From then on it may have arrived."""


class Closure(BaseModel):
    how: Literal["decided", "unconfirmed", "elsewhere", "stopped", "ended"]
    at: float


class Card(BaseModel):
    id: str = Field(default_factory=new_id)
    turn: str
    offset: int
    ask: Ask
    opened_at: float
    asked_of: list[str]
    in_history: bool = False
    always_refused: bool = False
    approvers_found: bool = False
    copies: list[str] = []
    """Who has it by direct message."""
    endorsed_by: list[str] = []
    answers: dict[int, Answer] = {}
    decision: Decision | None = None
    closure: Closure | None = None
    reminders: int = 0
    reminded_at: float | None = None


class Notice(BaseModel):
    id: str = Field(default_factory=new_id)
    markup: str
    to: str | None = None
    above: str | None = None
    """The turn that began after it was said."""


class Upload(BaseModel):
    slack_id: str
    id: str
    confirmed: bool = False


class Task(BaseModel):
    key: str
    channel: str
    root: str | None
    """None for a record that only carries a message, such as a reminder, until it is posted."""
    title: str = ""
    starter: str | None = None
    askers: list[str] = []
    active_at: float = 0

    quoted_authors: list[str] = []
    """Those whose messages entered the session as context. They gain no rights by it."""
    heard: list[str] = []
    sent: list[str] = []
    read_up_to: str | None = None
    root_quoted: bool = False
    others_spoke: bool = False
    surveyed: bool = False
    """Whether we know who has spoken in the thread since its root."""
    told_to_mention: bool = False
    unreachable: str | None = None

    session: str | None = None
    generation: int = 0
    session_used: bool = False
    session_lost: bool = False
    exhausted: bool = False
    uploads: list[Upload] = []
    archived: bool = False

    round: int = 0
    """Rises whenever work ends. A Stop button names its round, and so cannot stop a later one."""
    waiting: list[Request] = []
    queued: bool = False
    holds: list[Hold] = []
    attempt: Attempt | None = None
    missed: list[Attempt] = []
    """Earlier attempts that history did not show. One may yet turn up."""
    turns: list[Turn] = []
    cards: list[Card] = []
    last_outcome: str | None = None
    continuable: str | None = None

    opening: Post | None = None
    """A slash command's request, whose thread is yet to be opened."""
    notices: list[Notice] = []
    placements: PostedMessages = PostedMessages()

    @property
    def turn(self) -> Turn | None:
        return self.turns[-1] if self.turns and not self.turns[-1].ending else None

    @property
    def busy(self) -> bool:
        return bool(self.turn or self.waiting or self.attempt)

    @property
    def stoppable(self) -> Turn | None:
        """The running turn, or the one that may be starting."""
        return self.turn or (self.attempt.turn if self.attempt else None)

    @property
    def stopped_by(self) -> str | None:
        return self.stoppable.stopped_by if self.stoppable else None

    @property
    def unsent(self) -> list[Request]:
        return [*self.waiting, *(request for hold in self.holds for request in hold.requests)]

    @property
    def open_cards(self) -> list[Card]:
        return [card for card in self.cards if not card.closure]

    @property
    def undecided_cards(self) -> list[Card]:
        return [card for card in self.open_cards if not card.decision]

    @property
    def tidy_at(self) -> float | None:
        if not self.uploads and not self.holds:
            return None
        return self.active_at + (0 if self.archived else TIDY_AFTER_S)

    def card(self, card_id: str) -> Card | None:
        return next((card for card in self.cards if card.id == card_id), None)

    def barred_from_approving(self, terms: Terms) -> list[str]:
        """Whoever wrote the instruction that someone else pointed the bot at has asked for it too."""
        return [] if terms.askers_may_approve else [*self.askers, *self.quoted_authors]

    def add_askers(self, *users: str) -> None:
        self.askers = list(dict.fromkeys([*self.askers, *users]))

    def leave_session(self, *, lost: bool) -> None:
        self.session, self.session_lost = None, lost
        self.session_used = self.exhausted = self.root_quoted = False
        self.generation += 1
