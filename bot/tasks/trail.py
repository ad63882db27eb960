"""What goes into the audit trail: who did what, to a card as people saw it."""

from bot import clock
from bot.state import Card, Task
from bot.store.audit import Entry, Event
from bot.views import approval, question


def entry(
    team: str, task: Task, event: Event, about: Card | Entry | None, person: str, choice: str, place: str, detail: str
) -> Entry:
    """An earlier entry stands in for a card that has left the task's record."""
    if isinstance(about, Entry):
        card, action, shown = about.card, about.action, about.shown
    elif about and about.ask.approval:
        card, action, shown = about.id, approval.action(about), approval.as_text(about)
    else:
        card, action, shown = (about.id, "question", question.as_text(about)) if about else ("", "", "")
    shown, detail = shown.replace("\0", ""), detail.replace("\0", "")  # PostgreSQL cannot store it.
    return Entry(
        clock.now(), team, task.key, card, event, person, choice, place, action, list(task.askers), shown, detail
    )
