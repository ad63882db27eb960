import math

import pytest

from bot.assistant import stream
from bot.sandbox.assistant.script import (
    Gate,
    ask_approval,
    ask_question,
    emit,
    end,
    leave_note,
    question,
    say,
    wait,
    waking,
)
from bot.sandbox.faults import Fault
from tests.support.slack_client import until, words


def only_session(assistant):
    [session] = assistant.sessions.values()
    return session


@pytest.mark.parametrize(
    ("outcome", "shown", "continues"),
    [
        ("completed", "Done in", False),
        ("error", "hit an error", True),
        ("aborted-budget", "used up its budget", True),
        ("aborted-hard-limit", "hard limit", True),
        ("aborted-fe", "Stopped outside Slack", False),
        ("aborted-workflow", "An automation took over", False),
        ("aborted-shutdown", "did not resume", True),
        ("<!channel>", "ended as “&lt;!channel&gt;”", True),
    ],
)
async def test_each_outcome_is_named_and_none_is_retried_silently(bot, team, assistant, outcome, shown, continues):
    assistant.will(say("So far."), end(outcome))
    thread = await team.member.mention("go")
    await thread.ends(shown, within_s=120)
    await bot.rests()
    assert (thread.reply, assistant.prompts) == (["So far."], ["go"])
    assert (thread.buttons == ["Continue"], thread.reactions == ["x"]) == (continues, continues)


async def test_continue_nudges_once_and_never_repeats_the_instruction(bot, team, assistant):
    assistant.will(say("So far."), end("error"))
    thread = await team.member.mention("pay the venue")
    ending = await thread.offers("Continue")
    stale = {"blocks": ending.blocks}
    await bot.rests()
    await team.member.tap(ending, "Continue")
    await team.member.tap(stale, "Continue")
    await bot.rests()
    assert ["still on it" in prompt and "venue" not in prompt for prompt in assistant.prompts] == [False, True]
    assert thread.buttons == []


async def test_a_turn_that_mobilerun_resumes_after_its_restart_is_followed(team, assistant, time):
    assistant.will(say("Before."), end("aborted-shutdown"))
    thread = await team.member.mention("go")
    await time.passes(10)
    turn = only_session(assistant).turns[0]
    turn.outcome, turn.frames = None, [{"type": "start"}]
    assistant.running.add(turn)
    assistant.play(turn, [say("After."), ask_approval("a.b")])
    await team.approver.tap(await thread.card(), "Allow once")
    await thread.ends()
    assert thread.reply == ["Before.\n\nAfter."]


@pytest.mark.parametrize(("deaths", "ending"), [(1, "Done in"), (9, "failed to start")])
async def test_a_turn_that_dies_at_birth_is_nudged_a_bounded_number_of_times(team, assistant, deaths, ending):
    for _ in range(deaths):
        assistant.will(end("error"))
    await (await team.member.mention("pay the venue")).ends(ending)
    assert ["venue" in prompt for prompt in assistant.prompts] == [True, False, False][: deaths + 1]


@pytest.mark.parametrize("trouble", ["cut", "silent", "no replay"])
async def test_a_reply_and_its_card_survive_a_broken_stream(team, assistant, trouble):
    assistant.will(say("One", gate := Gate(), " two."), ask_approval("a.b"), say("Three."))
    thread = await team.member.mention("go")
    await thread.shows("One")
    if trouble == "no replay":
        assistant.faults.plan("attach", Fault(503, headers={"Retry-After": "2"}, times=math.inf))
    assistant.silence_streams() if trouble == "silent" else assistant.cut()
    gate.open()
    await team.approver.tap(await thread.card(), "Allow once")
    await thread.ends()
    assert (thread.reply, assistant.prompts) == (["One two.", "Three."], ["go"])


