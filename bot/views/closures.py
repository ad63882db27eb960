"""What both kinds of card share: the names of choices, how a card ended, and a bare form."""

from bot.slack import blocks
from bot.slack.events import button_value
from bot.slack.outbox.wanted import Content
from bot.state import Card, Task
from bot.views.spelling import moment, people

DONE = {
    "once": "Allowed once",
    "always": "Always allowed",
    "reject": "Rejected",
    "answer": "Answered",
    "dismiss": "Dismissed",
}
CHOSE = {"once": "Allow once", "always": "Always allow", "reject": "Reject", "answer": "Submit", "dismiss": "Dismiss"}
UNDECIDED = {
    "elsewhere": "☑️ *Resolved outside Slack*",
    "stopped": "⏹️ *Closed undecided:* the task was stopped.",
    "ended": "⏹️ *Closed:* the assistant is no longer waiting for this.",
}


def bare_card(task: Task, card: Card) -> Content:
    """For when Slack refuses the real one. It shows nothing of the request, so it cannot be allowed."""
    if card.closure:
        return Content("Closed", [blocks.section(line(card))])
    text = "⚠️ The assistant is waiting on something that Slack won't show. Answer it in Mobilerun, or decline it here."
    choice = "reject" if card.ask.approval else "dismiss"
    button = blocks.button(CHOSE[choice], choice, button_value(task.key, card.id))
    return Content(text, [blocks.section(text), blocks.actions([button])])


def line(card: Card) -> str:
    assert card.closure
    if not (decision := card.decision):
        return UNDECIDED[card.closure.how]
    who = people(decision.by, "and")
    if card.closure.how == "unconfirmed":
        return (
            f"⚠️ *Outcome unconfirmed.* {who} chose {CHOSE[decision.verdict]}, but the card closed before "
            "Mobilerun confirmed it. Check what the task did next."
        )
    sign = "🚫" if decision.verdict in ("reject", "dismiss") else "✅"
    return f"{sign} *{DONE[decision.verdict]}* by {who}, {moment(decision.at)}"
