"""Requests that have not reached the assistant: those that will go next, and those that a person must release."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Literal

from bot.core.ids import HoldId, UserId, unique
from bot.core.post import Post

STALE_AFTER_S = 30 * 60
LATE_AFTER_S = 6 * 60
"""Slack has given up on delivering a message by then, and so may its author have."""
ATTACHED_CHARS = 8000
"""How much is quoted of what a request forwards or links to."""

AccountObstacle = Literal["no-credits", "bad-key", "forbidden"]
Obstacle = Literal[
    AccountObstacle,
    "stale",
    "late",
    "unread",
    "card-waiting",
    "interrupted",
    "rejected",
    "too-large",
    "over-budget",
    "unconfirmed",
]


@dataclass(frozen=True)
class Request:
    post: Post
    at: float
    """When it was written, or last confirmed."""
    mentioned: bool = False
    nudge: int = 0
    """Above zero, it only asks the assistant to go on, for that many times in a row."""
    may_answer: bool = False
    """Whether its author could answer the task's questions when they wrote it."""
    without_thread: bool = False
    """Whether a person has chosen to send it even if its thread can't be read."""

    @property
    def chars(self) -> int:
        """What it adds to a prompt."""
        return len(self.post.text) + min(len(self.post.attached), ATTACHED_CHARS)

    def edited(self, post: Post) -> "Request":
        """A nudge shares its `ts` with the request that it follows up, and must never turn back into it."""
        return (
            replace(self, post=replace(post, app=self.post.app)) if post.ts == self.post.ts and not self.nudge else self
        )


def authors(requests: Iterable[Request]) -> tuple[UserId, ...]:
    """The people among them."""
    return unique(*(request.post.user for request in requests if not request.post.app))


def app_among(requests: Iterable[Request]) -> str | None:
    return next((request.post.app for request in requests if request.post.app), None)


@dataclass(frozen=True)
class HeldRequests:
    id: HoldId
    obstacle: Obstacle
    requests: tuple[Request, ...]
    detail: str = ""
    """Mobilerun's own words if it refused them, or for `card-waiting` the card's task."""


@dataclass(frozen=True)
class Requests:
    waiting: tuple[Request, ...] = ()
    held: tuple[HeldRequests, ...] = ()

    @property
    def all(self) -> tuple[Request, ...]:
        return (*self.waiting, *(request for hold in self.held for request in hold.requests))

    @property
    def may_go_without_thread(self) -> bool:
        return all(request.without_thread for request in self.waiting)

    def any_stale(self, now: float) -> bool:
        return any(now - request.at > STALE_AFTER_S for request in self.waiting)

    def adding(self, *requests: Request) -> "Requests":
        in_order = sorted([*self.waiting, *requests], key=lambda request: float(request.post.ts))
        return replace(self, waiting=tuple(in_order))

    def confirmed(self, now: float) -> "Requests":
        return replace(self, waiting=tuple(replace(request, at=now) for request in self.waiting))

    def holding(self, hold: HeldRequests) -> "Requests":
        return replace(self.without(hold.requests.__contains__), held=(*self.held, hold)) if hold.requests else self

    def without(self, unwanted: Callable[[Request], bool]) -> "Requests":
        return self._each(lambda requests: tuple(request for request in requests if not unwanted(request)))

    def edited(self, post: Post) -> "Requests":
        return self._each(lambda requests: tuple(request.edited(post) for request in requests))

    def _each(self, revise: Callable[[tuple[Request, ...]], tuple[Request, ...]]) -> "Requests":
        held = (replace(hold, requests=revise(hold.requests)) for hold in self.held)
        return Requests(revise(self.waiting), tuple(hold for hold in held if hold.requests))
