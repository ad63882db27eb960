"""Direct messages about several tasks: a reminder, and a choice of which task to stop."""

from collections.abc import Sequence

from bot.core.ids import UserId
from bot.core.task import Task
from bot.slack import blocks, buttons, limits
from bot.slack.api import Identity
from bot.slack.blocks import Block
from bot.slack.outbox.wanted import Content
from bot.views import approval, overview
from bot.views.format import count, moment, quoted
from bot.views.overview import Awaited

MOST_CARDS, MOST_TASKS = 3, 15
_ROOM_TO_GROW = 1500


def how_many_fit(identity: Identity, awaited: Sequence[Awaited]) -> int:
    room, fitting = limits.MESSAGE_SIZE - _ROOM_TO_GROW, 0
    for item in awaited[:MOST_CARDS]:
        room -= sum(map(limits.size, blocks.texts(_card(identity, item))))
        fitting += room >= 0
    return fitting


def reminder(identity: Identity, in_full: Sequence[Awaited], total: int) -> Content:
    line = f"🔔 {count(total, 'request')} {'is' if total == 1 else 'are'} waiting for you"
    shown = [blocks.section(f"*{line}*"), *(block for item in in_full for block in _card(identity, item))]
    if total > len(in_full):
        shown.append(blocks.context(f"My Home tab has {'the rest' if in_full else 'everything that waits for you'}."))
    titles = [quoted(approval.masked(item.card).title) for item in in_full if item.terms]
    return Content(f"{line}: {', '.join(titles)}" if titles else line, shown)


def pointer_to_home() -> Content:
    """For someone whose rights were not looked up. It says nothing of any card, so it never needs an edit."""
    line = "🔔 A request is waiting for an approver"
    return Content(
        line, [blocks.section(f"*{line}*"), blocks.context("My Home tab has everything that you may decide.")]
    )


def which_to_stop(identity: Identity, user: UserId, tasks: Sequence[Task]) -> Content:
    line = "Which task should I stop?"
    rows = [
        blocks.section(_named(identity, user, task))
        | {"accessory": buttons.element("Stop", task.key, buttons.Stop("stop", task.round))}
        for task in tasks[:MOST_TASKS]
    ]
    more = [blocks.context("More will appear as these end.")] if len(tasks) > MOST_TASKS else []
    return Content(line, [blocks.section(f"{line} Until you choose, they go on."), *rows, *more])


def stopping(identity: Identity, user: UserId, task: Task) -> str:
    return f"⏹️ Stopping {_named(identity, user, task)}."


def _named(identity: Identity, user: UserId, task: Task) -> str:
    """Someone who only has a copy of its card knows the task by that, and must not learn its title."""
    if user in task.askers:
        return overview.title_link(identity, task)
    titles = [approval.masked(card).title for card in task.cards if user in card.audience.copies]
    return f"<{identity.link(task.channel, task.root)}|{quoted(titles[-1], 100) if titles else 'a task'}>"


def _card(identity: Identity, item: Awaited) -> list[Block]:
    shown = [{"type": "divider"}, *overview.card(identity, item)]
    for button in shown[-1]["elements"]:
        if button["action_id"] == "once":  # When a card is decided, the next one slides under the finger.
            title = blocks.clip(approval.masked(item.card).title, 280)
            button["confirm"] = blocks.confirmation("Allow this once?", title, "Allow once")
    return [*shown[:-1], blocks.context(f"Open since {moment(item.card.opened_at)}"), shown[-1]]
