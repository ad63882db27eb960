"""Everything that Slack should show for one task."""

from collections.abc import Iterator
from dataclasses import replace

from bot.policy import Policy
from bot.slack import blocks
from bot.slack.budget import Priority
from bot.slack.outbox.wanted import Content, Wanted
from bot.state import Card, Notice, Task, Turn
from bot.views import approval, closures, endings, notes, question, reply, status
from bot.views.status import Moment

OPENING_KEY = "opening"


def card_key(card: Card) -> str:
    """Every message of the card has a key that starts with this."""
    return f"card:{card.id}"


def ending_key(turn: Turn) -> str:
    return f"ending:{turn.id}"


def messages(task: Task, moment: Moment, policy: Policy, link: str) -> list[Wanted]:
    wanted: list[Wanted] = []
    for turn in task.turns:
        wanted += [_notice(notice) for notice in task.notices if notice.above == turn.id]
        wanted += _turn(task, turn, turn.ending.text if turn.ending else moment.text, policy)
    wanted += [_notice(notice) for notice in task.notices if all(notice.above != turn.id for turn in task.turns)]
    wanted += _copies(task, policy, link)
    if task.unreachable:
        return [message if message.to else replace(message, post=False) for message in wanted]
    if task.opening:
        wanted.append(Wanted(OPENING_KEY, _paragraphs(notes.opening(task.opening))))
    wanted += [Wanted(f"hold:{hold.id}", status.held(task, hold), transient=True) for hold in task.holds]
    return wanted + list(_passing(task, moment, policy))


def reaction(task: Task) -> str | None:
    phase = status.phase(task)
    return status.SIGNS[phase] if phase else None


def _turn(task: Task, turn: Turn, text: str, policy: Policy) -> list[Wanted]:
    cards = [
        (card.offset, message) for card in task.cards if card.turn == turn.id for message in _card(task, card, policy)
    ]
    # The sort is stable, so a card stays above the text that starts where it was raised.
    wanted = [message for _, message in sorted([*cards, *reply.messages(turn, text)], key=lambda entry: entry[0])]
    if turn.ending and not turn.ending.as_footer:
        wanted.append(Wanted(ending_key(turn), endings.message(task, turn)))
    return wanted


def _card(task: Task, card: Card, policy: Policy) -> Iterator[Wanted]:
    if card.ask.approval:
        contents = [approval.message(task, card, policy.terms(card.ask.approval.action, task.channel))]
    else:
        contents = question.messages(task, card)
    # A decision belongs in the thread's story even if it was made on a copy before the card got there.
    post = not card.closure or card.decision is not None
    for part, content in enumerate(contents):
        yield Wanted(
            f"{card_key(card)}:{part}",
            content,
            Priority.URGENT,
            transient=part > 0,
            post=post,
            fallback=closures.bare_card(task, card),
        )


def _copies(task: Task, policy: Policy, link: str) -> Iterator[Wanted]:
    for card in task.cards:
        if card.ask.approval and card.copies:
            content = approval.message(task, card, policy.terms(card.ask.approval.action, task.channel), link)
            for person in card.copies:
                key = f"{card_key(card)}:{person}"
                yield Wanted(key, content, Priority.URGENT, Priority.LIVE, to=person, post=not card.closure)


def _passing(task: Task, moment: Moment, policy: Policy) -> Iterator[Wanted]:
    """Messages that are deleted when they stop being true."""
    if task.busy:
        routine = not (task.undecided_cards or task.stopped_by or moment.trouble)
        edits = Priority.COSMETIC if routine else Priority.LIVE
        content = status.message(task, moment, policy)
        yield Wanted(f"status:{task.round}", content, Priority.LIVE, edits, ordered=False, transient=True)
    if task.turn:
        for request in task.waiting:
            if not request.nudge:
                content = status.waiting(task, request)
                yield Wanted(f"waiting:{request.post.ts}", content, Priority.LIVE, ordered=False, transient=True)


def _notice(notice: Notice) -> Wanted:
    return Wanted(notice.id, _paragraphs(notice.markup), to=notice.to)


def _paragraphs(markup: str) -> Content:
    return Content(markup.partition("\n")[0], [blocks.section(paragraph) for paragraph in markup.split("\n\n")])
