"""What goes into the audit trail: who did what, to a card as people saw it."""

from datetime import UTC, datetime

from bot.core.change import AuditFact
from bot.core.task import Task
from bot.store.audit import Entry
from bot.views import approval, question


def entry(team: str, task: Task, fact: AuditFact, now: float) -> Entry:
    card, action, shown = fact.card, "", ""
    if card and card.ask.approval:
        action, shown = approval.action(card), approval.as_text(card)
    elif card:
        action, shown = "question", question.as_text(card)
    return Entry(
        at=now,
        team=team,
        task=task.key,
        card=card.id if card else "",
        event=fact.event,
        person=fact.person,
        choice=fact.choice,
        place=fact.surface,
        action=action,
        askers=[] if card and card.origin == "outside" else [*task.askers, *filter(None, [task.session.app])],
        shown=shown,
        detail=fact.detail,
    )


def gap(team: str, since: float | None, now: float) -> Entry:
    start = f"{datetime.fromtimestamp(since, UTC):%Y-%m-%dT%H:%M:%SZ}" if since else "it was made"
    detail = f"started from a backup: entries since {start} are missing"
    return Entry(now, team, "", "", "restored", "", "", "", "", [], "", detail)
