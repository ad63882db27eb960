"""A small Mobilerun, and workers that report it to the core with whatever luck the dice give them.

It keeps the one belief that the core rests on: history is less than `HISTORY_LAG_S` behind. Beyond that, any call may
be refused, lost or left unanswered, and any listing may be late, partial or missing.
"""

from collections import Counter
from dataclasses import dataclass, field, replace

from bot.core.card import Decided, MaybeDelivered
from bot.core.change import apply
from bot.core.due import due
from bot.core.evidence import HISTORY_LAG_S
from bot.core.refusal import Refusal
from bot.core.rules import cards, delivering, sending, sessions, turns
from bot.core.send import MaybeSent
from bot.core.task import Task
from bot.core.turn import Bookmark
from bot.store import task_json

FATES = {
    "answered": (True, "yes"),
    "answer lost": (True, "unknown"),
    "call lost": (False, "unknown"),
    "refused": (False, "no"),
}
"""Whether a call arrives, and what the caller learns."""


@dataclass
class RemoteTurn:
    bookmark: Bookmark
    started_at: float
    versions: list = field(default_factory=list)
    """Each change to a card, as its time and the ask."""
    streamed: int = 0
    outcome: str | None = None

    def asks(self, at=float("inf")):
        return tuple({ask.own_id: ask for since, ask in self.versions if since <= at}.values())

    @property
    def open_asks(self):
        return [] if self.outcome else [ask for ask in self.asks() if ask.open]


class World:
    def __init__(self, dice, on_change, on_call):
        self.task, self.now, self.dice = Task("C1", "1.0"), 1000.0, dice
        self.truthful = False
        self.turns = []
        self.received = Counter()
        """How often each request, by its ts, and each decision, by its id, reached Mobilerun."""
        self.acted_on = set()
        """The decisions that closed the very request that their card showed."""
        self.overtaken = set()
        """Those whose request closed or changed after a listing that showed it open. No caller can tell that."""
        self._in_flight = {}
        self._on_change, self._on_call = on_change, on_call

    @property
    def running(self):
        return self.turns[-1] if self.turns and not self.turns[-1].outcome else None

    def commit(self, *inputs):
        change = apply(self.task, *inputs, now=self.now)
        if isinstance(change, Refusal):
            return False
        self.task = change.task
        self._on_change(inputs, change)
        return True

    def tick(self, seconds=0.01):
        self.now += seconds
        return f"{self.now:.6f}"

    def start_turn(self, bookmark):
        self.turns.append(RemoteTurn(bookmark, self.now))

    def show(self, ask):
        self.tick()
        self.running.versions.append((self.now, ask))

    def crash(self):
        restored = task_json.load(task_json.dump(self.task))
        assert restored == self.task
        self.task = restored
        for arrive in self._in_flight.values():
            if self.dice.random() < 0.5:
                arrive()
        self._in_flight.clear()

    def work(self):
        """One step of each job that is due, or of some."""
        for job in sorted(due(self.task, self.now), key=str):
            if job in due(self.task, self.now) and (self.truthful or self.dice.random() < 0.7):
                self.tick()
                match job.kind:
                    case "send":
                        self._send()
                    case "follow":
                        self._follow()
                    case "deliver":
                        self._deliver(self.task.card(job.card))
                    case "abort" if self.running and self._luck(True, False, False):
                        self.running.outcome = "aborted-fe"

    def _luck(self, good, *bad):
        return good if self.truthful or self.dice.random() < 0.5 else self.dice.choice(bad)

    def _land(self, call):
        arrives, learnt = FATES[self._luck(*FATES)]
        arrive = self._in_flight.pop(call)
        return "no" if arrives and not arrive() else learnt

    def _history_as_of(self):
        """None if it can't be had."""
        return self._luck(self.now, self.now - self.dice.uniform(0, HISTORY_LAG_S - 1), None)

    def _remote(self, turn):
        return next((remote for remote in self.turns if remote.bookmark == turn.bookmark), None)

    def _send(self):
        send = self.task.send
        if not isinstance(send, MaybeSent):
            self._begin_send()
        elif send.unanswered_at is None:
            self.commit(sending.SendAnswered(self._land("send") if "send" in self._in_flight else "unknown"))
        else:
            as_of, remote = self._history_as_of(), self._remote(send.attempt.turn)
            arrived = "unknown" if as_of is None else "yes" if remote and remote.started_at <= as_of else "no"
            self.commit(sending.SendChecked(arrived, self.now, self.running and self.running.bookmark))

    def _begin_send(self):
        requests, bookmark = self.task.waiting, Bookmark(self.tick(), "a prompt")

        def arrive():
            if self.running:
                return False
            self.start_turn(bookmark)
            self.received.update(request.post.ts for request in requests)
            return True

        if self.running:
            self.commit(sending.OutsideTurnFound(self.running.bookmark))
        elif self._luck(False, False, False, True):
            self.commit(sending.HoldRequests("no-credits"))
        else:
            generation = self.task.session.generation
            self.commit(sessions.SessionCreated(generation, "S"), sending.BeginSend(requests, generation, bookmark))
            self._in_flight["send"] = arrive

    def _follow(self):
        turn = self.task.turn
        remote = self._remote(turn)
        if remote.outcome:
            self.commit(turns.TurnEnded(turn.id, remote.outcome, self.now))
        elif self.dice.random() < 0.5:
            news, remote.streamed = remote.versions[remote.streamed :], len(remote.versions)
            self.commit(cards.StreamShowedCards(turn.id, tuple(ask for _, ask in news)))
        else:
            self._read_history(turn)

    def _read_history(self, turn):
        as_of = self._history_as_of()
        listed = () if as_of is None else self._remote(turn).asks(as_of)
        whole = as_of is not None and self._luck(True, False)
        listed = listed if whole else listed[-1:]
        self.commit(cards.HistoryShowedCards(turn.id, listed, whole, raise_new=True))
        return listed

    def _open_in_history(self, card):
        turn = self.task.turn
        if not turn or turn.id != card.turn or self._remote(turn).outcome:
            return "no"
        return card.is_open_in(self._read_history(turn))

    def _deliver(self, card):
        if isinstance(card.state, Decided):
            self._begin_delivery(card)
        elif card.state.accepted is not None:
            self.commit(delivering.DeliveryChecked(card.id, self._open_in_history(card), self.now))
        else:
            learnt = self._land(card.id) if card.id in self._in_flight else "unknown"
            refusal = self.dice.choice([None, "refused"]) if learnt == "no" else None
            self.commit(delivering.DeliveryAnswered(card.id, learnt, refusal))

    def _begin_delivery(self, card):
        decision, evidence = card.decision, self._open_in_history(card)
        self.commit(delivering.BeginDelivery(card.id, evidence))
        if not isinstance(self.task.card(card.id).state, MaybeDelivered):
            return
        self._on_call(card, decision, evidence)

        def arrive():
            self.received[decision.id] += 1
            asked = [ask for ask in (self.running.open_asks if self.running else []) if ask.is_same(card.ask)]
            if asked:
                self.show(replace(asked[0], open=False))
            if asked and asked[0].digest == card.ask.digest:
                self.acted_on.add(decision.id)
            elif evidence == "yes":
                self.overtaken.add(decision.id)
            return True  # A card that has closed is passed over with a 200.

        self._in_flight[card.id] = arrive
