"""What the bot asks of Mobilerun stays small when sessions, turns or the number of cards are large."""

import math

import pytest

from bot.assistant import client
from bot.runtime import polling, session_list
from bot.runtime.live import TROUBLE_AFTER_S
from bot.sandbox.assistant.script import Gate, ask_approval, leave_note, say
from bot.sandbox.faults import Fault
from tests.support.bulk import add_past_turns, add_sessions, screenshot
from tests.support.slack_client import until


@pytest.fixture
def limits(assistant):
    """The `limit` of each read of history."""
    asked = []
    assistant.faults.plan("history", Fault(times=math.inf, when=lambda call: asked.append(int(call["limit"]))))
    return asked


@pytest.fixture
async def waiting(team, assistant):
    assistant.improvise = lambda prompt: [ask_approval("a.b")] if prompt == "pay" else [say("Done.")]
    threads = [await team.member.mention("pay", team.channel(f"C0ROOM{number:03d}")) for number in range(6)]
    for thread in threads:
        await thread.card()
    return threads


async def test_a_small_turn_reads_only_the_end_of_a_long_session(bot, team, assistant, limits):
    thread = await team.member.mention("one")
    await bot.rests()
    add_past_turns(assistant, *assistant.sessions.values(), 40, 10)
    limits.clear()
    await team.member.reply(thread, "two")
    await bot.rests()
    assert (thread.reply, max(limits)) == (["Done.", "Done."], 3)


async def test_a_page_grows_until_it_holds_the_whole_turn(bot, team, assistant, limits):
    thread = await team.member.mention("one")
    await bot.rests()
    assistant.will(gate := Gate(), say("The answer."), *[leave_note("tool_error", "A slip.")] * 10)
    await team.member.reply(thread, "two")
    await until(lambda: assistant.running)
    await bot.stop()
    gate.open()
    limits.clear()
    await bot.start()
    await bot.rests()
    assert (thread.reply, "incomplete" in thread.text, limits) == (["Done.", "The answer."], False, [3, 9, 27])


async def test_slow_steps_are_not_each_taken_for_a_dead_stream(team, assistant):
    assistant.will(*[screenshot(10, takes_s=20)] * 20, say("Done."))
    await (await team.member.mention("go")).ends(within_s=500)
    assert assistant.calls["history"] <= 3


async def test_open_cards_share_one_budget_of_checks(assistant, time, waiting, monkeypatch):
    monkeypatch.setattr(polling, "ONE_EVERY_S", 60)
    await time.passes(5)
    assistant.calls.clear()
    await time.passes(170)
    assert (assistant.calls["history"], assistant.calls["attach"]) == (3, 0)


async def test_a_turn_that_dies_behind_a_silent_stream_is_noticed_in_the_list(assistant, time, waiting, monkeypatch):
    monkeypatch.setattr(polling, "ONE_EVERY_S", 3600)
    await time.passes(20)
    assistant.silence_streams()
    for turn in list(assistant.running):
        turn.end("error")
    await time.passes(session_list.EVERY_S + 10)
    assert ["hit an error" in thread.text for thread in waiting] == [True] * 6


async def test_in_an_outage_one_turn_tries_for_all_but_no_person_is_held(team, assistant, time, waiting, monkeypatch):
    for call in ("history", "attach"):
        assistant.faults.plan(call, Fault(503, times=math.inf))
    assistant.cut()
    await time.passes(10)
    assistant.calls.clear()
    await time.passes(60)
    assert 10 <= assistant.calls.total() <= 20

    monkeypatch.setattr(polling, "ONE_EVERY_S", 3600)
    await time.passes(10)
    await team.member.tap(await waiting[0].offers("Stop"), "Stop")
    await until(lambda: assistant.calls["abort"], 3)
    await team.approver.tap(await waiting[1].card(), "Reject")
    await until(lambda: assistant.decisions == ["reject"], 15)
    assistant.faults.clear()
    await (await team.member.mention("go")).ends(within_s=5)
    await until(lambda: len(assistant.streams) == 4, 15)


async def test_streams_that_drop_in_an_outage_all_say_so_but_do_not_each_try_history(assistant, time, waiting):
    await time.passes(5)
    tried = set()
    assistant.faults.plan("attach", Fault(503, times=math.inf))
    assistant.faults.plan("history", Fault(503, times=math.inf, when=lambda call: not tried.add(call["sessionId"])))
    assistant.cut()
    await time.passes(5)
    assert len(tried) < len(waiting)
    await until(lambda: all("isn't answering" in thread.text for thread in waiting), TROUBLE_AFTER_S + 5)
    assistant.faults.clear()
    await until(lambda: len(assistant.streams) == len(waiting), 15)


async def test_a_long_session_list_is_read_less_often_and_holds_up_no_turn(team, assistant, time, monkeypatch):
    monkeypatch.setattr(session_list, "SESSIONS_A_SECOND", 1)
    add_sessions(assistant, 200)
    await time.passes(25)
    assistant.calls.clear()
    thread = await team.member.mention("one")
    await thread.ends(within_s=5)
    await team.member.reply(thread, "two")
    await until(lambda: thread.text.count("Done in") == 2, 5)
    await time.passes(250)
    assert assistant.calls["list"] == 1


async def test_history_past_the_limit_is_said_once_and_the_stream_still_carries_the_turn(
    bot, team, assistant, logs, monkeypatch
):
    monkeypatch.setattr(client, "MOST_HISTORY_BYTES", 2**20)
    assistant.will(screenshot(2**20), ask_approval("a.b"), say("Paid."))
    thread = await team.member.mention("pay")
    await team.approver.tap(await thread.card(), "Allow once")
    await thread.ends(within_s=120)
    assert (thread.reply, thread.text.count("over 1 MB"), assistant.calls["history"]) == (["Paid."], 1, 1)
    assert any(entry.get("limit_mb") == 1 for entry in logs)
