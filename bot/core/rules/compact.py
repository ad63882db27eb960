"""What is no longer needed leaves the task, so that no text is kept for longer than it must be."""

from dataclasses import dataclass, field, replace

from bot.core.ask import Approval
from bot.core.change import Change
from bot.core.ids import CardId, NoticeId, TurnId
from bot.core.notices import News
from bot.core.turn import FinalReply


@dataclass(frozen=True)
class ShownInSlack:
    """Slack shows each of these in its last form."""

    notices: frozenset[NoticeId] = frozenset()
    cards: frozenset[CardId] = frozenset()
    masked: dict[CardId, Approval] = field(default_factory=dict)
    """What each of those that stay showed, to keep in place of its parameters."""
    replies: frozenset[TurnId] = frozenset()
    endings: frozenset[TurnId] = frozenset()

    def apply(self, change: Change) -> None:
        task = change.task
        cards = tuple(
            card.reduced_to(self.masked[card.id]) if card.id in self.masked else card
            for card in task.cards
            if not (card.closed and card.id in self.cards) or card.has_an_offer
        )
        still_needed = {task.continuable, *(card.turn for card in cards)}
        ended = tuple(
            replace(turn, reply=FinalReply("", 0, turn.reply.incomplete, turn.reply.sources))
            if turn.id in self.replies
            else turn
            for turn in task.ended
            if turn.id in still_needed or turn.id not in self.replies & self.endings
        )
        notices = tuple(notice for notice in task.notices if notice.id not in self.notices)
        change.task = replace(task, cards=cards, ended=ended, notices=notices)


@dataclass(frozen=True)
class DropOldText:
    """After a week without activity, or on `archive`."""

    def apply(self, change: Change) -> None:
        task = change.task
        if task.busy or task.tidy_at is None or task.tidy_at > change.now:
            return
        change.task = replace(
            task,
            requests=replace(task.requests, held=()),
            missed=(),
            resumable=None,
            cards=tuple(card.retired() for card in task.cards),
            ended=tuple(replace(turn, result=replace(turn.result, last_words="")) for turn in task.ended),
            last_result=task.last_result and replace(task.last_result, last_words=""),
        )
        if task.requests.held and not task.session.archived:
            change.notify(News("hold_expired"))
