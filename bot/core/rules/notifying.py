"""Cards find the people who can decide them, and the bot says things."""

from dataclasses import dataclass, replace

from bot.core.card import Card
from bot.core.change import Change
from bot.core.ids import CardId, UserId, is_direct_message
from bot.core.notices import Remark
from bot.core.task import Task


@dataclass(frozen=True)
class Say:
    markup: str

    def apply(self, change: Change) -> None:
        change.notify(Remark(self.markup))


@dataclass(frozen=True)
class ApproversFound:
    """Each of `people` has just been confirmed to have the right."""

    card: CardId
    people: tuple[UserId, ...]
    complete: bool
    too_few: bool = False

    def apply(self, change: Change) -> None:
        card = change.task.card(self.card)
        if not card or card.closed or card.audience.complete:
            return
        card = card.copied_to(_lacking_a_copy(change.task, card, self.people))
        audience = replace(card.audience, complete=self.complete, too_few=self.complete and self.too_few)
        change.put_card(replace(card, audience=audience))


@dataclass(frozen=True)
class ApproversChanged:
    card: CardId
    too_few: bool

    def apply(self, change: Change) -> None:
        if card := change.task.card(self.card):
            change.put_card(replace(card, audience=replace(card.audience, too_few=self.too_few)))


@dataclass(frozen=True)
class Reminded:
    card: CardId

    def apply(self, change: Change) -> None:
        if card := change.task.card(self.card):
            audience = replace(card.audience, reminders=card.audience.reminders + 1, reminded_at=change.now)
            change.put_card(replace(card, audience=audience))


def _lacking_a_copy(task: Task, card: Card, people: tuple[UserId, ...]) -> tuple[UserId, ...]:
    """In a direct message, the card in the thread already is its starter's copy."""
    in_their_thread = is_direct_message(task.channel) and card.origin != "outside"
    has_one = [*card.audience.copies, task.participants.starter if in_their_thread else None]
    return tuple(person for person in people if person not in has_one)
