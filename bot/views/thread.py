"""Everything that Slack should show for one task."""

from collections.abc import Iterator
from dataclasses import replace

from bot.core.card import Card
from bot.core.ids import TurnId, UserId
from bot.core.notices import Notice, Unreachable
from bot.core.task import Task
from bot.core.turn import EndedTurn, Turn
from bot.policy import Policy
from bot.slack.api import Identity
from bot.slack.budget import Priority
from bot.slack.outbox.wanted import Content, Wanted
from bot.views import approval, card_outcome, endings, notices, question, rejection, reply, status, unsent
from bot.views.layout import Layout
from bot.views.status import LiveState

FEW_COPIES = 5
"""More copies than this are changed only with edits that live text does not need."""
DELETE_A_COPY_AFTER_S = 20
"""Deletions have a budget of their own, so a closed card's copies lose their buttons even while edits are short."""


def card_key(card: Card) -> str:
    """Every message of the card has a key that starts with this."""
    return f"card:{card.id}"


def ending_key(turn: EndedTurn) -> str:
    return f"ending:{turn.id}"


def whole_text(turn: EndedTurn) -> str:
    """Blanks stand in for a beginning that only Slack has, which leaves its messages as they are."""
    return " " * turn.reply.starts_at + turn.reply.text


def messages(
    task: Task, layouts: dict[TurnId, Layout], live: LiveState, policy: Policy, identity: Identity
) -> list[Wanted]:
    link = identity.link(task.channel, task.root)
    turns: list[Turn | EndedTurn] = [*task.ended, *([task.turn] if task.turn else [])]
    wanted: list[Wanted] = []
    for turn in turns:
        wanted += [_notice(notice, link) for notice in task.notices if notice.above == turn.id]
        wanted += _turn(task, turn, layouts[turn.id], live, policy)
    # The rest were said during the last turn or since. Its ending stays last, where its Continue is easy to reach.
    at = len(wanted) - bool(wanted and task.ended and wanted[-1].key == ending_key(task.ended[-1]))
    wanted[at:at] = [_notice(each, link) for each in task.notices if all(each.above != turn.id for turn in turns)]
    for card in task.cards:
        if reason := rejection.to_requesters(task, card):
            wanted.append(Wanted(f"{card_key(card)}:reason", reason))
        if (terms := policy.terms_of(task, card)) and card.audience.copies:
            shared = approval.message(task, card, terms, link)
            own = {person: approval.message(task, card, terms, link, person) for person in card.endorsed_by}
            wanted += [_copy(task, card, person, own.get(person, shared)) for person in card.audience.copies]
    if isinstance(task.halted, Unreachable):
        return [message if message.to else replace(message, post=False) for message in wanted]
    wanted += [
        Wanted(f"hold:{hold.id}", unsent.held(task, hold, identity), transient=True) for hold in task.requests.held
    ]
    for request in task.waiting if task.turn else ():
        if not request.nudge:
            content = unsent.waiting(task, request)
            wanted.append(Wanted(f"waiting:{request.post.ts}", content, Priority.LIVE, ordered=False, transient=True))
    return wanted


def status_line(task: Task, live: LiveState, policy: Policy) -> Wanted | None:
    if not task.busy:
        return None
    routine = not (task.undecided_cards or task.stopped_by or live.trouble)
    return Wanted(
        f"status:{task.round}",
        status.message(task, live, policy),
        Priority.LIVE,
        Priority.COSMETIC if routine else Priority.LIVE,
        ordered=False,
        transient=True,
        post=not isinstance(task.halted, Unreachable),
    )


def bare_messages(task: Task, link: str) -> list[Wanted]:
    """For a task that `messages` fails on: its notices, and its cards without their content."""
    wanted = [_notice(notice, link) for notice in task.notices]
    for card in task.cards:
        bare = card_outcome.bare_card(task, card)
        wanted.append(Wanted(f"{card_key(card)}:0", bare, Priority.URGENT, post=False))
        wanted += [_copy(task, card, person, bare) for person in card.audience.copies]
    return wanted


def reaction(task: Task) -> str | None:
    return status.SIGNS[task.phase] if task.phase else None


def _turn(task: Task, turn: Turn | EndedTurn, layout: Layout, live: LiveState, policy: Policy) -> list[Wanted]:
    cards = [
        (layout.cards[card.id], message)
        for card in task.cards
        if card.turn == turn.id
        for message in _card(task, card, policy)
    ]
    reader = next(iter(turn.requesters), None)
    ending = []
    if isinstance(turn, Turn):
        prose = reply.messages(turn.id, layout, live.text, reader)
    elif layout.ending_as_footer:
        prose = reply.messages(turn.id, layout, whole_text(turn), reader, endings.footer(turn))
    else:
        prose = reply.messages(turn.id, layout, whole_text(turn), reader)
        if turn.origin != "outside" or turn.stopped_by:
            ending = [Wanted(ending_key(turn), endings.message(task, turn))]
    # The sort is stable, so a card stays above the text that starts where it was raised.
    return [message for _, message in sorted([*cards, *prose], key=lambda entry: entry[0])] + ending


def _card(task: Task, card: Card, policy: Policy) -> Iterator[Wanted]:
    terms = policy.terms_of(task, card)
    contents = (
        [_with_reason(task, card, approval.message(task, card, terms), None)]
        if terms
        else question.messages(task, card)
    )
    # A decision belongs in the thread's story even if it was made on a copy before the card got there.
    post = card.origin != "outside" and (not card.closed or card.decision is not None)
    for part, content in enumerate(contents):
        yield Wanted(
            f"{card_key(card)}:{part}",
            content,
            Priority.URGENT,
            transient=part > 0,
            post=post,
            fallback=card_outcome.bare_card(task, card),
        )


def _copy(task: Task, card: Card, person: UserId, content: Content) -> Wanted:
    has_decided = person in (*card.endorsed_by, *(card.decision.by if card.decision else ()))
    return Wanted(
        f"{card_key(card)}:{person}",
        _with_reason(task, card, content, person),
        Priority.URGENT,
        Priority.LIVE if has_decided or len(card.audience.copies) <= FEW_COPIES else Priority.SPARE,
        to=person,
        post=not card.closed,
        delete_after_s=DELETE_A_COPY_AFTER_S if card.closed and not has_decided else None,
    )


def _with_reason(task: Task, card: Card, content: Content, reader: UserId | None) -> Content:
    more = rejection.on_card(task, card, reader)
    return Content(content.text, [*content.blocks, *more]) if more else content


def _notice(notice: Notice, link: str) -> Wanted:
    return Wanted(notice.id, notices.paragraphs(notices.markup(notice.topic, link)), to=notice.to)
