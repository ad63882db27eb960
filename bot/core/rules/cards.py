"""Cards open and close as the stream and history report them."""

from dataclasses import dataclass, replace

from bot.core import phones
from bot.core.ask import Ask
from bot.core.card import Card, Decision, Gone
from bot.core.change import AuditFact, Change
from bot.core.evidence import HISTORY_LAG_S
from bot.core.ids import CardId, TurnId
from bot.core.rules import delivering
from bot.core.turn import Turn


@dataclass(frozen=True)
class StreamShowedCards:
    turn: TurnId
    asks: tuple[Ask, ...]

    def apply(self, change: Change) -> None:
        if _is_running(change, self.turn):
            for ask in self.asks:
                _upsert_card(change, ask, raise_new=True)


@dataclass(frozen=True)
class StreamRetractedCards:
    """They are raised again if history still lists them."""

    turn: TurnId
    asks: tuple[Ask, ...]

    def apply(self, change: Change) -> None:
        if _is_running(change, self.turn):
            for card in change.task.open_cards:
                if any(card.ask.is_same(ask) and card.ask.digest == ask.digest for ask in self.asks):
                    _close(change, card, "ended", may_return=True)


@dataclass(frozen=True)
class HistoryShowedCards:
    turn: TurnId
    asks: tuple[Ask, ...]
    whole_turn: bool
    raise_new: bool
    """False while a stream is expected to raise them, since only it knows where in the text each belongs."""

    def apply(self, change: Change) -> None:
        if not _is_running(change, self.turn):
            return
        for ask in self.asks:
            turn = _turn(change)
            returned = ask.open and any(
                past.may_return and past.not_before <= change.now and past.covers(ask) for past in turn.past_asks
            )
            if returned:
                change.put_turn(turn.forgetting(ask))
            _upsert_card(change, ask, raise_new=self.raise_new or returned)
        for card in change.task.open_cards:
            if any(card.ask.is_same(ask) for ask in self.asks):
                change.put_card(replace(card, in_history=True))
            elif card.in_history and self.whole_turn:
                # History may list a card only while it is open. One that it never listed may just be new.
                _close(change, card, "elsewhere", may_return=True)


def _upsert_card(change: Change, ask: Ask, *, raise_new: bool) -> None:
    turn = _turn(change)
    if any(past.covers(ask) for past in turn.past_asks):
        return
    card = next((card for card in change.task.open_cards if card.ask.is_same(ask)), None)
    if not card:
        if not ask.open:
            change.put_turn(turn.remembering(ask))
        elif raise_new:
            _raise(change, ask)
    elif not ask.open:
        _close(change, replace(card, ask=card.ask.with_ids_of(ask)), "elsewhere")
    elif ask.digest != card.ask.digest:
        _close(change, card, "changed", may_return=True)
        _raise(change, ask.with_ids_of(card.ask), delivering.in_doubt(card))
    else:
        change.put_card(replace(card, ask=card.ask.with_ids_of(ask)))


def _raise(change: Change, ask: Ask, earlier: Decision | None = None) -> None:
    turn = _turn(change)
    card = Card(
        CardId(change.new_id()),
        turn.id,
        ask,
        turn.origin,
        turn.requesters,
        change.now,
        app=turn.app,
        earlier_decision=earlier,
    )
    change.put_card(card)
    change.task = replace(change.task, phone=next(iter(phones.named_by(ask)), change.task.phone))
    change.audit.append(AuditFact("shown", card, detail="started outside Slack" if turn.origin == "outside" else ""))


def _close(change: Change, card: Card, why: Gone, *, may_return: bool = False) -> None:
    turn = _turn(change)
    lag_s = HISTORY_LAG_S if why == "changed" or delivering.in_doubt(card) else 0
    change.put_turn(turn.remembering(card.ask, may_return=may_return, not_before=change.now + lag_s))
    delivering.no_longer_awaited(change, card, "stopped" if turn.stopped_by else why)


def _is_running(change: Change, turn: TurnId) -> bool:
    return change.task.turn is not None and change.task.turn.id == turn


def _turn(change: Change) -> Turn:
    assert change.task.turn
    return change.task.turn
