"""The reason for a rejection: its form, its place on the card, and the message that takes it to the requester."""

from bot.core.card import Card, Closed
from bot.core.ids import UserId
from bot.core.rules.reasons import REASON_CHARS
from bot.core.task import Task
from bot.slack import blocks, buttons
from bot.slack.blocks import Block
from bot.slack.outbox.wanted import Content
from bot.views import approval
from bot.views.format import people, quoted

FIELD = "reason"
"""Also the id of each block that shows a reason, which is how it is kept out of the assistant's context."""
EMPTY = "Write the reason, or close this."


def form(origin: str) -> Block:
    field = {"type": "plain_text_input", "action_id": FIELD, "multiline": True, "max_length": REASON_CHARS}
    hint = blocks.plain("It goes on the card, to whoever asked, and into the audit trail.")
    return {
        "type": "modal",
        "callback_id": "give_reason",
        "private_metadata": origin,
        "title": blocks.plain("Why was it rejected?"),
        "submit": blocks.plain("Add"),
        "close": blocks.plain("Cancel"),
        "blocks": [
            {"type": "input", "block_id": FIELD, "label": blocks.plain("Reason"), "hint": hint, "element": field}
        ],
    }


def on_card(task: Task, card: Card, reader: UserId | None) -> list[Block]:
    """`reader` is whose copy it is; None for the card in the thread."""
    state = card.state
    if not isinstance(state, Closed) or reader not in (None, *state.decision.by):
        return []
    if state.offer == "add_reason":
        return [blocks.actions([buttons.element("Add a reason", task.key, buttons.Rejection("add_reason", card.id))])]
    return [_reason(state)] if state.reason else []


def to_requesters(task: Task, card: Card) -> Content | None:
    state = card.state
    if not (isinstance(state, Closed) and state.reason and card.requesters):
        return None
    title = quoted(approval.masked(card).title)
    line = f"{people(card.requesters, 'and')} 🚫 {people(state.decision.by)} gave a reason for rejecting “{title}”."
    send = buttons.element("Send it to the assistant", task.key, buttons.Rejection("send_reason", card.id))
    shown = [blocks.section(line), _reason(state)]
    if state.offer:
        shown.append(blocks.actions([send]))
    elif state.reason_sent_by:
        shown.append(blocks.context(f"{people([state.reason_sent_by])} made this the next request."))
    return Content(line, shown)


def as_request(card: Card, state: Closed) -> str:
    """Slack markup, like any request."""
    return blocks.with_entities(f"“{approval.masked(card).title}” was rejected. The reason: {state.reason}")


def _reason(state: Closed) -> Block:
    return {"type": "section", "block_id": FIELD, "text": blocks.plain(f"Reason: {state.reason}")}
