"""Turns that start or resume in a task's session while the bot is not following it."""

import math

import pytest

from bot.sandbox.assistant.script import Gate, ask_approval, ask_question, emit, end, question, say, use_tool
from bot.sandbox.faults import Fault
from tests.support.slack_client import BOT, labels, until, words

PAYMENT = ask_approval("payments.send", "Pay the secret supplier", amount=500)
NOTICED_WITHIN_S = 30


@pytest.fixture
async def resting(bot, team, assistant):
    """A finished task's thread, and its session."""
    thread = await team.member.mention("hello")
    await thread.ends()
    await bot.rests()
    [session] = assistant.sessions.values()
    return thread, session


@pytest.fixture
async def cut_off(bot, team, assistant):
    assistant.will(say("Before."), end("aborted-shutdown"))
    thread = await team.member.mention("go")
    await thread.ends("did not resume")
    await bot.rests()
    [session] = assistant.sessions.values()
    return thread, session


def resume(assistant, session, *steps):
    turn = session.turns[-1]
    turn.outcome, turn.frames = None, [{"type": "start"}]
    assistant.running.add(turn)
    assistant.play(turn, steps)


def everything_said_in(slack, thread):
    return [str(message) for message in slack.workspace.threads[thread.channel, thread.ts]]


async def test_a_turn_that_resumes_late_is_followed_with_its_text_and_its_approval(team, assistant, time, cut_off):
    thread, session = cut_off
    await time.passes(90)
    resume(assistant, session, say("After."), PAYMENT, say("Paid."))
    card = await thread.offers("Allow once", NOTICED_WITHIN_S)
    assert f"Asked by <@{team.member.id}>" in words(card)
    assert "Continue" not in thread.buttons
    await team.approver.tap(card, "Allow once")
    await thread.ends()
    assert (thread.reply, assistant.prompts) == (["Before.", "After.", "Paid."], ["go"])
    assert thread.reactions == ["white_check_mark"]


@pytest.mark.parametrize("bot_is_down", [False, True])
async def test_a_turn_that_resumes_and_ends_between_two_lists_is_not_lost(bot, assistant, cut_off, bot_is_down):
    thread, session = cut_off
    if bot_is_down:
        await bot.stop()
    resume(assistant, session, say("After."))
    await until(lambda: not session.running)
    if bot_is_down:
        await bot.start()
    await thread.ends()
    assert thread.reply == ["Before.", "After."]


async def test_a_resumed_turn_that_begins_its_text_anew_is_shown_whole(assistant, cut_off):
    thread, session = cut_off
    session.turns[-1].parts.clear()
    resume(assistant, session, say("Starting over, from the top."))
    await thread.ends()
    assert thread.reply == ["Before.", "Starting over, from the top."]


async def test_a_turn_that_resumes_after_a_stop_is_aborted(team, assistant, cut_off):
    thread, session = cut_off
    await team.member.reply(thread, "stop")
    await thread.shows("I'll stop it")
    resume(assistant, session, PAYMENT)
    await thread.ends(f"Stopped by <@{team.member.id}>")
    assert (session.turns[-1].outcome, assistant.decisions) == ("aborted-fe", [])


async def test_continue_on_a_turn_that_has_just_resumed_follows_it_first(bot, team, assistant, cut_off):
    thread, session = cut_off
    assistant.faults.plan("list", Fault(503, times=math.inf))
    resume(assistant, session, say("After."), gate := Gate())
    await team.member.tap(await thread.offers("Continue"), "Continue")
    await thread.shows("After.")
    assert assistant.prompts == ["go"]
    gate.open()
    await bot.rests()
    assert thread.reply == ["Before.", "After.", "Done."]


@pytest.mark.parametrize("with_a_prompt", [True, False])
async def test_another_turn_after_one_that_was_cut_off_is_not_taken_for_it(bot, assistant, cut_off, with_a_prompt):
    thread, session = cut_off
    turn = assistant.start_turn(session, "private" if with_a_prompt else "", [say("Secret."), gate := Gate()])
    turn.source = "workflow"
    await thread.shows("started outside Slack")
    gate.open()
    await bot.rests()
    await bot.restart()
    await bot.rests()
    assert thread.reply == ["Before."]
    assert thread.buttons == ["Continue"]


