"""Approval cards: in the thread, by direct message and on the Home tab."""

from weakref import WeakKeyDictionary

from cachetools import cached

from bot.core.ask import Approval
from bot.core.card import Card, Terms
from bot.core.ids import UserId
from bot.core.task import Task
from bot.slack import blocks, buttons, limits
from bot.slack.blocks import Block
from bot.slack.outbox.wanted import Content
from bot.views import card_outcome, phones, request_details
from bot.views.format import people, quoted

_DETAILS_SIZE = limits.SECTION_SIZE
_MOST_SECTIONS = 80


def action(card: Card) -> str:
    return request_details.shortened(_approval(card).action, 200)


@cached(WeakKeyDictionary(), key=lambda card: card.ask)
def masked(card: Card) -> Approval:
    """Only what the card shows. Cached until its ask is freed, because each change of a task redraws its cards."""
    approval = _approval(card)
    if approval.summary is not None:
        return approval
    summary = request_details.summary(approval, _DETAILS_SIZE)
    return Approval(action(card), request_details.title(approval), summary=summary)


def as_text(card: Card) -> str:
    approval = masked(card)
    return f"{approval.title}\n{approval.summary}".strip()


def message(
    task: Task, card: Card, terms: Terms, thread_link: str | None = None, reader: UserId | None = None
) -> Content:
    """With a link, the copy for someone who may not be in the thread. It holds nothing else of the thread."""
    title = quoted(masked(card).title)
    state = "Approval closed" if card.closed else "Approval needed"
    about = f" ({quoted(action(card))}. {card_outcome.asked_by(card)})" if thread_link else ""
    return Content(f"{state}: {title}{about}", card_blocks(task, card, terms, thread_link, reader))


def card_blocks(
    task: Task, card: Card, terms: Terms, thread_link: str | None, reader: UserId | None = None
) -> list[Block]:
    approval = masked(card)
    about = card_outcome.asked_by(card) + (f" · <{thread_link}|Open the thread>" if thread_link else "")
    # The action is plain text of its own, so that no markup in it can restyle our words.
    named = blocks.plain(f"Action: {action(card) or 'not named'}")
    shown = [
        blocks.section(card_outcome.line(card) if card.closed else "🔐 *Approval needed*"),
        *blocks.text_sections(approval.title),
        *blocks.text_sections(approval.summary or ""),
        {"type": "context", "elements": [named, blocks.mrkdwn(" ".join([about, *_conditions(task, card, terms)]))]},
    ]
    return shown if card.closed else [*shown, *_buttons(task, card, terms, reader)]


def full_request(card: Card) -> Block:
    whole = request_details.in_full(_approval(card))
    sections = list(blocks.text_sections(whole[: _MOST_SECTIONS * limits.SECTION_SIZE]))
    if len(sections) >= _MOST_SECTIONS:
        cut = blocks.section("*Cut here.* Slack can show no more. Read the rest in Mobilerun, or reject it.")
        sections[_MOST_SECTIONS:] = [cut]
    return modal(*sections)


def modal(*shown: Block) -> Block:
    return {"type": "modal", "title": blocks.plain("Full request"), "close": blocks.plain("Close"), "blocks": [*shown]}


def _conditions(task: Task, card: Card, terms: Terms) -> list[str]:
    if card.closed:
        return []
    conditions = []
    if not _approval(card).action:
        conditions.append("\nIt names no action, so it can only be rejected.")
    if not terms.askers_may_approve:
        conditions.append("\nWhoever asked can't approve it.")
    if terms.approvals > 1:
        so_far = f" *{people(card.endorsed_by, 'and')} has approved.*" if card.endorsed_by else ""
        conditions.append(f"\nNeeds two different people.{so_far}")
    if card.audience.too_few:
        conditions.append("\n⚠️ Too few people may approve this under the bot's rules. Reject it, or say `stop`.")
    if writers := task.askers_waiting:
        conditions.append(f"\n⚠️ *{people(writers, 'and')} wrote again*, and the assistant hasn't seen that yet.")
    if stalled := card_outcome.stalled(card):
        conditions.append(f"\n{stalled}")
    return conditions


def _buttons(task: Task, card: Card, terms: Terms, reader: UserId | None) -> list[Block]:
    """In two rows, so that a narrow screen hides none: first the ways to look, then the decisions."""
    warning = (
        f"Anyone who uses this bot can then have {blocks.clip(action(card), 120)} done without anyone "
        "being asked. Slack can't undo this."
    )
    confirm = blocks.confirmation("Always allow this action?", warning, "Always allow") | {"style": "danger"}
    every: list[tuple[buttons.Choice, Block]] = [
        (buttons.Choice("once", card.id), {"style": "primary"}),
        (buttons.Choice("always", card.id), {"confirm": confirm}),
        (buttons.Choice("reject", card.id), {"style": "danger"}),
    ]
    # Whoever gave the first of two approvals can still reject, but can't give the second.
    offered = [verdict for verdict in card.choices(terms) if verdict == "reject" or reader not in card.endorsed_by]
    choices = [
        buttons.element(card_outcome.CHOSE[choice.action], task.key, choice, **extras)
        for choice, extras in every
        if choice.action in offered
    ]
    in_full = buttons.element("Full request", task.key, buttons.FullRequest("view", card.id))
    rows = [[in_full, phones.show_screen(task.key, card)], choices]
    return [blocks.actions(row) for row in rows if row]


def _approval(card: Card) -> Approval:
    assert card.ask.approval
    return card.ask.approval
