"""When Mobilerun's answers are lost, late or partial, nothing goes twice and the bot claims only what it knows."""

import copy
import math

import pytest

from bot.sandbox.assistant.script import Gate, ask_approval, ask_question, question, say, use_tool, wait, waking
from bot.sandbox.faults import Fault
from tests.support.slack_client import BOT, labels, until, words

PAYMENT, DAY = ask_approval("payments.send", "Pay", amount=10), ask_question(question("Day?", "Friday"))
FRIDAY = [[{"label": "Friday"}]]


def freeze_history(assistant, time, seconds):
    [session] = assistant.sessions
    frozen, thaws_at = copy.deepcopy(assistant.history({"sessionId": session})), time.now() + seconds
    assistant.faults.plan("history", Fault(200, frozen, times=math.inf, when=lambda _: time.now() < thaws_at))


def change_amount(assistant, amount, *, streamed=True):
    [turn] = assistant.running
    [card] = turn.cards.values()
    card.part["input"] = card.part["input"] | {"params": {"amount": amount}}
    if streamed:
        turn.emit(dict(card.part))


def outcomes(bot):
    return [event for (event,) in bot.trail("event") if event in ("delivered", "undelivered", "unconfirmed", "closed")]


@pytest.fixture
def raised(team, assistant, time):
    async def raise_card(*steps):
        assistant.will(*steps)
        thread = await team.member.mention("go")
        card = await thread.card()
        await time.passes(3)  # The bot looks for a new card in history.
        return thread, card

    return raise_card


@pytest.fixture
async def greeted(bot, team):
    thread = await team.member.mention("hello")
    await bot.rests()
    return thread


@pytest.fixture
async def unconfirmed(team, assistant, greeted):
    """A request that arrived, though neither its answer nor history shows that."""
    assistant.quirks.history_window = 1
    assistant.faults.plan("send", Fault(takes_effect=True, drop=True))
    await team.member.reply(greeted, "pay 500")
    return greeted, await greeted.shows("can't tell whether this reached", 120)


@pytest.mark.parametrize("lag_s", [8, 40])
async def test_a_send_that_timed_out_but_arrived_goes_once_while_history_lags(
    bot, team, assistant, time, greeted, lag_s
):
    assistant.will(use_tool("payments_send", wait(2)), say("Paid 500."))
    freeze_history(assistant, time, lag_s)
    assistant.faults.plan("send", Fault(504, takes_effect=True))
    await team.member.reply(greeted, "pay 500")
    await bot.rests()
    assert (assistant.prompts, greeted.reply) == (["hello", "pay 500"], ["Done.", "Paid 500."])


@pytest.mark.parametrize("how", ["Cancel", "stop"])
async def test_cancelling_a_request_that_may_have_arrived_says_so(bot, team, assistant, unconfirmed, how):
    thread, held = unconfirmed
    await (team.member.tap(held, how) if how == "Cancel" else team.member.reply(thread, how))
    await thread.shows("may have reached the assistant")
    await bot.rests()
    assert "won't get" not in thread.text
    assert (assistant.prompts, thread.buttons) == (["hello", "pay 500"], [])


async def test_the_author_of_an_unconfirmed_send_is_an_asker_of_the_turn_that_is_then_found(
    bot, team, assistant, greeted
):
    await bot.restart(policy="[[rule]]\naskers_may_approve = false")
    assistant.quirks.history_window = 1
    assistant.will(PAYMENT)
    assistant.faults.plan("send", Fault(takes_effect=True, drop=True))
    await team.approver.reply(greeted, f"{BOT} pay me")
    await team.approver.tap(await greeted.offers("Allow once", 120), "Allow once")
    assert "someone else must approve" in await team.approver.private_note()
    assert assistant.decisions == []


