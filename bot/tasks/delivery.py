"""Takes a stored decision to Mobilerun. The card shows it as made only once Mobilerun has accepted it."""

import asyncio
from typing import Literal

from bot import clock
from bot.assistant import errors
from bot.state import Card, Closure, Decision
from bot.tasks import cards
from bot.tasks.obstacles import RECHECK_ACCOUNT_S, obstacle
from bot.tasks.thread import Thread
from bot.views import endings, notes

ALLOW_EXPIRES_S = 120
MENTION_DELAY_AFTER_S = 5


async def deliver(thread: Thread, card: Card) -> None:
    pauses, told = clock.backoff(0.5, 10), False
    while (decision := card.decision) and not card.closure:
        try:
            await _try(thread, card, decision)
            thread.note_trouble(None)
        except errors.Unavailable as failure:
            thread.note_trouble("unanswered")
            if not told and decision.place == "thread" and clock.now() - decision.at > MENTION_DELAY_AFTER_S:
                told = True
                thread.whisper(
                    decision.by[-1], notes.still_delivering(decision.verdict), thread.task.channel, thread.task.root
                )
            await asyncio.sleep(max(next(pauses), failure.retry_after_s))
        except errors.AccountProblem as problem:
            if decision.attempted:  # It may have arrived, and only history can say.
                await asyncio.sleep(RECHECK_ACCOUNT_S)
            else:
                _withdraw(thread, card, decision, "the account refused", endings.ACCOUNT[obstacle(problem)])


async def _try(thread: Thread, card: Card, decision: Decision) -> None:
    # Mobilerun may answer 200 to a card that is already closed, so the answer alone proves nothing.
    if not await _is_open(thread, card):
        return _closed_first(thread, card, decision)
    attempted_before, decision.attempted = decision.attempted, True
    await thread.save()
    allows = decision.verdict in ("once", "always")
    if allows and (thread.task.stopped_by or clock.now() - decision.at > ALLOW_EXPIRES_S):
        decision.attempted = attempted_before
        stopped = thread.task.stopped_by
        return _withdraw(
            thread, card, decision, "the task was stopped" if stopped else "expired", None if stopped else notes.TOO_OLD
        )
    try:
        await _post(thread, card, decision)
    except (errors.NotReached, errors.AccountProblem):
        decision.attempted = attempted_before
        raise
    except errors.Unavailable:
        raise
    except errors.AssistantError as refusal:
        decision.attempted = attempted_before
        if not await _is_open(thread, card):
            return _closed_first(thread, card, decision)
        no_always = decision.verdict == "always" and isinstance(refusal, errors.Rejected)
        card.always_refused = card.always_refused or no_always
        advice = notes.NO_ALWAYS if no_always else notes.NOT_TAKEN
        if refusal.reason:
            advice += f" {endings.says(refusal.reason)}"
        return _withdraw(thread, card, decision, f"refused with {refusal.status}", advice)
    return _close(thread, card, decision, "decided")


async def _is_open(thread: Thread, card: Card) -> bool:
    turn = thread.task.turn
    if not (turn and turn.id == card.turn and card.ask.open):
        return False
    try:
        snapshot = await thread.snapshot(turn)
    except errors.Gone:
        return False
    except errors.Rejected as error:
        raise errors.Unavailable from error
    cards.review(thread, turn, snapshot, raise_new=False)
    return snapshot.running and card.ask.open


async def _post(thread: Thread, card: Card, decision: Decision) -> None:
    assistant, card_id, session = thread.services.assistant, card.ask.reply_id, thread.task.session
    match decision.verdict:
        case "answer":
            await assistant.answer_question(
                card_id, [answer for _, answer in sorted(card.answers.items())], decision.id, session
            )
        case "dismiss":
            await assistant.dismiss_question(card_id, session)
        case choice:
            await assistant.answer_approval(card_id, choice, session)


def _closed_first(thread: Thread, card: Card, decision: Decision) -> None:
    if decision.attempted:
        return _close(thread, card, decision, "unconfirmed")
    _withdraw(thread, card, decision, "the card had closed", None)
    ended = not thread.task.turn or thread.task.turn.id != card.turn
    return cards.no_longer_awaited(
        thread, card, "stopped" if thread.task.stopped_by else "ended" if ended else "elsewhere"
    )


def _close(thread: Thread, card: Card, decision: Decision, how: Literal["decided", "unconfirmed"]) -> None:
    card.closure, card.ask.open = Closure(how=how, at=clock.now()), False
    thread.record(
        "delivered" if how == "decided" else "unconfirmed", card, decision.by[-1], decision.verdict, decision.place
    )
    thread.attention.set()  # The stream may have died unnoticed while the card was open.
    thread.changed()


def _withdraw(thread: Thread, card: Card, decision: Decision, why: str, advice: str | None) -> None:
    card.decision = None
    if decision.message and not thread.task.stopped_by:
        thread.task.waiting.insert(0, decision.message)
    thread.record("undelivered", card, decision.by[-1], decision.verdict, decision.place, why)
    if advice:
        # Someone who tapped on a copy may not be able to see the thread.
        thread.say(
            notes.reopened(decision.by[-1:], decision.verdict, advice),
            to=None if decision.place == "thread" else decision.by[-1],
        )
    thread.changed()
