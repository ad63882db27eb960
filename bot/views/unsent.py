"""Requests that have not gone to the assistant: those that wait for a turn to end, and those that are held."""

from bot.core.ids import TaskKey, thread_of
from bot.core.requests import HeldRequests, Request, authors
from bot.core.task import Task
from bot.slack import blocks, buttons, markup
from bot.slack.api import Identity
from bot.slack.outbox.wanted import Content
from bot.views import endings
from bot.views.format import count, people, quoted

_OBSTACLES = {
    "stale": "This has waited for more than 30 minutes, so I haven't started it. Do you still want it done?",
    "late": (
        "I missed this when it was written, and it may have been sent again since, so I haven't started it. "
        "Do you still want it done?"
    ),
    "unread": "Slack won't give me this thread, so I haven't started this. Shall I go without what was said here?",
    "card-waiting": (
        "A card was waiting when you wrote this, and only its buttons decide it. So I've decided and started nothing."
    ),
    "interrupted": "This was waiting for a turn that was cut off, so I haven't started it. Do you still want it done?",
    "rejected": "Mobilerun refused this request, so it has not started. Reword it, or have whoever runs the bot "
    "run `mobilerun-slack doctor`.",
    "too-large": (
        "This session's history is more than I can read, so this has not started. "
        "Mention me with `new` for a fresh session, then ask again."
    ),
    "over-budget": (
        "This month's budget for the bot is used up, so this request has not started. "
        "Send it again once whoever runs the bot has raised `MONTHLY_BUDGET`, or ask anew next month."
    ),
    "unconfirmed": (
        "I can't tell whether this reached the assistant. Check that it wasn't done before you send it again."
    ),
    **{problem: f"{advice} This request has not started." for problem, advice in endings.ACCOUNT.items()},
}
_RELEASE = {
    "stale": "Start now",
    "late": "Start now",
    "interrupted": "Start now",
    "unread": "Go without it",
    "card-waiting": "Start as a new task",
}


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
    why = _OBSTACLES[hold.obstacle]
    text = f"✋ {people(authors(hold.requests), 'and') if authors(hold.requests) else ''} {why}"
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
