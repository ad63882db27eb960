"""Cards as the bot draws them, made harmless."""

from collections.abc import Iterator

from bot.core.ask import Approval, Ask, Option, Question
from bot.core.card import Card, Terms
from bot.core.ids import CardId, ChannelId, MessageTs, TurnId, UserId
from bot.core.task import Task
from bot.slack import blocks
from bot.slack.blocks import Block
from bot.slack.buttons import LINK_ACTION
from bot.views import approval, question

_HEADING = "🧪 *A test card from `doctor --live`.* Nobody is asking for anything, and its buttons do nothing."


def drawn(user: str) -> dict[str, list[Block]]:
    """Each kind of card, with every kind of button and input that it can have."""
    options = (Option("Sample A"), Option("Sample B"))
    questions = tuple(Question("A sample", options=options, multiple=multiple) for multiple in (False, True))
    request = Approval(action="sample.nothing", title="A sample", params={"sample": "<&>"})
    task = Task(ChannelId("sample"), MessageTs(""))
    to_approve, to_answer = (
        Card(CardId("sample"), TurnId(""), ask, "slack", (UserId(user),), opened_at=0)
        for ask in (Ask(("sample",), approval=request), Ask(("sample",), questions=questions))
    )
    terms = Terms((user,), always=True, askers_may_approve=True, approvals=1)
    return {
        "approval": approval.message(task, to_approve, terms).blocks,
        "question": question.messages(task, to_answer)[0].blocks,
    }


def harmless(card: list[Block]) -> Iterator[Block]:
    """The card under another heading, with buttons of the one kind that a running bot ignores."""
    yield blocks.section(_HEADING)
    for block in card[1:]:
        if block["type"] != "actions":
            yield block
            continue
        for button in block["elements"]:  # One to a block, since Slack wants the ids within a block to differ.
            label = blocks.plain(f"Test: {button['text']['text']}")
            yield blocks.actions([button | {"action_id": LINK_ACTION, "text": label}])
