"""A session and its turns. A turn keeps its frames, for replay, and its parts, for history."""

import asyncio
import uuid
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

Json = dict[str, Any]
A_DATE = "2027-01-01T00:00:00Z"


def new_id() -> str:
    return str(uuid.uuid4())


@dataclass
class Quirks:
    """Choices where the real service's behaviour is not known."""

    cards_as_parts: bool = False
    history_shows_running_text: bool = True
    history_keeps_closed_cards: bool = True
    history_at_newer_address: bool = False
    other_history_address_answers: int = 404
    history_window: int = 100
    replay_skips: int = 0


@dataclass
class OpenCard:
    part: Json
    reply: asyncio.Future[Any]


class Turn:
    def __init__(self, prompt: str, quirks: Quirks) -> None:
        self.id, self.prompt, self.quirks = new_id(), prompt, quirks
        self.source = "api"
        self.cost_cents = 12
        self.frames: list[Json | str] = []
        self.parts: list[Json] = []
        self.cards: dict[str, OpenCard] = {}
        self.notes: list[Json] = []
        self.active = True
        """False while the turn is open but no runtime has taken it, as when one is waking."""
        self.in_history = True
        self.outcome: str | None = None
        self.last_reply: Any = None
        self.script: asyncio.Task[None] | None = None
        self.news = asyncio.Event()
        self.active_at = datetime.now(UTC)

    def emit(self, frame: Json | str) -> None:
        self.frames.append(frame)
        self.tell_listeners()

    def tell_listeners(self) -> None:
        self.active_at = datetime.now(UTC)
        self.news.set()
        self.news = asyncio.Event()

    def end(self, outcome: str, *, last_frame: bool = True) -> None:
        if not self.outcome:
            self.outcome = outcome
            for card in self.cards.values():
                card.part["state"] = "output-error"
            self.cards.clear()
            if last_frame:
                self.frames.append({"type": "abort" if outcome.startswith("aborted") else "finish"})
            self.tell_listeners()
            if self.script:
                self.script.cancel()

    def messages(self) -> list[Json]:
        def message(ident: str, role: str, parts: list[Json], **more: Any) -> Json:
            return {"id": ident, "role": role, "parts": parts, "turnId": self.id, "source": self.source, **more}

        def is_listed(part: Json) -> bool:
            if part["type"] in ("tool-question", "tool-hitl-approval"):
                return part["state"] != "input-available" and self.quirks.history_keeps_closed_cards
            return bool(self.outcome) or self.quirks.history_shows_running_text

        parts = list(filter(is_listed, self.parts))
        return [
            *([message(f"user-{self.id}", "user", [{"type": "text", "text": self.prompt}])] if self.prompt else []),
            *([message(f"reply-{self.id}", "assistant", parts)] if parts else []),
            *(
                message(f"synth_question_{ident}", "assistant", [card.part], synthetic=True)
                for ident, card in self.cards.items()
            ),
            *(
                message(f"note-{number}-{self.id}", "assistant", synthetic=True, **note)
                for number, note in enumerate(self.notes)
            ),
        ]


@dataclass
class Session:
    title: str
    description: str | None = None
    agent: str | None = None
    id: str = field(default_factory=new_id)
    status: str = "active"
    pinned: bool = False
    replaced: bool = False
    exhausted: bool = False
    turns: list[Turn] = field(default_factory=list)

    @property
    def running(self) -> Turn | None:
        return self.turns[-1] if self.turns and not self.turns[-1].outcome else None

    @property
    def turn_active(self) -> bool:
        return bool(self.running and self.running.active)

    def wire(self) -> Json:
        return {
            **{name: getattr(self, name) for name in ("id", "title", "description", "agent", "status", "pinned")},
            "kind": "chat",
            "episode": 1,
            "costCents": (cents := sum(turn.cost_cents for turn in self.turns)),
            "costUsd": cents / 100,
            "createdAt": A_DATE,
            "lastActiveAt": f"{self.turns[-1].active_at:%Y-%m-%dT%H:%M:%S.%f}Z" if self.turns else A_DATE,
            "contextExhaustedAt": A_DATE if self.exhausted else None,
            "promptStatus": "machine_replaced" if self.replaced else "ready",
            "turnActive": self.turn_active,
        }

    def turn_state(self) -> Json | None:
        if not (turn := next((turn for turn in reversed(self.turns) if turn.in_history), None)):
            return None
        flags = {
            "abortRequested": False,
            "attachable": not turn.outcome,
            "claimHeld": not turn.outcome,
            "reaping": False,
        }
        return {
            "id": turn.id,
            "phase": "closed" if turn.outcome else "running" if turn.active else "created",
            "outcome": turn.outcome,
            "revision": 1,
            "startedAt": A_DATE,
        } | flags
