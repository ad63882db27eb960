"""What a task is doing now: its status line, and the reaction on its root."""

import re
from dataclasses import dataclass
from typing import Literal

from bot.core.card import Card
from bot.core.requests import Obstacle
from bot.core.task import Phase, Task
from bot.policy import Policy
from bot.slack import blocks, buttons
from bot.slack.outbox.wanted import Content
from bot.views import endings, phones
from bot.views.format import people, quoted

Trouble = Obstacle | Literal["unanswered", "slack"]

SIGNS: dict[Phase, str] = {
    "working": "hourglass_flowing_sand",
    "queued": "hourglass_flowing_sand",
    "needs a person": "raised_hand",
    "done": "white_check_mark",
    "rejected": "no_entry_sign",
    "dismissed": "leftwards_arrow_with_hook",
    "stopped": "black_square_for_stop",
    "failed": "x",
}
EXACT_POSITIONS = 10


@dataclass(frozen=True)
class LiveState:
    """What is known only in memory, because Mobilerun can tell it again."""

    text: str = ""
    tool: str | None = None
    trouble: Trouble | None = None
    queue_position: int | None = None


def line(task: Task, live: LiveState, policy: Policy) -> str:
    if live.trouble and live.trouble in endings.ACCOUNT:
        return f"⛔ {endings.ACCOUNT[live.trouble]} I'll pick this turn up again once that is fixed."
    if live.trouble == "slack" and not task.stopped_by:
        return "⏳ Slack is slow to give me this thread. I'll start once I have read it."
    if live.trouble:
        ending = " to stop this." if task.stopped_by else ", and nothing is lost."
        return f"⚠️ Mobilerun isn't answering. I'll keep trying{ending}"
    if task.stopped_by:
        return "⏹️ Stopping…"
    if task.has_an_outside_turn:
        return _outside_turn(task, policy)
    if task.undecided_cards:
        return f"✋ Waiting for {_all_awaited(task, policy)}"
    if live.queue_position:
        position = (
            f"Number {live.queue_position}"
            if live.queue_position <= EXACT_POSITIONS
            else f"More than {EXACT_POSITIONS} ahead"
        )
        return f"🕒 Queued: Mobilerun is running all the tasks that it can at once. {position} in line."
    if live.tool:
        words = re.sub(r"[\W_]+", " ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", live.tool)).strip().lower()
        return f"⏳ Working: {quoted(words, 60)}…"
    return "⏳ Working…"


def message(task: Task, live: LiveState, policy: Policy) -> Content:
    text = line(task, live, policy)
    if task.stopped_by:
        return Content(text, [blocks.section(text)])
    stop = buttons.element("Cancel" if live.queue_position else "Stop", task.key, buttons.Stop("stop", task.round))
    offers = [stop] if live.queue_position else [stop, phones.show_screen(task.key)]
    return Content(text, [blocks.section(text), blocks.actions(offers)])


def _outside_turn(task: Task, policy: Policy) -> str:
    turn = "turn that was started outside Slack"
    if task.undecided_cards:
        return f"✋ A {turn} is waiting for {_all_awaited(task, policy)}. Its card is on their Home tab."
    if not all(card.for_slack for card in task.open_cards):
        return f"✋ A {turn} has a question. Answer it in Mobilerun."
    return f"⏳ Working on a {turn}…"


def _all_awaited(task: Task, policy: Policy) -> str:
    return "; and for ".join(list(dict.fromkeys(_awaited(task, card, policy) for card in task.undecided_cards))[:3])


def _awaited(task: Task, card: Card, policy: Policy) -> str:
    if not (terms := policy.terms_of(task, card)):
        return f"{people(task.askers or policy.approvers)} to answer"
    barred = [*card.endorsed_by, *task.barred_from_approving(terms)]
    able = [approver for approver in terms.approvers if approver not in barred] or terms.approvers
    two_are_needed = terms.approvals - len(card.endorsed_by) > 1
    return f"two of {people(able, 'and')} to approve" if two_are_needed else f"{people(able)} to decide"
