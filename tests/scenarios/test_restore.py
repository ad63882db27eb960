"""A start from a backup repeats nothing that happened since the backup was made."""

import math

import pytest

from bot.problems import SetupError
from bot.sandbox.assistant.script import Gate, ask_approval, say
from bot.sandbox.faults import Fault
from bot.sandbox.slack.workspace import CHANNEL
from bot.store import backup
from tests.support.slack_client import BOT, labels, until, words

PAYMENT = ask_approval("payments.send", "Pay", amount=500)
TWO_PEOPLE = '[[rule]]\naction = "payments.*"\napprovals = 2'


@pytest.fixture
def back_up(bot, team, time, tmp_path):
    """Makes a backup, and gives the function that restores it."""
    operator, copy = team.hire("Operator"), tmp_path / "copy"

    async def restore(**settings):
        await bot.stop()
        backup.put_back(copy, bot.store)
        await bot.start(OPERATORS=operator.id, **settings)
        await operator.inbox.shows("started from a backup")
        await time.passes(60)
        return operator

    async def back_up():
        await time.passes(3)
        backup.copy(bot.store, copy, mark=True)
        return restore

    return back_up


async def test_what_was_done_since_is_not_posted_sent_or_rewritten(bot, team, assistant, back_up):
    assistant.will(say("Paying."), PAYMENT, say("Paid."))
    thread = await team.member.mention("pay")
    card = await thread.card()
    restore = await back_up()
    await team.approver.tap(card, "Allow once")
    await thread.ends()
    await team.member.reply(thread, "and the tip")
    later = await team.member.mention("another task")
    await later.ends()
    await bot.rests()
    before = (thread.text, thread.reactions[:], later.text, team.approver.inbox.text, assistant.prompts[:])

    operator = await restore()
    assert (thread.text, thread.reactions, later.text, team.approver.inbox.text, assistant.prompts) == before
    assert assistant.decisions == ["once"]
    assert "Always allow" in operator.inbox.text
    assert [event for event, _ in bot.trail("event", "detail")][-3:] == ["shown", "restored", "restored"]
    assert "entries since 20" in bot.trail("detail")[-2][0]

    await bot.restart()
    await team.member.reply(thread, "one more")
    await until(lambda: assistant.prompts[-1] == "one more")
    assert (len(operator.inbox.messages), bot.trail("event").count(("restored",))) == (1, 2)


@pytest.mark.parametrize("in_history", [True, False])
async def test_a_turn_that_still_runs_goes_on_from_where_it_is_now(team, assistant, back_up, in_history):
    assistant.quirks.history_shows_running_text = in_history
    first, second = ask_approval("first.step"), Gate()
    assistant.will(say("One."), first, say("Two."), second, PAYMENT, say("Three."))
    thread = await team.member.mention("go")
    card = await thread.card()
    restore = await back_up()
    await team.approver.tap(card, "Allow once")
    await thread.shows("Two.")
    await thread.shows("Allowed once")
    await restore()
    second.open()
    await team.approver.tap(await thread.card(), "Allow once")
    await thread.ends()
    assert thread.reply == ["One.", "Two.", "Three."]
    assert thread.text.count("Allowed once") == 2


async def test_an_allow_that_was_not_delivered_needs_a_fresh_tap_on_the_same_card(team, assistant, back_up):
    assistant.will(PAYMENT)
    thread = await team.member.mention("pay")
    card = await thread.card()
    assistant.faults.plan("decide", Fault(429, times=math.inf))
    await team.approver.tap(card, "Allow once")
    restore = await back_up()
    assistant.faults.plan("list", Fault(when=lambda _: assistant.faults.clear()))  # The next start's first call.
    await restore()
    await thread.shows("restored from a backup")
    assert assistant.decisions == []
    await team.approver.tap(card, "Allow once")
    await thread.ends()
    assert (assistant.decisions, "Allowed once" in words(card)) == (["once"], True)


async def test_the_first_of_two_approvals_no_longer_counts(bot, team, assistant, time, back_up):
    second = team.hire("Second")
    await bot.restart(policy=TWO_PEOPLE, APPROVERS=f"{team.approver.id},{second.id}")
    assistant.will(PAYMENT)
    thread = await team.member.mention("pay")
    await team.approver.tap(card := await thread.card(), "Allow once")
    await thread.shows("has approved")
    await (await back_up())()
    assert "has approved" not in words(card)
    await second.tap(card, "Allow once")
    await thread.shows(f"<@{second.id}> has approved")
    await time.passes(5)
    assert assistant.decisions == []


