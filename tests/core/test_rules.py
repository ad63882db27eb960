"""Rules that a scenario reaches only slowly, or only through a second check that hides them."""

from dataclasses import replace

import pytest

from bot.core.ask import Approval, Ask, Question
from bot.core.card import Closed, Decided, MaybeDelivered, Open, Terms
from bot.core.change import apply
from bot.core.due import due
from bot.core.evidence import HISTORY_LAG_S
from bot.core.notices import SetAside
from bot.core.post import Post
from bot.core.refusal import Reason, Refusal
from bot.core.requests import Request
from bot.core.rights import Actor
from bot.core.rules import asking, cards, deciding, delivering, reasons, sending, sessions, stopping, turns
from bot.core.send import MaybeSent
from bot.core.task import Task
from bot.core.turn import Bookmark

ASKER, OTHER, APPROVER = Actor("asker", True), Actor("other", True), Actor("approver", True, is_approver=True)
EX_ASKER = replace(ASKER, may_ask=False)
TERMS = Terms(("approver",), always=True, askers_may_approve=True, approvals=1)
PAYMENT, DAY = Ask(("p",), approval=Approval("payments.send", "Pay")), Ask(("q",), questions=(Question("Day?"),))
STOP = stopping.Stop(ASKER, "9.0")


def after(task, *inputs, now=0):
    change = apply(task, *inputs, now=now)
    if isinstance(change, Refusal):
        raise change
    return change.task


def refusal(task, *inputs):
    with pytest.raises(Refusal) as refused:
        after(task, *inputs)
    return refused.value.reason


def request(actor, ts):
    return asking.MakeRequest(actor, Request(Post(ts, actor.id, "pay"), 0))


def waiting():
    return after(Task("C1", "1.0"), request(ASKER, "1.0"), sessions.SessionCreated(0, "S"))


def maybe_sent():
    return after(waiting(), sending.BeginSend(waiting().waiting, 0, Bookmark(None, "pay")))


def running(*asks):
    task = after(maybe_sent(), sending.SendAnswered("yes"))
    return after(task, cards.StreamShowedCards(task.turn.id, asks))


def ended(outcome="completed"):
    return after(running(), turns.TurnEnded(running().turn.id, outcome, 0))


def tap(task):
    return deciding.Tap(task.cards[0].id, 0, "thread")


def decide(task, verdict, user="approver", terms=TERMS):
    return deciding.DecideApproval(tap(task), user, verdict, terms, is_listed=True)


def answer(task, actor, message=None):
    return deciding.AnswerQuestion(tap(task), actor, {0: [{"custom": "Friday"}]}, message)


def decided(verdict):
    task = running(PAYMENT)
    return after(task, decide(task, verdict)), task.cards[0].id


def test_a_request_needs_the_right_to_ask():
    assert refusal(running(), request(EX_ASKER, "2.0")) == Reason.MAY_NOT_ASK


def test_continue_needs_the_right_to_ask_and_works_once():
    task = ended("error")
    assert refusal(task, asking.Continue(EX_ASKER, task.continuable, "2.0")) == Reason.MAY_NOT_ASK
    assert refusal(task, *[asking.Continue(ASKER, task.continuable, "2.0")] * 2) == Reason.OLD_BUTTON


@pytest.mark.parametrize("choice", [asking.SendHeld, asking.CancelHeld])
def test_an_author_who_has_lost_the_right_cannot_settle_their_held_request(choice):
    task = after(waiting(), sending.HoldRequests("no-credits"))
    assert refusal(task, choice(EX_ASKER, task.requests.held[0].id)) == Reason.MAY_NOT_STEER


def test_an_asker_who_has_lost_the_right_can_stop_their_turn_but_not_answer():
    task = running(DAY)
    assert refusal(task, answer(task, EX_ASKER)) == Reason.MAY_NOT_STEER
    assert after(task, replace(STOP, actor=EX_ASKER)).stopped_by == "asker"


def test_writing_behind_a_waiting_request_gives_no_right_to_stop_it():
    assert refusal(waiting(), request(OTHER, "2.0"), replace(STOP, actor=OTHER)) == Reason.MAY_NOT_STEER


def test_a_request_from_before_a_stop_does_not_start_after_it():
    change = apply(running(), STOP, request(ASKER, "2.0"), now=0)
    assert (change.task.waiting, change.hint.reason) == ((), Reason.STOPPED_MEANWHILE)


def test_a_late_stop_spares_a_turn_that_was_asked_for_after_it():
    assert after(running(), replace(STOP, ts="0.5")).stopped_by is None


def test_only_its_author_can_use_a_message_as_the_answer():
    task = after(running(DAY), request(OTHER, "2.0"))
    assert refusal(task, answer(task, APPROVER, task.waiting[0])) == Reason.NOT_YOUR_MESSAGE


def test_a_task_that_is_being_stopped_takes_only_a_no():
    payment, day = after(running(PAYMENT), STOP), after(running(DAY), STOP)
    assert refusal(payment, decide(payment, "once")) == refusal(day, answer(day, ASKER)) == Reason.STOPPING
    assert after(payment, decide(payment, "reject")).cards[0].decision


def test_an_endorser_who_has_since_become_an_asker_no_longer_counts():
    task, terms = running(PAYMENT, DAY), replace(TERMS, approvals=2, askers_may_approve=False)
    on_question = replace(answer(task, APPROVER), tap=deciding.Tap(task.cards[1].id, 0, "thread"))
    task = after(task, decide(task, "once", terms=terms), on_question, decide(task, "once", "second", terms))
    assert task.cards[0].state == Open(endorsed_by=("second",))