async def test_a_card_waits_for_hours_without_a_timeout_or_much_polling(team, assistant, time):
    assistant.will(ask_approval("a.b"))
    thread = await team.member.mention("go")
    card = await thread.card()
    await time.passes(900)
    time.skip(12 * 3600)
    assert assistant.calls["history"] < 15
    await team.approver.tap(card, "Allow once")
    await thread.ends("Done in 12 h")


async def test_a_frame_over_the_limit_turns_to_history(team, assistant, monkeypatch):
    monkeypatch.setattr(stream, "MAX_FRAME_BYTES", 1000)
    assistant.will(emit({"type": "data-blob", "data": "x" * 3_000_000}), say("Past it."), ask_approval("a.b"))
    thread = await team.member.mention("go")
    await thread.card()
    assert (thread.reply, assistant.calls["attach"]) == (["Past it."], 0)


async def test_a_reply_recovered_from_truncated_history_says_that_it_may_be_incomplete(team, assistant):
    assistant.will(say("Start.", gate := Gate()), say("Lost middle."), say("The end."))
    thread = await team.member.mention("go")
    await thread.shows("Start.")
    assistant.silence_streams()
    gate.open()
    await until(lambda: not assistant.running)
    del only_session(assistant).turns[0].parts[:2]
    assistant.quirks.history_window = 1
    await thread.ends("may be incomplete")
    assert "\n\n".join(thread.reply) == "Start.\n\nThe end."


@pytest.mark.parametrize("arrives", [True, False])
async def test_a_send_with_no_clear_answer_reaches_the_assistant_once_even_if_its_text_is_a_repeat(
    bot, team, assistant, arrives
):
    thread = await team.member.mention("again")
    await bot.rests()
    assistant.faults.plan("send", Fault(takes_effect=arrives, drop=True))
    await team.member.reply(thread, "again")
    await bot.rests()
    assert (assistant.prompts, thread.reply) == (["again", "again"], ["Done.", "Done."])


async def test_a_send_that_history_cannot_vouch_for_waits_for_a_person(bot, team, assistant):
    thread = await team.member.mention("one")
    await bot.rests()
    assistant.quirks.history_window = 1
    assistant.faults.plan("send", Fault(takes_effect=True, drop=True))
    await team.member.reply(thread, "two")
    await thread.shows("can't tell whether this reached")
    assert assistant.prompts == ["one", "two"]


async def test_a_lost_answer_to_creating_a_session_makes_no_second_one(team, assistant):
    assistant.faults.plan("create", Fault(takes_effect=True, drop=True))
    await (await team.member.mention("go")).ends()
    assert (len(assistant.sessions), assistant.calls["create"]) == (1, 2)


@pytest.mark.parametrize("seen_in_time", [True, False])
async def test_a_turn_that_someone_else_started_is_followed_before_ours_is_sent(bot, team, assistant, seen_in_time):
    thread = await team.member.mention("one")
    await bot.rests()

    def start_elsewhere(_call=None):
        assistant.start_turn(only_session(assistant), "from the dashboard", [say("Theirs."), ask_approval("a.b")])
        return True

    start_elsewhere() if seen_in_time else assistant.faults.plan("send", Fault(when=start_elsewhere))
    await team.member.reply(thread, "two")
    await team.approver.tap(await team.approver.inbox.card(), "Allow once")
    await bot.rests()
    assert (thread.reply, assistant.prompts) == (["Done.", "Done."], ["one", "two"])
    assert assistant.calls["send"] == (2 if seen_in_time else 3)


async def test_tasks_queue_for_a_slot_in_order_across_a_restart_and_can_be_cancelled(bot, team, assistant):
    assistant.parallel_limit = 1
    assistant.will(gate := Gate())
    await team.member.mention("running")
    await until(lambda: assistant.prompts)
    queued = []
    for place in (1, 2, 3):
        queued.append(await team.member.mention(f"queued {place}"))
        await queued[-1].shows(f"Number {place} in line")
    await bot.restart()
    await team.member.tap(await queued[0].offers("Cancel"), "Cancel")
    await queued[2].shows("Number 2 in line")
    gate.open()
    await team.member.mention("latecomer")
    await bot.rests()
    assert assistant.prompts == ["running", "queued 2", "queued 3", "latecomer"]