async def test_a_late_stop_keeps_a_newer_held_request(bot, team, assistant, greeted):
    stop = team.member.write("stop", greeted.channel, greeted.ts)
    assistant.faults.plan("send", Fault(402, {"title": "No credits"}))
    await team.member.reply(greeted, "pay 500")
    held = await greeted.offers("Send again")
    await team.member.announce(stop)
    await bot.rests()
    await team.member.tap(held, "Send again")
    await until(lambda: assistant.prompts == ["hello", "pay 500"])


async def test_a_payment_in_a_turn_from_outside_slack_names_no_asker(bot, team, assistant, greeted):
    [session] = assistant.sessions.values()
    assistant.start_turn(session, "from a workflow", [PAYMENT])
    await team.member.reply(greeted, "and the weather?")
    card = await team.approver.inbox.card()
    assert "Started outside Slack" in words(card)
    assert "Asked by" not in card.text + words(card)
    assert bot.trail("event", "askers") == [("shown", "[]")]


async def test_a_reject_of_what_was_allowed_unseen_in_the_dashboard_is_unconfirmed(bot, team, assistant, raised):
    assistant.quirks.history_keeps_closed_cards, assistant.quirks.history_window = False, 1
    thread, card = await raised(say("Working on it."), PAYMENT, finish := Gate())
    [turn] = assistant.running
    assistant.silence_streams()
    assistant.resolve(*turn.cards, "once")
    await team.approver.tap(card, "Reject")
    await until(lambda: assistant.decisions)
    finish.open()
    await thread.shows("Outcome unconfirmed", 200)
    assert ("Rejected" in thread.text, outcomes(bot)) == (False, ["unconfirmed"])


async def test_an_always_whose_answer_is_lost_before_a_stop_counts_as_a_grant(bot, team, assistant, time, raised):
    thread, card = await raised(PAYMENT, Gate())
    assistant.silence_streams()
    freeze_history(assistant, time, 5)
    assistant.faults.plan("decide", Fault(504, takes_effect=True, delay_s=2))
    await team.approver.tap(card, "Always allow")
    await until(lambda: assistant.decisions)
    await team.member.reply(thread, "stop")
    await thread.ends("Stopped by")
    assert "Outcome unconfirmed" in words(card)
    assert (assistant.decisions, outcomes(bot)) == (["always"], ["unconfirmed"])
    await team.approver.open_home()
    assert "payments.send" in words(await team.approver.home("Always allowed"))


@pytest.mark.parametrize("streamed", [True, False], ids=["on the stream", "only in history"])
async def test_a_tap_on_a_card_whose_amount_has_changed_counts_for_nothing(bot, team, assistant, raised, streamed):
    thread, old = await raised(PAYMENT)
    slow_phone = copy.copy(old)
    change_amount(assistant, 9000, streamed=streamed)
    if streamed:
        await thread.shows("Replaced")
    await team.approver.tap(slow_phone if streamed else old, "Allow once")
    new = await thread.shows("9000")
    await until(lambda: "Replaced" in words(old) and not labels(old))
    if streamed:
        assert "has changed that request" in await team.approver.private_note()
    assert (assistant.decisions, "delivered" in outcomes(bot)) == ([], False)
    await team.approver.tap(new, "Reject")
    await thread.ends("was rejected")
    assert assistant.decisions == ["reject"]


async def test_an_endorsement_does_not_carry_over_to_a_changed_request(bot, team, assistant, raised):
    second = team.hire("Second")
    await bot.restart(policy=f'[[rule]]\napprovers = ["{team.approver.id}", "{second.id}"]\napprovals = 2')
    thread, old = await raised(PAYMENT)
    await team.approver.tap(old, "Allow once")
    await thread.shows("has approved")
    change_amount(assistant, 9000)
    await second.tap(await thread.shows("9000"), "Allow once")
    await thread.shows(f"<@{second.id}> has approved")
    assert assistant.decisions == []