async def test_an_outside_turn_gets_only_a_status_line_and_its_approval_goes_to_approvers(
    bot, team, slack, assistant, resting
):
    thread, session = resting
    before, tool_done = thread.text, Gate()
    file = emit({"type": "file", "url": "https://example.com/secret.png", "mediaType": "image/png"}, in_history=True)
    steps = [say("A secret plan."), file, use_tool("secret_tool", tool_done), PAYMENT, say("The secret is paid.")]
    assistant.start_turn(session, "a secret request", steps)
    await thread.shows("Working on a turn that was started outside Slack", NOTICED_WITHIN_S)
    tool_done.open()
    card = await team.approver.inbox.card()
    assert "Started outside Slack" in words(card)
    await thread.shows(f"is waiting for <@{team.approver.id}> to decide")
    await team.approver.open_home()
    await team.approver.home("secret supplier")
    assert thread.buttons == ["Stop", "Show screen"]
    assert "secret" not in str(everything_said_in(slack, thread))

    await bot.restart()
    await team.approver.tap(card, "Allow once")
    await team.approver.inbox.shows("Allowed once")
    await bot.rests()
    assert assistant.decisions == ["once"]
    assert (thread.text, thread.reactions) == (before, ["white_check_mark"])
    assert "secret" not in str(bot.query("SELECT * FROM tasks"))


async def test_in_a_direct_message_an_outside_approval_reaches_the_approver_who_owns_it(bot, team, assistant):
    thread = await team.approver.dm("hello")
    await bot.rests()
    [session] = assistant.sessions.values()
    assistant.start_turn(session, "from the dashboard", [PAYMENT])
    await team.approver.tap(await team.approver.inbox.card(), "Reject")
    await bot.rests()
    assert assistant.decisions == ["reject"]
    assert "supplier" not in thread.text


async def test_an_outside_question_is_left_to_mobilerun(bot, team, assistant, time, resting):
    thread, session = resting
    turn = assistant.start_turn(session, "private", [ask_question(question("Which secret?", "This one"))])
    await thread.shows("has a question. Answer it in Mobilerun")
    await team.member.open_home()
    await team.member.reply(thread, "Friday")
    assert labels(await thread.shows("Friday")) == ["Stop and send this"]
    await time.passes(700)
    assert "secret" not in words(await team.member.home()) + team.member.inbox.text + thread.text
    assert team.member.inbox.messages == []
    assistant.resolve(next(iter(turn.cards)), "answered in the dashboard")
    await until(lambda: assistant.prompts == ["hello", "Friday"])
    await bot.rests()
    assert "secret" not in str(bot.query("SELECT * FROM audit")) + thread.text


@pytest.mark.parametrize("noticed_yet", [True, False])
async def test_status_and_stop_are_true_for_an_outside_turn(bot, team, assistant, resting, noticed_yet):
    thread, session = resting
    if not noticed_yet:
        assistant.faults.plan("list", Fault(503, times=math.inf))
    first = assistant.start_turn(session, "private", [Gate()])
    if noticed_yet:
        await thread.shows("started outside Slack")
    await team.member.reply(thread, f"{BOT} status")
    await until(lambda: thread.text.count("started outside Slack") == 2)
    first.end("completed")
    await bot.rests()

    second = assistant.start_turn(session, "private", [PAYMENT])
    if noticed_yet:
        await team.approver.inbox.card()
    await team.member.reply(thread, "stop")
    await thread.ends(f"Stopped by <@{team.member.id}>")
    assert second.outcome == "aborted-fe"


async def test_an_outside_turn_is_not_aborted_because_the_thread_is_gone(team, slack, assistant, logs, resting):
    thread, session = resting
    slack.workspace.channels[thread.channel] = "is_archived"
    turn = assistant.start_turn(session, "private", [PAYMENT])
    await team.approver.tap(await team.approver.inbox.card(), "Allow once")
    await until(lambda: turn.outcome)
    assert (turn.outcome, assistant.decisions) == ("completed", ["once"])
    logs[:] = [entry for entry in logs if entry.get("code") != "is_archived"]


async def test_sessions_of_no_task_and_those_left_by_new_are_not_read(bot, team, assistant, time, resting):
    thread, session = resting
    await team.member.reply(thread, f"{BOT} new")
    await bot.rests()
    other = assistant.sessions[assistant.create({"title": "someone's own chat"})["session"]["id"]]
    reads = assistant.calls["history"]
    for each in (session, other):
        assistant.start_turn(each, "private", [PAYMENT])
    await time.passes(2 * NOTICED_WITHIN_S)
    assert (assistant.calls["history"], team.approver.inbox.messages) == (reads, [])


async def test_a_look_that_fails_is_tried_again_but_a_refusal_is_not(assistant, time, cut_off):
    thread, session = cut_off
    assistant.faults.plan("history", Fault(503, times=2))
    resume(assistant, session, say("After."))
    await thread.ends(within_s=100)
    assistant.faults.plan("history", Fault(400, times=math.inf))
    assistant.start_turn(session, "private", [Gate()])
    await time.passes(NOTICED_WITHIN_S)
    reads = assistant.calls["history"]
    await time.passes(3 * NOTICED_WITHIN_S)
    assert assistant.calls["history"] == reads


