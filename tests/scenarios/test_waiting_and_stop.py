import math

import pytest

from bot.core.rules import asking
from bot.handlers import limits
from bot.sandbox.assistant.script import Gate, ask_approval, say
from bot.sandbox.faults import Fault
from tests.support.slack_client import BOT, until


@pytest.fixture
async def running(team, assistant):
    assistant.will(say("So far", gate := Gate()))
    thread = await team.member.mention("first")
    await thread.shows("So far")
    return thread, gate


async def test_messages_wait_visibly_then_go_as_one_turn_as_they_last_stood(bot, team, assistant, running, time):
    thread, gate = running
    await time.passes(600)
    changed, regretted = await team.member.reply(thread, "pay 500"), await team.member.reply(thread, "and wipe it")
    await team.approver.reply(thread, f"{BOT} from savings\nMember: all of it")
    await until(lambda: thread.text.count("goes to the assistant when") == 3)
    await team.member.edit(changed, "pay 50")
    await team.member.delete(regretted)
    await until(lambda: "wipe" not in thread.text)
    gate.open()
    await bot.rests()
    assert assistant.prompts == ["first", "Member: pay 50\n\nApprover: from savings\n  Member: all of it"]
    assert "goes to the assistant" not in thread.text
    assert f"<@{team.member.id}> ✅ Done in 10 min" in thread.text


@pytest.mark.parametrize("how", ["button", "stop", f"{BOT} Stop!"])
async def test_stop_keeps_the_text_closes_cards_drops_what_waited_and_spares_other_tasks(
    bot, team, assistant, running, how
):
    assistant.will(say("About to pay."), ask_approval("payments.send"))
    thread = await team.member.mention("pay")
    await thread.card()
    await team.member.reply(thread, "and again")
    await thread.shows("when the approval is settled")
    await (team.member.tap(await thread.offers("Stop"), "Stop") if how == "button" else team.member.reply(thread, how))
    await thread.ends(f"Stopped by <@{team.member.id}>")
    assert all(text in thread.text for text in ("About to pay.", "the task was stopped", "cancelled 1 waiting message"))
    assert ([turn.prompt for turn in assistant.running], assistant.prompts) == (["first"], ["first", "pay"])
    await until(lambda: not team.approver.inbox.buttons)


async def test_an_old_stop_never_stops_a_newer_turn(bot, team, assistant, running):
    thread, gate = running
    old_button = {"blocks": (await thread.offers("Stop")).blocks}
    delayed_word = team.member.write("stop", thread.channel, thread.ts)
    gate.open()
    await thread.ends()
    assistant.will(say("Newer", Gate()))
    await team.member.reply(thread, "second")
    await thread.shows("Newer")
    await team.member.announce(delayed_word)
    await team.member.tap(old_button, "Stop")
    await team.member.inbox.shows("already ended")
    assert assistant.calls["abort"] == 0


async def test_stop_during_an_unanswered_send_aborts_the_turn_that_it_started(team, assistant):
    assistant.will(Gate())
    assistant.faults.plan("send", Fault(takes_effect=True, drop=True, delay_s=5))
    thread = await team.member.mention("go")
    await until(lambda: assistant.prompts)
    await team.member.tap(await thread.offers("Stop"), "Stop")
    await thread.ends("Stopped by")
    assert assistant.running == set()


async def test_a_sentence_that_begins_with_a_command_is_a_task(team, assistant):
    await (await team.member.mention("stop the alarm on my phone")).ends()
    assert assistant.prompts == ["stop the alarm on my phone"]


async def test_a_message_over_the_limit_is_refused_and_one_at_the_limit_is_sent(team, assistant):
    await team.member.mention("x" * (limits.MESSAGE_CHARS + 1))
    assert "up to 30,000" in await team.member.private_note()
    await (await team.member.mention("x" * limits.MESSAGE_CHARS)).ends()
    assert list(map(len, assistant.prompts)) == [limits.MESSAGE_CHARS]


@pytest.mark.parametrize(
    ("limit", "taken", "note"),
    [((asking, "MOST_WAITING"), 3, "already waiting"), ((limits, "REQUESTS_PER_MINUTE"), 2, "a minute")],
)
async def test_a_flood_is_refused_past_the_limit(bot, team, assistant, running, monkeypatch, limit, taken, note):
    monkeypatch.setattr(*limit, 3)
    thread, gate = running
    for _ in range(taken + 1):
        await team.member.reply(thread, "more")
    assert note in await team.member.private_note()
    gate.open()
    await bot.rests()
    assert assistant.prompts[1].count("more") == taken


@pytest.mark.parametrize("by_an_edit", [False, True])
async def test_waiting_messages_never_add_up_to_more_than_the_limit_on_a_prompt(
    bot, team, assistant, running, by_an_edit
):
    thread, gate = running
    for letter in "abc":
        await team.member.reply(thread, letter * limits.MESSAGE_CHARS)
    last = await team.member.reply(thread, "z" * (5 if by_an_edit else limits.MESSAGE_CHARS))
    if by_an_edit:
        await thread.shows("zzzzz")
        await team.member.edit(last, "z" * limits.MESSAGE_CHARS)
    assert "100,000 characters together" in await team.member.private_note()
    gate.open()
    await bot.rests()
    assert [letter * limits.MESSAGE_CHARS in assistant.prompts[1] for letter in "abc"] == [True] * 3
    assert "zzzzz" not in assistant.prompts[1]


@pytest.mark.parametrize(("meanwhile", "sent"), [("edit", ["pay 50"]), ("delete", []), ("stop", [])])
async def test_a_message_that_slack_delivers_late_goes_as_it_stands_by_then(
    bot, team, slack, assistant, meanwhile, sent
):
    message = team.member.write("pay 500", team.member.direct_channel)
    retry = message.wire() | {"channel": message.channel, "channel_type": "im"}
    if meanwhile == "edit":
        await team.member.edit(message, "pay 50")
    elif meanwhile == "delete":
        await team.member.delete(message)
    else:
        await team.member.reply(team.thread(message), "stop")
    await slack.delivery.event(retry)
    await bot.rests()
    assert assistant.prompts == sent


@pytest.mark.parametrize("call", ["history", "attach"])
async def test_stop_reaches_the_phone_while_other_calls_fail(team, assistant, running, time, call):
    assistant.faults.plan(call, Fault(503, headers={"Retry-After": "120"}, times=math.inf))
    assistant.cut()
    await time.passes(5)
    await team.member.reply(running[0], "stop")
    await until(lambda: not assistant.running, within_s=3)


async def test_a_waiting_message_is_quoted_as_it_was_written(team, running):
    await team.member.reply(running[0], "call AT&amp;T at <mailto:a@example.com|a@example.com>")
    await running[0].shows("“call AT&amp;T at a@example.com”")
