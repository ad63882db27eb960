"""Drops from a task's record whatever Slack now shows in its last form, text included."""

from bot.slack.outbox.outbox import Outbox
from bot.slack.outbox.wanted import Wanted
from bot.state import Card, Task, Turn
from bot.views import reply
from bot.views.thread import card_key, ending_key


def drop_what_is_shown(task: Task, live_text: str, wanted: list[Wanted], outbox: Outbox) -> bool:
    """Whether anything was dropped."""
    before = _extent(task)

    def card_is_shown(card: Card) -> bool:
        return bool(card.closure) and all(
            outbox.settled(message.key) for message in wanted if message.key.startswith(card_key(card))
        )

    def turn_is_shown(turn: Turn) -> bool:
        has_cards = any(card.turn == turn.id for card in task.cards)
        return not (turn.places or has_cards or task.continuable == turn.id) and outbox.settled(ending_key(turn))

    task.notices = [notice for notice in task.notices if not outbox.settled(notice.id)]
    task.cards = [card for card in task.cards if not card_is_shown(card)]
    for turn in task.turns:
        while turn.places and _first_is_sealed(turn, live_text) and outbox.settled(reply.key(turn, turn.places[0])):
            turn.places = turn.places[1:]
        if turn.ending and not turn.places:
            turn.ending.text = ""
    task.turns = [turn for turn in task.turns if not turn_is_shown(turn)]
    return _extent(task) != before


def _first_is_sealed(turn: Turn, live_text: str) -> bool:
    return bool(turn.ending) or (len(turn.places) > 1 and len(live_text) >= turn.places[1].start)


def _extent(task: Task) -> int:
    return len(task.notices) + len(task.cards) + sum(1 + len(turn.places) for turn in task.turns)
