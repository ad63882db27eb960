"""What goes into the audit trail: who did what, to a card as people saw it."""

from dataclasses import replace

from bot.core.change import AuditFact
from bot.core.task import Task
from bot.core.turn import Turn
from bot.store.audit import Entry
from bot.views import approval, question
from bot.views.format import iso_time


def entry(team: str, task: Task, fact: AuditFact, now: float) -> Entry:
    card, action, shown = fact.card, "", ""
    if card and card.ask.approval:
        action, shown = approval.action(card), approval.as_text(card)
    elif card:
        action, shown = "question", question.as_text(card)
    recorded = Entry(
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
    return _of_a_turn(recorded, task, fact.turn) if fact.turn else recorded


def _of_a_turn(recorded: Entry, task: Task, turn: Turn) -> Entry:
    """Who asked and how it ended, and none of its text."""
    askers = task.asked_for(turn)
    remarks = [
        turn.declined and f"a step was {turn.declined}",
        turn.stopped_by and f"stopped by {turn.stopped_by}",
        turn.origin == "outside" and "started outside Slack",
    ]
    detail = "; ".join([recorded.detail[:60], *(remark for remark in remarks if remark)])
    return replace(recorded, person=next(iter(askers), ""), askers=list(askers), detail=detail, turn=turn.id)


def gap(team: str, since: float | None, now: float) -> Entry:
    start = iso_time(since) if since else "it was made"
    detail = f"started from a backup: entries since {start} are missing"
    return Entry(now, team, "", "", "restored", "", "", "", "", [], "", detail)