@pytest.mark.parametrize("state", ["waiting", "held", "being sent"])
async def test_a_request_that_had_not_been_sent_waits_for_a_person(bot, team, assistant, back_up, state):
    assistant.will(gate := Gate())
    thread = await team.member.mention("one")
    await until(lambda: assistant.prompts)
    if state != "waiting":
        gate.open()
        await bot.rests()
        assistant.faults.plan("send", Fault(402) if state == "held" else Fault(delay_s=5))
    await team.member.reply(thread, "pay 500")
    restore = await back_up()
    gate.open()
    if state == "held":
        await team.member.tap(await thread.offers("Send again"), "Send again")
    await until(lambda: assistant.prompts == ["one", "pay 500"])
    await bot.rests()
    replies = thread.reply

    await restore()
    assert "can't tell whether this reached" in words(await thread.offers("Send again"))
    assert (assistant.prompts, thread.reply) == (["one", "pay 500"], replies)


async def test_the_start_is_refused_until_mobilerun_can_say_what_still_runs(bot, team, assistant, back_up):
    assistant.will(PAYMENT)
    thread = await team.member.mention("pay")
    card = await thread.card()
    restore = await back_up()
    assistant.faults.plan("history", Fault(503, times=math.inf))
    with pytest.raises(SetupError, match="comes from a backup"):
        await restore()
    assert backup.is_a_backup(bot.store)
    assistant.faults.clear()
    await bot.start()
    await team.approver.tap(card, "Allow once")
    await thread.ends()


async def test_cards_that_the_backup_does_not_know_lose_their_buttons(bot, team, assistant, back_up):
    assistant.will(PAYMENT)
    assistant.will(say("One."), gate := Gate(), PAYMENT)
    ended_unseen = await team.member.mention("first")
    await ended_unseen.card()
    [turn] = assistant.running
    raised_since = await team.member.mention("second")
    await raised_since.shows("One.")
    restore = await back_up()
    gate.open()
    await until(lambda: team.approver.inbox.buttons.count("Allow once") == 2)
    await bot.stop()
    turn.end("aborted-hard-limit")
    await restore()
    places = (ended_unseen, raised_since, team.approver.inbox)
    assert [place.buttons.count("Allow once") for place in places] == [0, 1, 1]
    assert [place.text.count("no longer works") for place in places] == [1, 1, 2]
    await team.approver.tap(await raised_since.card(), "Allow once")
    await raised_since.ends()


async def test_nobody_approves_alone_what_they_asked_for_since_the_backup(bot, team, assistant, back_up):
    second = team.hire("Second")
    policy = '[[rule]]\naction = "payments.*"\naskers_may_approve = false'
    await bot.restart(policy=policy, APPROVERS=f"{team.approver.id},{second.id}")
    await (thread := await team.member.mention("hello")).ends()
    restore = await back_up()
    assistant.will(PAYMENT)
    await team.approver.reply(thread, f"{BOT} pay me 500")
    await second.inbox.card()
    await restore()
    [card] = [each for each in team.approver.inbox.messages if "Allow once" in labels(each)]
    await team.approver.tap(card, "Allow once")
    await second.inbox.shows("has approved")
    assert assistant.decisions == []


async def test_the_thread_is_still_quoted_but_not_the_requests_since_the_backup(team, assistant, back_up):
    await (thread := team.thread(await team.member.say(f"{BOT} hello", CHANNEL))).ends()
    await team.approver.reply(thread, "only with the test account")
    restore = await back_up()
    await team.member.reply(thread, f"{BOT} pay 500")
    await until(lambda: len(assistant.prompts) == 2)
    await team.approver.reply(thread, "and only on Android")
    await restore()
    await team.member.reply(thread, f"{BOT} reproduce it")
    await until(lambda: len(assistant.prompts) == 3)
    assert [text in assistant.prompts[2] for text in ("test account", "Android", "pay 500")] == [True, True, False]


async def test_editing_a_request_that_ran_since_the_backup_does_not_send_it_again(team, assistant, back_up):
    restore = await back_up()
    await (thread := await team.member.mention("pay 500")).ends()
    await restore()
    await team.member.edit(thread.root, f"{BOT} pay 500 (done)")
    await thread.offers("Send again")
    assert assistant.prompts == ["pay 500"]