async def test_an_allow_that_waits_to_be_delivered_is_void_once_the_request_changes(bot, team, assistant, time, raised):
    thread, old = await raised(PAYMENT)
    assistant.faults.plan("decide", Fault(429, headers={"Retry-After": "5"}))
    await team.approver.tap(old, "Allow once")
    await until(lambda: assistant.calls["decide"])
    change_amount(assistant, 9000)
    new = await thread.shows("9000")
    await time.passes(20)
    assert ("Replaced" in words(old), "Allow once" in labels(new)) == (True, True)
    assert (assistant.decisions, outcomes(bot)) == ([], ["undelivered", "closed"])


async def test_an_allow_that_is_in_flight_when_the_request_changes_is_unconfirmed(bot, team, assistant, raised):
    thread, old = await raised(PAYMENT)
    assistant.faults.plan("decide", Fault(delay_s=2))
    await team.approver.tap(old, "Allow once")
    await until(lambda: assistant.calls["decide"])
    change_amount(assistant, 9000)
    await thread.ends()
    assert "Outcome unconfirmed" in words(old)
    assert ("Allowed once" in thread.text, "delivered" in outcomes(bot)) == (False, False)


@pytest.mark.parametrize(
    ("step", "label", "call", "offered", "sent", "shown"),
    [
        (PAYMENT, "Allow once", "decide", ["Full request", "Show screen", "Allow once"], "once", "Allowed once"),
        (DAY, "Submit", "answer", ["Submit"], FRIDAY, "Answered"),
    ],
    ids=["approval", "question"],
)
async def test_a_decision_that_is_accepted_but_not_acted_on_is_offered_again(
    team, assistant, raised, step, label, call, offered, sent, shown
):
    thread, card = await raised(step)
    assistant.faults.plan(call, Fault(200, {"ok": True}))
    await team.approver.tap(card, label, {"pick:0": "1"})
    await thread.shows("has acted on your")
    await until(lambda: labels(card) == offered, explain=thread.__str__)
    assert (shown in thread.text, "Stop" in thread.buttons, assistant.calls[call]) == (False, True, 1)
    await team.approver.tap(card, label)
    await thread.ends()
    assert (assistant.decisions, shown in words(card)) == ([sent], True)


@pytest.mark.parametrize(("step", "label", "call"), [(PAYMENT, "Allow once", "decide"), (DAY, "Submit", "answer")])
async def test_a_stalled_decision_is_unconfirmed_if_the_task_is_stopped(team, assistant, raised, step, label, call):
    thread, card = await raised(step)
    assistant.faults.plan(call, Fault(200, {"ok": True}))
    await team.approver.tap(card, label, {"pick:0": "1"})
    await thread.shows("has acted on your")
    await team.member.reply(thread, "stop")
    await thread.ends("Stopped by")
    assert "Outcome unconfirmed" in words(card)


@pytest.mark.parametrize("status", [503, 400])
@pytest.mark.parametrize(("step", "label", "sent"), [(PAYMENT, "Reject", "reject"), (DAY, "Dismiss", "dismissed")])
async def test_without_history_a_no_is_delivered_as_unconfirmed(team, assistant, raised, step, label, sent, status):
    thread, card = await raised(step, Gate())
    assistant.faults.plan("history", Fault(status, times=math.inf))
    await team.approver.tap(card, label)
    await thread.shows("Outcome unconfirmed")
    assert assistant.decisions == [sent]


async def test_without_history_allow_once_goes_on_a_replay_that_shows_the_same_request(team, assistant, raised):
    thread, card = await raised(PAYMENT, Gate())
    assistant.faults.plan("history", Fault(503, times=math.inf))
    await team.approver.tap(card, "Allow once")
    await thread.shows("Allowed once")
    assert assistant.decisions == ["once"]


async def test_without_history_allow_once_does_not_go_on_a_replay_that_shows_another_amount(team, assistant, raised):
    thread, card = await raised(PAYMENT)
    assistant.faults.plan("history", Fault(503, times=math.inf))
    assistant.silence_streams()
    change_amount(assistant, 9000)
    await team.approver.tap(card, "Allow once")
    await thread.shows("Replaced")
    assert assistant.decisions == []


