"""Takes a stored decision to Mobilerun, and reports what can be seen before and after the call."""

import math
from functools import partial

from tenacity import AsyncRetrying, RetryError, retry_if_exception_type, stop_after_attempt, wait_fixed

from bot import clock
from bot.assistant import errors, replay
from bot.background import first_of
from bot.core.card import ALLOW_EXPIRES_S, Card, Decided, Decision, MaybeDelivered
from bot.core.evidence import HISTORY_LAG_S, Evidence
from bot.core.ids import CardId, SessionId
from bot.core.notices import Undelivered
from bot.core.rules import delivering
from bot.core.rules.cards import StreamShowedCards
from bot.runtime import history
from bot.runtime.runner import TaskRunner
from bot.runtime.services import Services
from bot.slack.budget import Priority
from bot.views import notes

MENTION_DELAY_AFTER_S = 5
READ_EXPIRED_WITHIN_S = 2
"""Even for an Allow that has expired, so that the thread is not blamed for it untried."""


class Deliverer:
    def __init__(self, runner: TaskRunner, services: Services, card: CardId) -> None:
        self._runner, self._services, self._assistant = runner, services, services.assistant
        self._card_id = card
        self._retry_after_s = 0.0
        self._told = False

    async def run(self) -> None:
        runner, pauses = self._runner, clock.backoff(0.5, 5)
        while (card := self._card) and (decision := card.decision) and not card.closed:
            match card.state:
                case Decided():
                    await self._try(card, decision)
                case MaybeDelivered(accepted=None):  # An earlier process made the call.
                    await runner.commit(delivering.DeliveryAnswered(card.id, "unknown"))
                case MaybeDelivered():
                    read_at = clock.now()
                    await runner.commit(delivering.DeliveryChecked(card.id, await self._open_in_history(card), read_at))
                    if self._card and isinstance(self._card.state, Decided):
                        continue
            pause_s, self._retry_after_s = max(min(next(pauses), self._until_history_counts()), self._retry_after_s), 0
            if await runner.until(lambda _: self._is_settled(decision), pause_s):
                pauses, self._told = clock.backoff(0.5, 5), False
            else:
                self._mention_delay(decision)

    @property
    def _card(self) -> Card | None:
        return self._runner.task.card(self._card_id)

    def _until_history_counts(self) -> float:
        state = self._card.state if self._card else None
        left_s = state.answered_at + HISTORY_LAG_S - clock.now() if isinstance(state, MaybeDelivered) else 0
        return left_s if left_s > 0 else math.inf

    def _is_settled(self, decision: Decision) -> bool:
        return not self._card or self._card.closed or self._card.decision != decision

    async def _try(self, card: Card, decision: Decision) -> None:
        runner, gaps = self._runner, self._services.gaps
        if decision.allows and not gaps.is_read(runner.task):
            left_s = decision.at + ALLOW_EXPIRES_S - clock.now()
            await first_of(
                gaps.read(runner.task, Priority.URGENT),
                runner.until(lambda _: self._is_settled(decision), max(left_s, READ_EXPIRED_WITHIN_S)),
            )
        in_history = await self._open_in_history(card)
        in_replay = (
            await self._open_in_replay(card) if (in_history, decision.verdict) == ("unknown", "once") else "unknown"
        )
        if not self._card or self._card.decision != decision:
            return
        begin = delivering.BeginDelivery(card.id, in_history, in_replay, gaps.is_read(runner.task))
        stored = (await runner.commit(begin)).task
        if not (begun := stored.card(card.id)) or not isinstance(begun.state, MaybeDelivered):
            return
        if self._card and stored.session.id and delivering.may_call(runner.task, self._card, clock.now()):
            await runner.commit(await self._call(begun, decision, stored.session.id))
        else:
            await runner.commit(delivering.DeliveryAnswered(card.id, "no"))

    async def _call(self, card: Card, decision: Decision, session: SessionId) -> delivering.DeliveryAnswered:
        try:
            match decision.verdict:
                case "answer":
                    await self._answer(card, decision, session)
                case "dismiss":
                    await self._assistant.dismiss_question(card.ask.reply_id, session)
                case choice:
                    await self._assistant.answer_approval(card.ask.reply_id, choice, session)
        except errors.Unavailable as failure:
            self._runner.live.note_trouble("unanswered")
            self._retry_after_s = failure.retry_after_s
            return delivering.DeliveryAnswered(card.id, "unknown" if failure.may_have_taken_effect else "no")
        except errors.AssistantError as refusal:
            await self._open_in_history(card)  # It may have been refused because it had closed.
            return delivering.DeliveryAnswered(card.id, "no", _why(refusal, decision), refusal.reason)
        self._runner.live.note_trouble(None)
        return delivering.DeliveryAnswered(card.id, "yes")

    async def _answer(self, card: Card, decision: Decision, session: SessionId) -> None:
        """An answer has an idempotency key, so it alone may be repeated while it is not known whether it arrived."""
        answer = partial(self._assistant.answer_question, card.ask.reply_id, decision.answers, decision.id, session)
        try:
            await answer()
        except errors.Unavailable as first:
            if not first.may_have_taken_effect:
                raise
            retrying = AsyncRetrying(
                retry=retry_if_exception_type(errors.Unavailable), stop=stop_after_attempt(3), wait=wait_fixed(1)
            )
            try:
                await retrying(answer)
            except (RetryError, errors.AssistantError):
                raise first from None

    async def _open_in_history(self, card: Card) -> Evidence:
        runner, turn = self._runner, self._runner.task.turn
        if not turn or turn.id != card.turn:
            return "no"
        try:
            snapshot = await history.snapshot(runner, self._assistant, turn)
        except errors.AssistantError as error:
            runner.live.worth_a_look.set()
            self._retry_after_s = min(error.retry_after_s, delivering.UNVERIFIED_AFTER_S)
            return "no" if isinstance(error, errors.Gone) else "unknown"
        if not snapshot.running:
            runner.live.worth_a_look.set()
            return "no" if snapshot.begun else "unknown"
        runner.commit(history.cards_in(snapshot, turn, raise_new=False))
        return card.is_open_in(snapshot.reply.asks)

    async def _open_in_replay(self, card: Card) -> Evidence:
        session = self._runner.task.session.id
        if not (session and (reply := await replay.so_far(self._assistant, session))):
            return "unknown"
        listed = tuple(ask for ask in reply.asks if card.ask.is_same(ask))
        self._runner.commit(StreamShowedCards(card.turn, listed))
        return card.is_open_in(listed)

    def _mention_delay(self, decision: Decision) -> None:
        if not self._told and decision.surface == "thread" and clock.now() - decision.at > MENTION_DELAY_AFTER_S:
            self._told, task = True, self._runner.task
            words = notes.still_delivering(decision.verdict)
            self._services.messenger.whisper(decision.by[-1], words, task.channel, task.root)


def _why(refusal: errors.AssistantError, decision: Decision) -> Undelivered:
    if isinstance(refusal, errors.AccountProblem):
        return refusal.obstacle
    return "no-always" if decision.verdict == "always" and isinstance(refusal, errors.Rejected) else "refused"
