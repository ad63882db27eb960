"""What a task is doing now: its status line, its waiting messages and the reaction on its root."""

import re
from dataclasses import dataclass
from typing import Literal

from bot.policy import Policy
from bot.slack import blocks, markup
from bot.slack.events import button_value
from bot.slack.outbox.wanted import Content
from bot.state import Card, Hold, Obstacle, Request, Task
from bot.views import endings
from bot.views.spelling import count, people, quoted

Trouble = Obstacle | Literal["unanswered"]
Phase = Literal["working", "queued", "needs a person", "done", "stopped", "failed"]

SIGNS: dict[Phase, str] = {
    "working": "hourglass_flowing_sand",
    "queued": "hourglass_flowing_sand",
    "needs a person": "raised_hand",
    "done": "white_check_mark",
    "stopped": "black_square_for_stop",
    "failed": "x",
}
EXACT_PLACES = 10
_OBSTACLES = {
    "stale": "This has waited for more than 30 minutes, so I haven't started it. Do you still want it done?",
    "interrupted": "This was waiting for a turn that was cut off, so I haven't started it. Do you still want it done?",
    "rejected": "Mobilerun refused this request, so it has not started. Reword it, or have whoever runs the bot "
    "run `mobilerun-slack doctor`.",
    "unconfirmed": (
        "I can't tell whether this reached the assistant. Check that it wasn't done before you send it again."
    ),
    **{problem: f"{advice} This request has not started." for problem, advice in endings.ACCOUNT.items()},
}


@dataclass(frozen=True)
class Moment:
    """What is known only in memory, because Mobilerun can tell it again."""

    text: str = ""
    tool: str | None = None
    trouble: Trouble | None = None
    place_in_queue: int | None = None


def phase(task: Task) -> Phase | None:
    if task.undecided_cards or (task.holds and not task.busy):
        return "needs a person"
    if task.busy:
        return "queued" if task.queued else "working"
    if task.last_outcome is None:
        return None
    return "failed" if endings.failed(task.last_outcome) else "done" if task.last_outcome == "completed" else "stopped"


def line(task: Task, moment: Moment, policy: Policy) -> str:
    if moment.trouble and moment.trouble in endings.ACCOUNT:
        return f"⛔ {endings.ACCOUNT[moment.trouble]} I'll pick this turn up again once that is fixed."
    if moment.trouble:
        return "⚠️ Mobilerun isn't answering. I'll keep trying" + (
            " to stop this." if task.stopped_by else ", and nothing is lost."
        )
    if task.stopped_by:
        return "⏹️ Stopping…"
    if task.undecided_cards:
        return "✋ Waiting for " + "; and for ".join(
            list(dict.fromkeys(_awaited(task, card, policy) for card in task.undecided_cards))[:3]
        )
    if moment.place_in_queue:
        place = (
            f"Number {moment.place_in_queue}"
            if moment.place_in_queue <= EXACT_PLACES
            else f"More than {EXACT_PLACES} ahead"
        )
        return f"🕒 Queued: Mobilerun is running all the tasks that it can at once. {place} in line."
    if moment.tool:
        words = re.sub(r"[\W_]+", " ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", moment.tool)).strip().lower()
        return f"⏳ Working: {quoted(words, 60)}…"
    return (
        "⏳ Working on a turn that was started outside Slack…"
        if task.turn and not task.turn.requests
        else "⏳ Working…"
    )


def message(task: Task, moment: Moment, policy: Policy) -> Content:
    text = line(task, moment, policy)
    shown = blocks.section(text)
    if not task.stopped_by:
        label = "Cancel" if moment.place_in_queue else "Stop"
        shown["accessory"] = blocks.button(label, "stop", button_value(task.key, str(task.round)))
    return Content(text, [shown])


def waiting(task: Task, request: Request) -> Content:
    cards = task.undecided_cards
    what = (
        "the current turn ends"
        if not cards
        else f"the {'approval' if cards[0].ask.approval else 'question'} is settled and the turn ends"
    )
    text = f"🕒 “{_gist(request, 60)}” goes to the assistant when {what}."
    shown = [blocks.context(text)]
    if (card := answerable_by_message(task)) and not (request.post.files or request.post.attached):
        value = button_value(task.key, f"{card.id}:{request.post.ts}")
        shown.append(blocks.actions([blocks.button("Use this as my answer", "use_message", value)]))
    return Content(text, shown)


def answerable_by_message(task: Task) -> Card | None:
    asking = [card for card in task.undecided_cards if card.ask.questions]
    return asking[0] if len(asking) == 1 and len(asking[0].ask.questions) == 1 else None


def held(task: Task, hold: Hold) -> Content:
    authors = list(dict.fromkeys(request.post.user for request in hold.requests))
    text = f"✋ {people(authors, 'and')} {_OBSTACLES[hold.obstacle]}"
    more = f" and {count(len(hold.requests) - 1, 'more message')}" if len(hold.requests) > 1 else ""
    first = hold.requests[0]
    value = button_value(task.key, hold.id)
    buttons = [
        blocks.button("Start now" if hold.obstacle in ("stale", "interrupted") else "Send again", "release", value),
        blocks.button("Cancel", "discard", value),
    ]
    request = blocks.context("Continuing the last turn" if first.nudge else f"“{_gist(first, 200)}”{more}")
    reason = [blocks.context(endings.says(hold.reason))] if hold.reason else []
    return Content(text, [blocks.section(text), *reason, request, blocks.actions(buttons)])


def _gist(request: Request, size: int) -> str:
    post = request.post
    return quoted(" ".join(markup.to_plain(post.text or post.attached, {}).split()) or post.files[0].name, size)


def _awaited(task: Task, card: Card, policy: Policy) -> str:
    if not card.ask.approval:
        return f"{people(task.askers)} to answer"
    terms = policy.terms(card.ask.approval.action, task.channel)
    barred = [*card.endorsed_by, *task.barred_from_approving(terms)]
    return (
        f"{people([approver for approver in terms.approvers if approver not in barred] or terms.approvers)} to decide"
    )
