"""What a task is doing now: its status line, its waiting messages and the reaction on its root."""

import re
from dataclasses import dataclass
from typing import Literal

from bot.core.card import Card
from bot.core.ids import TaskKey, thread_of
from bot.core.requests import HeldRequests, Obstacle, Request, authors
from bot.core.task import Phase, Task
from bot.policy import Policy
from bot.slack import blocks, buttons, markup
from bot.slack.api import Identity
from bot.slack.outbox.wanted import Content
from bot.views import endings
from bot.views.format import count, people, quoted

Trouble = Obstacle | Literal["unanswered"]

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
_OBSTACLES = {
    "stale": "This has waited for more than 30 minutes, so I haven't started it. Do you still want it done?",
    "card-waiting": (
        "A card was waiting when you wrote this, and only its buttons decide it. So I've decided and started nothing."
    ),
    "interrupted": "This was waiting for a turn that was cut off, so I haven't started it. Do you still want it done?",
    "rejected": "Mobilerun refused this request, so it has not started. Reword it, or have whoever runs the bot "
    "run `mobilerun-slack doctor`.",
    "unconfirmed": (
        "I can't tell whether this reached the assistant. Check that it wasn't done before you send it again."
    ),
    **{problem: f"{advice} This request has not started." for problem, advice in endings.ACCOUNT.items()},
}
_RELEASE = {"stale": "Start now", "interrupted": "Start now", "card-waiting": "Start as a new task"}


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
    if live.trouble:
        return "⚠️ Mobilerun isn't answering. I'll keep trying" + (
            " to stop this." if task.stopped_by else ", and nothing is lost."
        )
    if task.stopped_by:
        return "⏹️ Stopping…"
    if task.undecided_cards:
        return "✋ Waiting for " + "; and for ".join(
            list(dict.fromkeys(_awaited(task, card, policy) for card in task.undecided_cards))[:3]
        )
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
    return (
        "⏳ Working on a turn that was started outside Slack…"
        if task.turn and task.turn.origin == "outside"
        else "⏳ Working…"
    )


def message(task: Task, live: LiveState, policy: Policy) -> Content:
    text = line(task, live, policy)
    shown = blocks.section(text)
    if not task.stopped_by:
        label = "Cancel" if live.queue_position else "Stop"
        shown["accessory"] = buttons.element(label, task.key, buttons.Stop("stop", task.round))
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
    offers = [buttons.element("Stop and send this", task.key, buttons.Stop("stop_and_send", task.round))]
    if (card := task.undecided_question) and request.may_answer and not (request.post.files or request.post.attached):
        use = buttons.UseMessage("use_message", card.id, request.post.ts)
        offers.insert(0, buttons.element("Use this as my answer", task.key, use, style="primary"))
    return Content(text, shown if task.stopped_by else [*shown, blocks.actions(offers)])


def held(task: Task, hold: HeldRequests, identity: Identity) -> Content:
    text = f"✋ {people(authors(hold.requests), 'and') if authors(hold.requests) else ''} {_OBSTACLES[hold.obstacle]}"
    more = f" and {count(len(hold.requests) - 1, 'more message')}" if len(hold.requests) > 1 else ""
    first = hold.requests[0]
    release = _RELEASE.get(hold.obstacle, "Send again")
    choices = [
        buttons.element(release, task.key, buttons.Held("release", hold.id)),
        buttons.element("Cancel", task.key, buttons.Held("discard", hold.id)),
    ]
    request = blocks.context("Continuing the last turn" if first.nudge else f"“{_gist(first, 200)}”{more}")
    if hold.obstacle == "card-waiting":
        link = identity.link(*thread_of(TaskKey(hold.detail)))
        reason = [blocks.context(f"<{link}|Open that card's thread>, or find the card on my Home tab.")]
    else:
        reason = [blocks.context(endings.says(hold.detail))] if hold.detail else []
    return Content(text, [blocks.section(text), *reason, request, blocks.actions(choices)])


def _gist(request: Request, size: int) -> str:
    post = request.post
    return quoted(" ".join(markup.to_plain(post.text or post.attached, {}).split()) or post.files[0].name, size)


def _awaited(task: Task, card: Card, policy: Policy) -> str:
    if not (terms := policy.terms_of(task, card)):
        return f"{people(task.askers or policy.approvers)} to answer"
    barred = [*card.endorsed_by, *task.barred_from_approving(terms)]
    return (
        f"{people([approver for approver in terms.approvers if approver not in barred] or terms.approvers)} to decide"
    )
