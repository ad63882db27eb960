"""One person's view across tasks: the Home tab, and the list of their tasks."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.core.card import Card, Terms
from bot.core.task import Phase, Task
from bot.slack import blocks, buttons
from bot.slack.api import Identity
from bot.slack.blocks import Block
from bot.store.audit import Entry
from bot.views import approval, endings, long_list, question, status
from bot.views.format import moment, people, quoted

INTRODUCTION = (
    "I get jobs done on real phones.\n"
    "Mention me in a channel, or message me, to start a task.\n"
    "Anything that needs your answer or approval shows up on my Home tab."
)
MOST_CARDS, MOST_TASKS, MOST_LASTING = 10, 15, 15
LISTED_BY_COMMAND = 7
_GROUPS: dict[str, tuple[Phase, ...]] = {
    "Running": ("working", "needs a person"),
    "Queued": ("queued",),
    "Recent": ("done", "rejected", "dismissed", "stopped", "failed"),
}


@dataclass(frozen=True)
class Awaited:
    """A card that waits for this person."""

    task: Task
    card: Card
    terms: Terms | None
    """None for a question."""
    readable: bool = True
    """False if Slack can't say whether they are still in the conversation, so that they get only a link."""


@dataclass(frozen=True)
class Listed:
    """A task of this person's."""

    task: Task
    readable: bool
    """Whether they may still read its replies."""


def home(identity: Identity, awaited: Sequence[Awaited], tasks: Sequence[Listed], lasting: Sequence[Entry]) -> Block:
    shown: list[Block] = [blocks.header("Waiting for you")] if awaited else []
    for item in awaited[:MOST_CARDS]:
        shown += [*card(identity, item), {"type": "divider"}]
    if len(awaited) > MOST_CARDS:
        shown.append(blocks.context(f"{len(awaited) - MOST_CARDS} more will appear as you decide these."))
    shown = [*shown, *task_list(identity, tasks)] or [blocks.section(INTRODUCTION)]
    if lasting:
        lines = [
            f"{quoted(entry.action, 80)}: {people([entry.person])}, {moment(entry.at)}" for entry in reversed(lasting)
        ]
        shown += [blocks.header("Always allowed"), *_listed(lines, MOST_LASTING)]
        shown.append(
            blocks.context("Granted through this bot, for the whole Mobilerun account. Slack can't undo them.")
        )
    return {"type": "home", "blocks": shown}


def task_list(identity: Identity, tasks: Sequence[Listed], most: int = MOST_TASKS) -> list[Block]:
    shown = []
    for heading, phases in _GROUPS.items():
        if lines := [_task_line(identity, listed) for listed in tasks if listed.task.phase in phases]:
            shown += [blocks.header(heading), *_listed(lines, most)]
    return shown


def title_link(identity: Identity, task: Task) -> str:
    return f"<{_link(identity, task)}|{quoted(task.title or 'New task', 100)}>"


def _task_line(identity: Identity, listed: Listed) -> str:
    task = listed.task
    assert task.phase
    line = f":{status.SIGNS[task.phase]}: {title_link(identity, task)} · {task.phase}"
    if not task.last_result or task.phase != task.last_result.phase:
        return line
    last_words = endings.last_words(task.last_result) if listed.readable else ""
    return f"{line} · {moment(task.active_at)}\n{last_words}".rstrip()


def card(identity: Identity, item: Awaited) -> list[Block]:
    link = _link(identity, item.task)
    if item.terms:
        return approval.card_blocks(item.task, item.card, item.terms, link)
    # No inputs here: Home is redrawn whenever any task changes, which would wipe them.
    answer = blocks.button("Answer in the thread", buttons.LINK_ACTION, "link", url=link, style="primary")
    if not item.readable:
        return [blocks.section("💬 *The assistant has a question*"), blocks.actions([answer])]
    dismiss = buttons.element("Dismiss", item.task.key, buttons.Choice("dismiss", item.card.id))
    asked = blocks.text_sections(blocks.clip(question.as_text(item.card), 500))
    return [blocks.section("💬 *The assistant asks*"), *asked, blocks.actions([answer, dismiss])]


def _listed(lines: list[str], most: int) -> list[Block]:
    lines = lines[:most] + ([f"and {len(lines) - most} more"] if len(lines) > most else [])
    # Counted in bytes: `limits.size` would allow for escaping a second time, and Home has few blocks to spare.
    sections = long_list.packed(lines, lambda line: len(line.encode()))
    return [blocks.section("\n".join(section)) for section in sections]


def _link(identity: Identity, task: Task) -> str:
    return identity.link(task.channel, task.root)