@pytest.mark.parametrize("change", [("status", "archived"), ("replaced", True)])
async def test_a_refused_send_goes_to_a_new_session_with_the_thread_quoted(bot, team, assistant, change):
    assistant.will(say("I paid the deposit."))
    thread = await team.member.mention("pay the deposit")
    await bot.rests()
    setattr(only_session(assistant), *change)
    await team.member.reply(thread, "now the rest")
    await bot.rests()
    assert "starting a new one" in thread.text
    handoff = assistant.prompts[1]
    assert all(part in handoff for part in ("verify", "> Member: @Mobilerun pay the deposit", "I paid the deposit."))
    assert (handoff.count("now the rest"), len(assistant.sessions)) == (1, 2)


async def test_a_session_lost_mid_turn_waits_for_a_person(bot, team, assistant):
    assistant.will(say("Paying.", Gate()))
    thread = await team.member.mention("pay")
    await thread.shows("Paying.")
    await team.member.reply(thread, "then tip")
    await thread.shows("goes to the assistant")
    only_session(assistant).replaced = True
    assistant.cut()
    ending = await thread.offers("Continue")
    await bot.rests()
    assert assistant.prompts == ["pay"]
    await team.member.tap(ending, "Continue")
    await until(lambda: len(assistant.prompts) == 2)
    assert ("verify" in assistant.prompts[1], "then tip" in assistant.prompts[1]) == (True, False)


@pytest.mark.parametrize(
    ("status", "advice"), [(402, "top it up"), (401, "MOBILERUN_API_KEY"), (403, "that scope"), (400, "Reword it")]
)
async def test_a_refusal_stops_says_who_must_act_and_keeps_the_request(bot, team, assistant, status, advice):
    assistant.faults.plan("send", Fault(status, {"message": "no"}))
    thread = await team.member.mention("go")
    held = await thread.offers("Send again")
    await bot.rests()
    assert (advice in words(held), assistant.calls["send"]) == (True, 1)
    await team.member.tap(held, "Send again")
    await thread.ends()
    assert assistant.prompts == ["go"]


async def test_sessions_that_keep_vanishing_are_not_replaced_for_ever(team, assistant):
    assistant.faults.plan("send", Fault(404, times=math.inf))
    await (await team.member.mention("go")).offers("Send again")
    assert len(assistant.sessions) == 3


@pytest.mark.parametrize("status", [429, 502])
async def test_a_lasting_outage_is_backed_off_from_and_mentioned(team, assistant, time, status):
    assistant.faults.plan("send", Fault(status, headers={"Retry-After": "3"}, times=math.inf))
    thread = await team.member.mention("go")
    await time.passes(60)
    assert "isn't answering" in thread.text
    assert assistant.calls["send"] < 12
    assistant.faults.clear()
    await thread.ends()
    assert assistant.prompts == ["go"]


async def test_streams_that_keep_closing_are_reopened_with_back_off(team, assistant, time):
    assistant.will(say("One"), Gate())
    await (await team.member.mention("go")).shows("One")
    assistant.faults.plan("attach", Fault(200, times=math.inf))
    assistant.cut()
    await time.passes(60)
    assert 3 < assistant.calls["attach"] < 15


async def test_history_that_lags_behind_a_send_does_not_end_the_turn(bot, team, assistant):
    thread = await team.member.mention("one")
    await bot.rests()
    assistant.faults.plan("history", Fault(200, assistant.history({"sessionId": only_session(assistant).id}), times=3))
    assistant.will(wait(20), say("Second."))
    await team.member.reply(thread, "two")
    await bot.rests()
    assert thread.reply == ["Done.", "Second."]