@pytest.mark.parametrize("cancelled_by", [None, "Cancel", "stop"])
async def test_a_send_that_turns_up_after_all_is_followed_or_if_cancelled_aborted(
    bot, team, assistant, resting, cancelled_by
):
    thread, session = resting
    assistant.faults.plan("send", Fault(delay_s=600, drop=True))
    await team.member.reply(thread, "pay 500")
    await until(lambda: assistant.calls["send"] == 2)
    await bot.restart()
    held = await thread.offers("Send again", 100)
    if cancelled_by:
        await (team.member.tap(held, "Cancel") if cancelled_by == "Cancel" else team.member.reply(thread, "stop"))
    await bot.rests()

    turn = assistant.start_turn(session, "pay 500", [say("Paying."), PAYMENT])
    if cancelled_by:
        await thread.ends(f"Stopped by <@{team.member.id}>")
        assert turn.outcome == "aborted-fe"
    else:
        assert f"Asked by <@{team.member.id}>" in words(await thread.card())
        await until(lambda: "Send again" not in thread.buttons)
    assert assistant.calls["send"] == 2


@pytest.mark.parametrize("ours_ends", ["completed", "aborted-workflow", "aborted-shutdown"])
async def test_a_workflow_turn_with_no_prompt_right_after_ours_stays_out_of_the_thread(
    bot, team, assistant, time, ours_ends
):
    assistant.will(say("Ours."), Gate())
    thread = await team.member.mention("go")
    await thread.shows("Ours.")
    [session] = assistant.sessions.values()
    if ours_ends == "completed":
        await bot.stop()
    session.turns[-1].end(ours_ends)
    await time.passes(10 if ours_ends == "aborted-shutdown" else 0)
    assistant.start_turn(session, "", [say("Secret."), PAYMENT]).source = "workflow"
    if ours_ends == "completed":
        await bot.start()
    assert "Started outside Slack" in words(await team.approver.inbox.card())
    assert "secret" not in thread.text.lower()


async def test_a_turn_that_resumes_under_a_new_id_is_followed(assistant, cut_off):
    thread, session = cut_off
    assistant.start_turn(session, "", [say("After.")])
    await thread.ends()
    assert thread.reply == ["Before.", "After."]


async def test_a_telegram_turn_after_an_unanswered_send_stays_out_of_the_thread(team, assistant, resting):
    thread, session = resting
    assistant.faults.plan("send", Fault(504))
    await team.member.reply(thread, "what time is it")
    await until(lambda: assistant.calls["send"] == 2)
    assistant.start_turn(session, "private", [say("Secret."), PAYMENT]).source = "telegram"
    await team.approver.inbox.offers("Allow once", 100)
    assert "secret" not in thread.text.lower()
    assert "Send again" in thread.buttons


async def test_a_cancelled_request_that_is_typed_into_the_dashboard_is_not_aborted(bot, team, assistant, resting):
    thread, session = resting
    assistant.faults.plan("send", Fault(504, delay_s=600))
    await team.member.reply(thread, "pay 500")
    await until(lambda: assistant.calls["send"] == 2)
    await bot.restart()
    await team.member.tap(await thread.offers("Send again", 100), "Cancel")
    await bot.rests()
    turn = assistant.start_turn(session, "pay 500", [say("Secret."), PAYMENT])
    turn.source = "cloud"
    await team.approver.inbox.card()
    assert (turn.outcome, "Secret" in thread.text) == (None, False)


async def test_an_old_stop_spares_an_outside_turn_that_began_later(bot, team, assistant, time, resting):
    thread, session = resting
    await bot.stop()
    await team.member.reply(thread, "stop")
    await time.passes(400)
    turn = assistant.start_turn(session, "private", [Gate()])
    await bot.start()
    await bot.caught_up()
    await time.passes(10)
    assert turn.outcome is None


async def test_a_resumed_turn_whose_look_failed_is_not_lost_by_a_restart(bot, assistant, time, cut_off):
    thread, session = cut_off
    assistant.faults.plan("history", Fault(503, times=math.inf))
    resume(assistant, session, say("After."))
    await time.passes(NOTICED_WITHIN_S)
    await bot.stop()
    assistant.faults.clear()
    await bot.start()
    await thread.shows("After.")


async def test_an_outside_approval_that_a_person_cannot_see_holds_up_no_message_of_theirs(bot, team, assistant):
    await team.member.dm("hello")
    await bot.rests()
    assistant.start_turn(next(iter(assistant.sessions.values())), "private", [PAYMENT])
    await team.approver.inbox.card()
    await (await team.member.dm("something else")).ends()
