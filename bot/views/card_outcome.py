"""What both kinds of card share: the names of choices, who asked, how a card ended, and a bare form."""

from bot.core.card import Card, Closed, ClosedUndecided, Gone
from bot.core.task import Task
from bot.slack import blocks, buttons
from bot.slack.outbox.wanted import Content
from bot.views.format import moment, people, quoted

CHOSE = {"once": "Allow once", "always": "Always allow", "reject": "Reject", "answer": "Submit", "dismiss": "Dismiss"}
_DONE = {
    "once": "✅ *Allowed once*",
    "always": "✅ *Always allowed*",
    "reject": "🚫 *Rejected*",
    "answer": "✅ *Answered*",
    "dismiss": "🚫 *Dismissed*",
}
_UNDECIDED: dict[Gone, str] = {
    "elsewhere": "☑️ *Resolved outside Slack*",
    "stopped": "⏹️ *Closed undecided:* the task was stopped.",
    "ended": "⏹️ *Closed:* the assistant is no longer waiting for this.",
    "changed": "🔄 *Replaced:* the assistant changed this request, so it has a new card. Taps on this one don't count.",
}


def asked_by(card: Card) -> str:
    if card.origin == "outside":
        return "Started outside Slack"
    names = people(card.requesters, "and") if card.requesters else ""
    names = " and ".join(filter(None, [names, card.app and f"the app “{quoted(card.app, 80)}”"]))
    return f"Asked by {names}" if card.origin == "slack" else f"Asked by {names}, or started outside Slack"


def line(card: Card) -> str:
    if isinstance(card.state, ClosedUndecided):
        return _UNDECIDED[card.state.why]
    assert isinstance(card.state, Closed)
    decision = card.state.decision
    if card.state.confirmed:
        return f"{_DONE[decision.verdict]} by {people(decision.by, 'and')}, {moment(decision.at)}"
    return (
        f"⚠️ *Outcome unconfirmed.* {people(decision.by, 'and')} chose {CHOSE[decision.verdict]}, but nothing shows "
        "that this is what closed the card. Check what the task did next."
    )


def stalled(card: Card) -> str | None:
    if not (card.as_offered and (decision := card.as_offered.stalled)):
        return None
    return (
        f"⚠️ {people(decision.by, 'and')} chose {CHOSE[decision.verdict]}, but nothing shows that Mobilerun has "
        "acted on it. Send the same choice again, or stop the task."
    )


def bare_card(task: Task, card: Card) -> Content:
    """For when the real one can't be shown. It shows nothing of the request, so it cannot be allowed."""
    if card.closed:
        return Content("Closed", [blocks.section(line(card))])
    text = "⚠️ The assistant is waiting on something that Slack won't show. Answer it in Mobilerun, or decline it here."
    decline = buttons.Choice("reject" if card.ask.approval else "dismiss", card.id)
    button = buttons.element(CHOSE[decline.action], task.key, decline)
    return Content(text, [blocks.section(text), blocks.actions([button])])


def lost_in_a_restore() -> Content:
    text = "⚠️ This card no longer works, because the bot was restored from a backup that does not know how it stands."
    return Content(text, [blocks.section(text)])
