"""Approval cards: in the thread, by direct message and on the Home tab."""

from bot.assistant.cards import Approval
from bot.policy import Terms
from bot.slack import blocks, limits
from bot.slack.blocks import Block
from bot.slack.events import button_value
from bot.slack.outbox.wanted import Content
from bot.state import Card, Task
from bot.views import closures, request_details
from bot.views.spelling import people, quoted

_DETAILS_SIZE = limits.SECTION_SIZE


def offered(card: Card, terms: Terms) -> list[str]:
    """The choices that this card shows, and the only ones that it accepts."""
    approval = _approval(card)
    if not approval.action:
        return ["reject"]
    always = terms.always and approval.accepts_always and not card.always_refused
    return ["once", "always", "reject"] if always else ["once", "reject"]


def action(card: Card) -> str:
    return request_details.shortened(_approval(card).action, 200)


def as_text(card: Card) -> str:
    approval = _approval(card)
    return f"{request_details.title(approval)}\n{request_details.summary(approval, _DETAILS_SIZE)}".strip()


def message(task: Task, card: Card, terms: Terms, thread_link: str | None = None) -> Content:
    """With a link, the copy for someone who may not be in the thread. It holds nothing else of the thread."""
    title = quoted(request_details.title(_approval(card)))
    state = "Approval closed" if card.closure else "Approval needed"
    asked = f" ({quoted(action(card))}, asked by {people(task.askers, 'and')})" if thread_link else ""
    return Content(f"{state}: {title}{asked}", card_blocks(task, card, terms, thread_link))


def card_blocks(task: Task, card: Card, terms: Terms, thread_link: str | None) -> list[Block]:
    approval = _approval(card)
    about = f"Asked by {people(task.askers, 'and')}" + (f" · <{thread_link}|Open the thread>" if thread_link else "")
    # The action is plain text of its own, so that no markup in it can restyle our words.
    named = blocks.plain(f"Action: {action(card) or 'not named'}")
    shown = [
        blocks.section(closures.line(card) if card.closure else "🔐 *Approval needed*"),
        *blocks.text_sections(request_details.title(approval)),
        *blocks.text_sections(request_details.summary(approval, _DETAILS_SIZE)),
        {"type": "context", "elements": [named, blocks.mrkdwn(" ".join([about, *_conditions(card, terms)]))]},
    ]
    return shown if card.closure else [*shown, _buttons(task, card, terms)]


def full_request(card: Card) -> Block:
    sections = list(blocks.text_sections(request_details.in_full(_approval(card))[: 80 * limits.SECTION_SIZE]))
    if len(sections) >= 80:
        sections[80:] = [
            blocks.section("*Cut here.* Slack can show no more. Read the rest in Mobilerun, or reject it.")
        ]
    return {"type": "modal", "title": blocks.plain("Full request"), "close": blocks.plain("Close"), "blocks": sections}


def _conditions(card: Card, terms: Terms) -> list[str]:
    if card.closure:
        return []
    conditions = []
    if not _approval(card).action:
        conditions.append("\nIt names no action, so it can only be rejected.")
    if not terms.askers_may_approve:
        conditions.append("\nWhoever asked can't approve it.")
    if terms.approvals > 1:
        so_far = f" *{people(card.endorsed_by, 'and')} has approved.*" if card.endorsed_by else ""
        conditions.append(f"\nNeeds two different people.{so_far}")
    return conditions


def _buttons(task: Task, card: Card, terms: Terms) -> Block:
    confirm = {
        "title": blocks.plain("Always allow this action?"),
        "text": blocks.plain(
            f"Anyone who uses this bot can then have {blocks.clip(action(card), 120)} done without anyone "
            "being asked. Slack can't undo this."
        ),
        "confirm": blocks.plain("Always allow"),
        "deny": blocks.plain("Cancel"),
        "style": "danger",
    }
    extras: dict[str, Block] = {
        "once": {"style": "primary"},
        "always": {"confirm": confirm},
        "reject": {"style": "danger"},
    }
    value = button_value(task.key, card.id)
    choices = [
        blocks.button(closures.CHOSE[choice], choice, value, **extras[choice]) for choice in offered(card, terms)
    ]
    return blocks.actions([*choices, blocks.button("Full request", "view", value)])


def _approval(card: Card) -> Approval:
    assert card.ask.approval
    return card.ask.approval
