"""The chat endpoints' behaviour."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from bot.sandbox.assistant.script import Step, say
from bot.sandbox.assistant.session import Json, OpenCard, Quirks, Session, Turn


class Problem(Exception):
    def __init__(self, status: int, code: str | None = None) -> None:
        self.status = status
        self.body = {"title": "Error", "status": status, "detail": code or "refused"} | ({"code": code} if code else {})


@dataclass(frozen=True)
class Listen:
    """An answer that is a turn's stream."""

    turn: Turn
    skip: int = 0


class Chat:
    def __init__(self) -> None:
        self.quirks = Quirks()
        self.parallel_limit = 10_000
        self.improvise: Callable[[str], Sequence[Step]] = lambda _prompt: [say("Done.")]
        self.sessions: dict[str, Session] = {}
        self.prompts: list[str] = []
        self.replies: list[tuple[str, Any]] = []
        """Every answer to a card that arrived, with the card's id, whether or not the card was open."""
        self.running: set[Turn] = set()
        self._scripts: deque[Sequence[Step]] = deque()
        self._answered: dict[str | None, Any] = {}
        self._created: dict[str, tuple[Json, Session]] = {}

    @property
    def decisions(self) -> list[Any]:
        return [reply for _, reply in self.replies]

    def will(self, *steps: Step) -> None:
        """Script the next turn that has no script yet."""
        self._scripts.append(steps)

    def start_turn(self, session: Session, prompt: str, steps: Sequence[Step] | None = None) -> Turn:
        turn = Turn(prompt, self.quirks)
        session.turns.append(turn)
        turn.emit({"type": "start", "messageId": f"reply-{turn.id}"})
        self.running.add(turn)
        self.play(turn, steps or (self._scripts.popleft() if self._scripts else self.improvise(prompt)))
        return turn

    def play(self, turn: Turn, steps: Sequence[Step]) -> None:
        async def run() -> None:
            for step in steps:
                await step(turn)
            turn.end("completed")

        turn.script = asyncio.create_task(run())
        turn.script.add_done_callback(lambda _: self.running.discard(turn))

    def resolve(self, ident: str, reply: Any) -> None:
        """Close a card, as the dashboard would. A card that is not open is passed over without an error."""
        if card := self._card(ident):
            next(turn for turn in self.running if ident in turn.cards).cards.pop(ident)
            card.part["state"] = "output-available"
            card.reply.set_result(reply)

    def list_sessions(self, _args: Json) -> Json:
        return {"sessions": [session.wire() for session in self.sessions.values() if session.status == "active"]}

    def create(self, args: Json) -> Json:
        key = args.pop("idempotency_key", None)
        body, session = self._created.get(key) or (
            args,
            Session(args["title"], args.get("description"), args.get("agent")),
        )
        if body != args:
            raise Problem(422, "idempotency_key_reused")
        if key:
            self._created[key] = (body, session)
        self.sessions[session.id] = session
        return {"session": session.wire()}

    def update(self, args: Json) -> Json:
        session = self._session(args["id"])
        if args.get("status") == "archived" and session.running:
            raise Problem(409)
        for name in args.keys() & {"title", "description", "pinned", "status"}:
            setattr(session, name, args[name])
        return {"session": session.wire()}

    def send(self, args: Json) -> Listen:
        session = self._session(args["sessionId"])
        if session.status != "active":
            raise Problem(404)
        if not args["message"].strip():
            raise Problem(400)
        if session.running:
            raise Problem(409)
        if sum(not turn.outcome for turn in self.running) >= self.parallel_limit:
            raise Problem(409, "parallel_limit_reached")
        self.prompts.append(args["message"])
        return Listen(self.start_turn(session, args["message"]))

    def attach(self, args: Json) -> Listen | None:
        turn = self._session(args["sessionId"]).running
        return Listen(turn, self.quirks.replay_skips) if turn else None

    def history(self, args: Json) -> Json:
        if self.quirks.history_at_newer_address != ("id" in args):
            raise Problem(self.quirks.other_history_address_answers)
        session = self._session(args.get("id") or args["sessionId"])
        messages = [message for turn in session.turns if turn.in_history for message in turn.messages()]
        listed = messages[-min(int(args.get("limit", 50)), self.quirks.history_window) :]
        turn = {"turnActive": session.turn_active, "turnState": session.turn_state()}
        if "id" in args:
            return {"data": listed, "hasMore": len(listed) < len(messages), "turn": turn}
        outcomes = [None, *(each.outcome for each in session.turns if each.outcome)]
        return {"messages": listed, "truncated": len(listed) < len(messages), "lastTurnOutcome": outcomes[-1], **turn}

    def abort(self, args: Json) -> Json | None:
        turn = self._session(args["sessionId"]).running
        if not turn or args.get("expectedTurnId", turn.id) != turn.id:
            return None
        turn.end("aborted-fe")
        return {"ok": True}

    def answer(self, args: Json) -> Json:
        answers, card = args["answers"], self._card(args["questionId"])
        if self._answered.get(args.get("idempotency_key")) == answers:  # Mobilerun coalesces such a repeat.
            return {"ok": True}
        asked = card.part["input"].get("questions") if card and isinstance(card.part["input"], dict) else None
        well_formed = all(
            given and all(item and item.keys() <= {"label", "custom"} for item in given) for given in answers
        )
        if not well_formed or (isinstance(asked, list) and asked and len(asked) != len(answers)):
            raise Problem(400)
        accepted = self._reply(args, "questionId", answers)
        if key := args.get("idempotency_key"):
            self._answered[key] = answers
        return accepted

    def dismiss(self, args: Json) -> Json:
        return self._reply(args, "questionId", "dismissed")

    def decide(self, args: Json) -> Json:
        card = self._card(args["permissionId"])
        resets = card and isinstance(card.part["input"], dict) and card.part["input"].get("action") == "devices.reset"
        if args["response"] not in ("once", "reject", *([] if resets else ["always"])):
            raise Problem(400)
        return self._reply(args, "permissionId", args["response"])

    def _reply(self, args: Json, id_field: str, reply: Any) -> Json:
        ident = args[id_field]
        if "sessionId" in args:
            turn = self._session(args["sessionId"]).running
            if self._card(ident) and not (turn and ident in turn.cards):
                raise Problem(404)
        self.replies.append((ident, reply))
        self.resolve(ident, reply)
        return {"ok": True}

    def _card(self, ident: str) -> OpenCard | None:
        return next((turn.cards[ident] for turn in self.running if ident in turn.cards), None)

    def _session(self, ident: str) -> Session:
        if ident not in self.sessions:
            raise Problem(404)
        if self.sessions[ident].replaced:
            raise Problem(410, "session_machine_replaced")
        return self.sessions[ident]