async def test_a_send_that_turns_up_after_it_was_given_up_is_not_sent_again(bot, team, assistant):
    def the_first_arrives(_call):
        assistant.start_turn(only_session(assistant), "pay", [wait(1), say("Paid.")])
        return True

    assistant.faults.plan("send", Fault(504))
    assistant.faults.plan("send", Fault(when=the_first_arrives))
    thread = await team.member.mention("pay")
    await bot.rests()
    assert (len(only_session(assistant).turns), thread.reply) == (1, ["Paid."])


async def test_a_send_that_history_holds_in_other_words_is_not_sent_again(team, assistant):
    assistant.faults.plan(
        "send", Fault(takes_effect=True, drop=True, when=lambda call: not call.update(message="[api] pay"))
    )
    await (await team.member.mention("pay")).shows("can't tell whether this reached")
    assert assistant.prompts == ["[api] pay"]


async def test_an_edit_never_turns_a_nudge_back_into_the_instruction(bot, team, assistant):
    assistant.will(end("error"))
    assistant.faults.plan("send", Fault(429, times=3, when=lambda call: "still on it" in call["message"]))
    thread = await team.member.mention("pay the venue")
    await until(lambda: assistant.calls["send"] >= 2)
    await team.member.edit(thread.root, thread.root.text)
    await bot.rests()
    assert ["venue" in prompt for prompt in assistant.prompts] == [True, False]


@pytest.mark.parametrize(("call", "status"), [("history", 403), ("attach", 404)])
async def test_a_passing_refusal_during_a_turn_loses_none_of_it(team, assistant, time, call, status):
    assistant.will(say("First.", gate := Gate(), " Second."))
    thread = await team.member.mention("go")
    await thread.shows("First.")
    assistant.faults.plan(call, Fault(status, times=math.inf))
    assistant.cut()
    await time.passes(100)
    assert ("that scope" in thread.text, assistant.calls[call] < 20) == (status == 403, True)
    assistant.faults.clear()
    gate.open()
    await thread.ends(within_s=100)
    assert (thread.reply, assistant.prompts) == (["First. Second."], ["go"])


async def test_a_final_answer_that_only_history_has_is_added_to_what_was_streamed(team, assistant):
    assistant.will(say("A long account of the steps so far.", gate := Gate()), say("It is 42."))
    thread = await team.member.mention("go")
    await thread.shows("so far.")
    assistant.silence_streams()
    gate.open()
    await until(lambda: not assistant.running)
    del only_session(assistant).turns[0].parts[0]
    await thread.ends()
    assert "\n\n".join(thread.reply) == "A long account of the steps so far.\n\nIt is 42."


async def test_a_cancelled_message_is_not_quoted_to_a_new_session(bot, team, assistant):
    assistant.will(Gate())
    thread = await team.member.mention("look")
    await until(lambda: assistant.prompts)
    await team.member.reply(thread, "then wipe it")
    await team.member.reply(thread, "stop")
    await bot.rests()
    only_session(assistant).replaced = True
    await team.member.reply(thread, "again")
    await bot.rests()
    assert ("look" in assistant.prompts[1], "wipe" in assistant.prompts[1]) == (True, False)


async def test_a_failure_note_is_shown_as_text_and_its_turn_alone_is_no_success(bot, team, assistant):
    assistant.will(leave_note("no_progress", "<!here> I made no progress."))
    thread = await team.member.mention("go")
    await thread.shows("&lt;!here&gt; I made no progress.")
    await bot.rests()
    assert ("Done in" in thread.text, thread.reactions, thread.buttons) == (False, ["x"], ["Continue"])
    await team.member.reply(thread, "again")
    await thread.ends()
    assert thread.text.count("no progress") == 1


@pytest.mark.parametrize(("call", "status", "most_calls"), [("create", 400, 1), ("send", 400, 1), ("send", 409, 4)])
async def test_a_refusal_is_logged_without_its_text_and_shown_with_it(
    bot, team, assistant, logs, call, status, most_calls
):
    assistant.faults.plan(call, Fault(status, {"code": "on_hold", "detail": "<!here> Under review"}, times=math.inf))
    thread = await team.member.mention("go")
    held = await thread.offers("Send again")
    await bot.rests()
    assert "&lt;!here&gt; Under review" in words(held)
    assert assistant.calls[call] <= most_calls
    assert any((entry.get("status"), entry.get("code")) == (status, "on_hold") for entry in logs)
    assert "Under review" not in str(logs)


