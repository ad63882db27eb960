"""A card's life: raised by the assistant, decided by a person, closed."""

from typing import Literal

from bot import clock, ids
from bot.assistant.cards import Ask
from bot.assistant.history import Snapshot
from bot.slack.events import Tapped
from bot.state import Card, Closure, Decision, Turn, Verdict
from bot.tasks.refusal import Refusal
from bot.tasks.thread import Thread
from bot.views import notes, reply


def sighted(thread: Thread, turn: Turn, ask: Ask) -> None:
    """Take in a card from the stream or from history, however often it has been seen."""
    known = next((card for card in thread.task.open_cards if card.turn == turn.id and card.ask.is_same(ask)), None)
    seen = not ask.ids.isdisjoint(turn.seen_cards)
    if not ask.ids.issubset(turn.seen_cards):
        turn.seen_cards = sorted(ask.ids.union(turn.seen_cards))
        thread.changed()
    if known:
        _learn(thread, known, ask)
        if not known.ask.open:
            no_longer_awaited(thread, known, "stopped" if turn.stopped_by else "elsewhere")
    elif ask.open and not seen:
        _raise(thread, turn, ask)


def retracted(thread: Thread, turn: Turn, ask: Ask) -> None:
    """The stream took the card back. It reopens if history still lists it."""
    for card in thread.task.open_cards:
        if card.turn == turn.id and card.ask.is_same(ask):
            turn.vanished_cards.append(card.ask.reply_id)
            no_longer_awaited(thread, card, "elsewhere")


def review(thread: Thread, turn: Turn, snapshot: Snapshot, *, raise_new: bool) -> None:
    """Bring the cards into line with history."""
    cards = [card for card in thread.task.open_cards if card.turn == turn.id]
    for ask in snapshot.reply.asks:
        if back := ask.open and snapshot.running and not ask.ids.isdisjoint(turn.vanished_cards):
            turn.vanished_cards = [ident for ident in turn.vanished_cards if ident not in ask.ids]
            turn.seen_cards = [ident for ident in turn.seen_cards if ident not in ask.ids]
        if raise_new or back or not ask.open or any(card.ask.is_same(ask) for card in cards):
            sighted(thread, turn, ask)
    for card in [card for card in thread.task.open_cards if card.turn == turn.id]:
        if any(card.ask.is_same(ask) for ask in snapshot.reply.asks):
            if not card.in_history:
                card.in_history = True
                thread.changed()
        elif card.in_history and snapshot.reply.from_the_start:
            # History may list a card only while it is open. One that it never listed may just be new.
            if not card.decision or not card.decision.attempted:
                turn.vanished_cards.append(card.ask.reply_id)
            no_longer_awaited(thread, card, "stopped" if turn.stopped_by else "elsewhere")


def no_longer_awaited(thread: Thread, card: Card, how: Literal["elsewhere", "stopped", "ended"]) -> None:
    """A card with a decision on its way is closed by its delivery, which knows best what became of it."""
    card.ask.open = False
    if not card.closure and not card.decision:
        card.closure = Closure(how=how, at=clock.now())
        thread.record("closed", card, detail=how)
        thread.changed()


async def still_open(thread: Thread, tap: Tapped) -> Card:
    """The tapped card. If it is decided or gone, the tapper is told by whom."""
    card_id = tap.ref.partition(":")[0]
    if card := thread.task.card(card_id):
        check_undecided(card)
        return card
    entries = [entry for entry in await thread.services.audit.of_card(card_id) if card_id and entry.task == tap.task]
    made = [entry for entry in entries if entry.event in ("delivered", "unconfirmed")]
    note = notes.too_late(made[-1].choice, [made[-1].person]) if made else notes.too_late(None, [])
    raise Refusal(note, "too late", about=entries[0] if entries else None)


def check_undecided(card: Card) -> None:
    if card.decision:
        raise Refusal(notes.too_late(card.decision.verdict, card.decision.by), "too late")
    if card.closure:
        raise Refusal(notes.too_late(None, []), "too late")


def decided(thread: Thread, card: Card, tap: Tapped, verdict: Verdict, by: list[str], detail: str = "") -> Decision:
    """The first valid decision wins. Delivery starts from the stored record."""
    check_undecided(card)
    if thread.task.stopped_by and verdict not in ("reject", "dismiss"):
        raise Refusal(notes.STOPPING, "the task was being stopped")
    card.decision = Decision(verdict=verdict, by=by, at=tap.at, place=place_of(tap))
    thread.task.active_at = clock.now()
    thread.record("decided", card, tap.user, verdict, card.decision.place, detail)
    thread.changed()
    return card.decision


def place_of(tap: Tapped) -> str:
    if tap.channel is None:
        return "home"
    return "dm" if ids.is_direct_message(tap.channel) and not tap.thread_ts else "thread"


def _learn(thread: Thread, card: Card, ask: Ask) -> None:
    shown = card.ask.approval, card.ask.questions
    card.ask.learn(ask)
    if card.decision:  # The record must keep what was decided on.
        card.ask.approval, card.ask.questions = shown
    elif (card.ask.approval, card.ask.questions) != shown:
        card.answers, card.endorsed_by = {}, []
        thread.changed()


def _raise(thread: Thread, turn: Turn, ask: Ask) -> None:
    text = thread.transcript.text
    turn.places = reply.with_room(turn.places, text)
    offset = max(len(text), thread.transcript.already_shown or 0, turn.places[-1].start)
    turn.places = reply.cut_at(turn.places, text, offset)
    card = Card(
        turn=turn.id, offset=offset, ask=ask.model_copy(deep=True), opened_at=clock.now(), asked_of=thread.task.askers
    )
    thread.task.cards.append(card)
    thread.record("shown", card)
    thread.attention.set()  # Once history has listed it, its absence there means that it has closed.
    thread.changed()
