"""How a card ended, or that it is ending."""

from bot.state import Card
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