async def test_a_refused_decision_shows_the_reason(team, assistant):
    assistant.will(ask_approval("a.b"))
    assistant.faults.plan("decide", Fault(400, {"detail": "Over the daily limit"}))
    thread = await team.member.mention("go")
    await team.approver.tap(await thread.card(), "Allow once")
    await thread.shows("Over the daily limit")


@pytest.mark.parametrize(("cut", "ending"), [(False, "Done in"), (True, "may still be running")])
async def test_history_that_is_always_refused_is_not_asked_for_ever(bot, team, assistant, cut, ending):
    assistant.will(say("So far."), wait(60))
    assistant.faults.plan("history", Fault(400, {"detail": "Bad limit"}, times=math.inf))
    thread = await team.member.mention("go")
    await thread.shows("So far.")
    if cut:
        assistant.cut()
    await thread.ends(ending, within_s=900)
    await bot.rests()
    assert (thread.reply, "Bad limit" in thread.text) == (["So far."], True)


@pytest.mark.parametrize("status", [400, 410])
async def test_answers_name_their_session_and_arrive_whatever_the_first_history_address_says(team, assistant, status):
    assistant.quirks.history_at_newer_address, assistant.quirks.other_history_address_answers = True, status
    for call in ("decide", "dismiss"):
        assistant.faults.plan(call, Fault(400, when=lambda args: args.get("sessionId") != only_session(assistant).id))
    assistant.will(ask_approval("a.b"), ask_question(question("Day?", "Friday")))
    thread = await team.member.mention("go")
    await team.approver.tap(await thread.card(), "Allow once")
    await team.member.tap(await thread.offers("Dismiss"), "Dismiss")
    await thread.ends("was dismissed")
    assert assistant.decisions == ["once", "dismissed"]


@pytest.mark.parametrize("in_history", [True, False])
async def test_a_turn_that_waits_ten_minutes_for_its_runtime_is_not_over(bot, team, assistant, in_history):
    thread = await team.member.mention("one")
    await bot.rests()
    assistant.will(waking(wait(600), in_history=in_history), say("Awake."))
    await team.member.reply(thread, "two")
    await thread.shows("Awake.", within_s=700)
    await bot.rests()
    assert (thread.reply, assistant.prompts) == (["Done.", "Awake."], ["one", "two"])


@pytest.mark.parametrize("stopped", [True, False])
async def test_a_turn_that_never_gets_an_outcome_is_ended_by_stop_or_in_time(team, assistant, time, stopped):
    assistant.will(waking(Gate()))
    assistant.faults.plan("abort", Fault(200, {"ok": True}, times=math.inf))
    thread = await team.member.mention("go")
    await time.passes(30)
    if stopped:
        await team.member.tap(await thread.offers("Stop"), "Stop")
    await thread.ends("Stopped by" if stopped else "did not say how", within_s=15 if stopped else 900)
    assert bool(assistant.calls["abort"]) == stopped


async def test_a_send_that_takes_ten_minutes_to_open_is_made_once(team, assistant):
    assistant.faults.plan("send", Fault(delay_s=600))
    await (await team.member.mention("go")).ends(within_s=700)
    assert assistant.calls["send"] == 1


async def test_a_send_that_a_gateway_gave_up_on_while_the_runtime_woke_is_not_repeated(team, assistant):
    assistant.will(waking(wait(300), in_history=False), say("Awake."))
    assistant.faults.plan("send", Fault(504, takes_effect=True, delay_s=60))
    thread = await team.member.mention("go")
    await thread.ends(within_s=400)
    assert (thread.reply, assistant.calls["send"]) == (["Awake."], 1)