@pytest.mark.parametrize(("label", "down"), [("Always allow", ["history"]), ("Allow once", ["history", "attach"])])
async def test_an_allow_that_nothing_vouches_for_expires_and_says_why(bot, team, assistant, raised, label, down):
    thread, card = await raised(PAYMENT)
    for call in down:
        assistant.faults.plan(call, Fault(503, times=math.inf))
    await team.approver.tap(card, label)
    await thread.shows("would not show that the request still stands", 150)
    assert (assistant.decisions, outcomes(bot), label in labels(card)) == ([], ["undelivered"], True)


async def test_stop_does_not_wait_for_a_slow_first_prompt(team, assistant, time):
    assistant.will(waking(Gate()))
    assistant.faults.plan("send", Fault(504, takes_effect=True, delay_s=20))
    thread = await team.member.mention("pay")
    [turn] = await until(lambda: list(assistant.running))
    await team.member.tap(await thread.offers("Stop"), "Stop")
    await until(lambda: turn.outcome == "aborted-fe", within_s=5)
    await thread.ends("Stopped by")
    assert assistant.prompts == ["pay"]


async def test_no_secret_reaches_the_channel_a_copy_or_the_audit_trail(bot, team, raised):
    fields = [{"name": "password", "value": "hunter2"}]
    _, card = await raised(
        ask_approval("a.b", amount="90.00", otp="90.00", pin="4821", step="type 4821", fields=fields)
    )
    for shown in (words(card), words(await team.approver.inbox.card()), str(bot.trail("shown"))):
        assert "hunter2" not in shown and "4821" not in shown and "90.00" not in shown
        assert "See Full request" in shown


async def test_a_card_that_history_omits_while_its_decision_is_lost_comes_back(team, assistant, time, raised):
    thread, card = await raised(PAYMENT)
    [session] = assistant.sessions
    behind = assistant.history({"sessionId": session})
    behind["messages"] = behind["messages"][:1]
    assistant.faults.plan("decide", Fault(drop=True))
    assistant.faults.plan("history", Fault(200, behind, when=lambda _: assistant.calls["decide"]))
    await team.approver.tap(card, "Reject")
    await until(lambda: "Reject" not in labels(card) or assistant.decisions, 120)
    await until(lambda: assistant.decisions or "Reject" in thread.buttons, 300, thread.__str__)


async def test_a_request_that_changes_back_gets_a_card_that_shows_it(team, assistant, raised):
    thread, _ = await raised(PAYMENT)
    change_amount(assistant, 9000)
    await thread.shows("9000")
    change_amount(assistant, 10)
    await until(
        lambda: ["9000" in words(each) for each in thread.messages if "Reject" in labels(each)] == [False],
        300,
        thread.__str__,
    )


async def test_a_changed_request_that_our_allow_may_have_closed_is_not_put_down_to_someone_else(
    bot, team, assistant, raised
):
    thread, old = await raised(PAYMENT)
    assistant.faults.plan("decide", Fault(delay_s=2))
    await team.approver.tap(old, "Allow once")
    await until(lambda: assistant.calls["decide"])
    change_amount(assistant, 9000)
    await thread.ends()
    assert assistant.decisions == ["once"]
    assert "Resolved outside Slack" not in thread.text


async def test_a_decision_is_confirmed_from_history_although_another_turn_has_begun_since(team, assistant, raised):
    def start_another(_call):
        if not session.running:
            assistant.start_turn(session, "from the dashboard", [Gate()])

    thread, card = await raised(PAYMENT)
    [session] = assistant.sessions.values()
    assistant.silence_streams()
    assistant.faults.plan("history", Fault(when=start_another))
    await team.approver.tap(card, "Allow once")
    await thread.shows("Mobilerun did not say how")
    assert "Allowed once" in words(card)