def test_a_reason_is_given_and_sent_on_only_by_people_who_still_have_the_right():
    task, card = decided("reject")
    closed = cards.StreamShowedCards(task.turn.id, (replace(PAYMENT, open=False),))
    task = after(task, delivering.BeginDelivery(card, "yes"), delivering.DeliveryAnswered(card, "yes"), closed)
    give = reasons.AddReason(tap(task), "approver", "too much", is_listed=True)
    assert refusal(task, replace(give, is_listed=False)) == Reason.NOT_OFFERED
    send = reasons.SendReason(ASKER, card, request(ASKER, "2.0").request)
    assert refusal(task, give, replace(send, actor=EX_ASKER)) == Reason.MAY_NOT_ASK
    assert len(after(task, give, send).waiting) == 1


def test_a_button_for_a_message_that_is_no_longer_there_does_nothing():
    task = after(running(DAY), request(ASKER, "2.0"))
    withdrawn = asking.WithdrawRequest("2.0")
    assert refusal(task, withdrawn, stopping.StopAndSend(ASKER, task.round)) == Reason.OLD_BUTTON
    assert refusal(task, withdrawn, answer(task, ASKER, task.waiting[0])) == Reason.OLD_BUTTON
    held = after(waiting(), sending.HoldRequests("no-credits"))
    assert refusal(held, *[asking.SendHeld(ASKER, held.requests.held[0].id)] * 2) == Reason.OLD_BUTTON


def test_an_approval_cannot_be_dismissed_like_a_question():
    task = running(PAYMENT)
    assert refusal(task, deciding.DismissQuestion(tap(task), ASKER)) == Reason.NOT_OFFERED


def test_the_first_decision_wins():
    task, _ = decided("reject")
    assert refusal(task, decide(task, "once")) == Reason.TOO_LATE


@pytest.mark.parametrize(
    ("verdict", "in_history", "in_replay", "after_s", "goes"),
    [
        ("always", "yes", "unknown", 0, True),
        ("always", "unknown", "yes", 0, False),
        ("once", "unknown", "yes", 0, True),
        ("once", "no", "yes", 0, False),
        ("once", "unknown", "unknown", 60, False),
        ("once", "yes", "yes", 121, False),
        ("reject", "unknown", "unknown", 0, False),
        ("reject", "unknown", "unknown", 60, True),
        ("reject", "no", "unknown", 60, False),
    ],
)
def test_the_evidence_that_a_decision_needs_before_it_goes(verdict, in_history, in_replay, after_s, goes):
    task, card = decided(verdict)
    task = after(task, delivering.BeginDelivery(card, in_history, in_replay), now=after_s)
    assert isinstance(task.card(card).state, MaybeDelivered) == goes


@pytest.mark.parametrize(
    ("seen_open", "accepted", "outcome", "confirmed"),
    [
        ("yes", "yes", "completed", True),
        ("unknown", "yes", "completed", False),
        ("yes", "unknown", "completed", False),
        ("yes", "yes", "error", False),
    ],
)
def test_a_card_claims_a_decision_only_on_all_three_parts_of_the_proof(seen_open, accepted, outcome, confirmed):
    task, card = decided("reject")
    delivery = delivering.BeginDelivery(card, seen_open), delivering.DeliveryAnswered(card, accepted)
    state = after(task, *delivery, turns.TurnEnded(task.turn.id, outcome, 60), now=60).card(card).state
    assert state == Closed(task.card(card).decision, confirmed, offer="add_reason")


@pytest.mark.parametrize(("read_at", "again"), [(HISTORY_LAG_S - 1, False), (HISTORY_LAG_S, True)])
def test_nothing_goes_again_while_history_may_only_be_behind(read_at, again):
    task = after(maybe_sent(), sending.SendAnswered("unknown"), sending.SendChecked("no", read_at))
    assert (bool(task.waiting), isinstance(task.send, MaybeSent)) == (again, not again)
    task, card = decided("once")
    lost = delivering.BeginDelivery(card, "yes"), delivering.DeliveryAnswered(card, "unknown")
    task = after(task, *lost, delivering.DeliveryChecked(card, "yes", read_at))
    assert isinstance(task.card(card).state, Decided) == again


@pytest.mark.parametrize("stop", [STOP, stopping.Halt(SetAside(), "bot")], ids=["stop", "set aside"])
def test_a_stop_takes_back_an_allow_but_not_a_reject(stop):
    for verdict, kept in (("once", False), ("reject", True)):
        task, card = decided(verdict)
        assert bool(after(task, stop).card(card).decision) == kept


def test_a_task_that_is_set_aside_only_aborts_and_takes_no_request_until_then():
    task = after(decided("reject")[0], stopping.Halt(SetAside(), "bot"))
    assert [job.kind for job in due(task, 0)] == ["abort"]
    assert refusal(task, request(ASKER, "2.0")) == Reason.STOPPING


def test_a_sent_request_makes_its_author_an_asker_even_if_the_send_gets_no_answer():
    task = after(waiting(), request(OTHER, "2.0"))
    task = after(task, sending.BeginSend(task.waiting, 0, Bookmark(None, "pay")), sending.SendAnswered("unknown"))
    assert task.askers == ("asker", "other")
