"""A task from a backup. What it was about to do may have been done since, so only what is still open goes on."""

from dataclasses import dataclass, replace

from bot.core.ask import Ask
from bot.core.card import Card, Decided, Open
from bot.core.change import AuditFact, Change
from bot.core.requests import Requests
from bot.core.rules import delivering, sending
from bot.core.send import Idle, Running
from bot.core.turn import ShownText


@dataclass(frozen=True)
class StillRunning:
    """What history shows of the task's turn. Its text and files so far may be in the thread already."""

    text: ShownText
    files: int
    asks: tuple[Ask, ...]


@dataclass(frozen=True)
class Restored:
    backup_at: float
    running: StillRunning | None

    def keeps(self, card: Card) -> bool:
        return bool(self.running and card.awaited and card.is_open_in(self.running.asks) == "yes")

    def apply(self, change: Change) -> None:
        before, running = change.task, self.running
        answers = [card.decision.message for card in before.open_cards if card.decision and card.decision.message]
        change.task = replace(
            before,
            session=before.session.restored(self.backup_at, change.now),
            requests=Requests(),
            send=Idle(),
            missed=(),
            resumable=None,
            cards=(),
            ended=(),
            notices=(),
            continuable=None,
            last_result=None if before.busy else before.last_result,
        )
        if before.turn and running:
            files = dict.fromkeys(range(running.files))
            change.task = replace(
                change.task, send=Running(replace(before.turn, shown_before=running.text, files=files))
            )
        for card in (card for card in before.cards if not card.closed):
            if self.keeps(card):
                _reopen(change, card)
            else:
                change.audit.append(AuditFact("restored", card, detail="how this card closed is not in the backup"))
        if unsent := (*before.maybe_sent, *answers, *before.requests.all):
            change.task = replace(change.task, requests=Requests(), active_at=change.now)
            sending.hold(change, "unconfirmed", tuple(sorted(unsent, key=lambda request: float(request.post.ts))))


def _reopen(change: Change, card: Card) -> None:
    """Whoever decided or endorsed it may have changed their mind since."""
    if card.decision:
        card = delivering.withdraw(change, card.in_state(Decided(card.decision, Open())), "restored")
    elif card.endorsed_by:
        change.audit.append(AuditFact("restored", card, detail="its first approval no longer counts"))
    assert card.as_offered
    change.put_card(card.in_state(Open(stalled=card.as_offered.stalled)))
