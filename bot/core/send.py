"""How far a task has got with sending. `MaybeSent` goes back to `Idle` only on proof.

Idle ⇄ Queued ─▶ MaybeSent ─▶ Running ─▶ Idle
"""

from dataclasses import dataclass
from typing import Literal

from bot.core.ids import MessageTs
from bot.core.requests import Request
from bot.core.turn import Turn


@dataclass(frozen=True)
class Attempt:
    """One send, and what becomes true if it arrives."""

    turn: Turn
    requests: tuple[Request, ...]
    remarks: tuple[str, ...] = ()
    """What to tell the thread about the prompt, such as which files went with it."""
    read_up_to: MessageTs | None = None


@dataclass(frozen=True)
class Idle:
    kind: Literal["idle"] = "idle"


@dataclass(frozen=True)
class Queued:
    """Mobilerun is running as many turns as it can."""

    since: float
    kind: Literal["queued"] = "queued"


@dataclass(frozen=True)
class MaybeSent:
    attempt: Attempt
    unanswered_at: float | None = None
    """When it became clear that the send would get no answer. None while the call is in flight."""
    hung_up: bool = False
    """Mobilerun may work on a call for minutes after we have hung up, so history's silence then never proves a no."""
    queued: Queued | None = None
    """A queued task keeps its position while it asks for a slot."""
    kind: Literal["maybe_sent"] = "maybe_sent"


@dataclass(frozen=True)
class Running:
    turn: Turn
    kind: Literal["running"] = "running"


SendState = Idle | Queued | MaybeSent | Running
