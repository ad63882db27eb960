"""Events that are handled side by side, and calls that overlap, must not overtake each other."""

import math

from bot.sandbox.assistant.script import Gate, ask_approval, end, say
from bot.sandbox.faults import Fault
from bot.store.errors import StoreError
from bot.store.inbox import Inbox
from tests.support.slack_client import BOT, until


def slow_look_up(slack, person, seconds=1):
    slack.faults.plan("users.info", Fault(delay_s=seconds, when=lambda args: args.get("user") == person.id))


async def test_an_approvers_stop_ends_a_request_whose_author_is_being_looked_up(team, slack, assistant, time):
    assistant.will(Gate())
    slow_look_up(slack, team.member)
    thread = await team.member.mention("wipe the phone")
    await team.approver.reply(thread, "stop")
    await time.passes(30)
    assert not assistant.running, (str(thread), team.approver.notes)


async def test_a_stop_ends_a_continue_whose_author_is_being_looked_up(team, slack, assistant, time):
    assistant.will(say("Half"), end("error"))
    assistant.will(Gate())
    thread = await team.member.mention("pay")
    button = await thread.offers("Continue")
    await time.passes(60)
    slow_look_up(slack, team.member)
    await team.member.tap(button, "Continue")
    await team.approver.reply(thread, "stop")
    await time.passes(30)
    assert not assistant.running, team.approver.notes


async def test_someone_who_joins_during_the_first_look_up_is_noticed(team, slack, assistant, time):
    slow_look_up(slack, team.member)
    thread = await team.member.mention("check the balance")
    await team.approver.reply(thread, "shall I pay the venue?")
    await thread.ends()
    await team.member.reply(thread, "yes, pay them")
    await time.passes(30)
    assert assistant.prompts == ["check the balance"]


async def test_an_allow_does_not_overtake_an_earlier_reject(bot, team, slack, assistant, time):
    careful = team.hire("Careful")
    slack.workspace.groups["S0FINANCE1"] = [careful.id]
    await bot.restart(APPROVERS=f"{team.approver.id},S0FINANCE1")
    assistant.will(ask_approval("payments.send"))
    thread = await team.member.mention("pay")
    card = await thread.card()
    await time.passes(55)
    slack.faults.plan("usergroups.users.list", Fault(delay_s=1))
    await careful.tap(card, "Reject")
    await team.approver.tap(card, "Allow once")
    await until(lambda: assistant.decisions)
    assert assistant.decisions == ["reject"]


async def test_stop_aborts_a_second_turn_whose_send_had_no_answer_while_history_is_down(team, assistant, time):
    assistant.will(ask_approval("payments.send"))
    assistant.will(Gate())
    thread = await team.member.mention("first")
    card = await thread.card()
    await team.member.reply(thread, "second")
    await thread.shows("goes to the assistant")
    assistant.faults.plan("send", Fault(takes_effect=True, drop=True, delay_s=1))
    await team.approver.tap(card, "Allow once")
    await until(lambda: len(assistant.prompts) == 2)
    assistant.faults.plan("history", Fault(503, times=math.inf))
    named = []
    assistant.faults.plan("abort", Fault(when=lambda args: named.append(args.get("expectedTurnId"))))
    await team.member.reply(thread, "stop")
    await time.passes(60)
    first = next(iter(assistant.sessions.values())).turns[0]
    assert not assistant.running, f"{named.count(first.id)} of {len(named)} aborts named the first turn"


async def test_a_slow_send_that_stop_hung_up_on_is_not_called_unsent(team, assistant, time):
    assistant.will(Gate())
    assistant.faults.plan("send", Fault(delay_s=90))
    thread = await team.member.mention("wipe the phone")
    await until(lambda: assistant.calls["send"])
    await team.member.reply(thread, "stop")
    await time.passes(150)
    assert not (assistant.running and "won't get" in thread.text), str(thread)


async def test_a_slow_send_that_a_restart_hung_up_on_is_not_doubled(bot, team, assistant, time):
    assistant.faults.plan("send", Fault(delay_s=90))
    await team.member.mention("pay")
    await until(lambda: assistant.calls["send"])
    await bot.restart()
    await time.passes(150)
    assert assistant.prompts == ["pay"]


async def test_a_request_that_stop_overtook_is_not_quoted_later(team, slack, assistant, time):
    assistant.will(say("So far", Gate()))
    thread = await team.member.mention("first")
    await thread.shows("So far")
    await time.passes(60)
    slow_look_up(slack, team.member)
    await team.member.reply(thread, "and wipe the phone")
    await team.member.reply(thread, "stop")
    await thread.ends("Stopped")
    await time.passes(5)
    await team.member.reply(thread, f"{BOT} carry on")
    await until(lambda: len(assistant.prompts) == 2)
    assert "wipe" not in assistant.prompts[1]


async def test_an_abort_from_before_a_restart_spares_the_next_turn(bot, team, assistant, time):
    assistant.will(Gate())
    assistant.faults.plan("send", Fault(503))
    thread = await team.member.mention("first")
    await until(lambda: assistant.calls["send"])
    await team.member.reply(thread, "stop")
    await team.member.reply(thread, "second")
    await time.passes(40)
    await bot.stop()
    assistant.faults.plan("abort", Fault(delay_s=8, times=math.inf))
    await bot.start()
    await time.passes(60)
    assert [turn.prompt for turn in assistant.running] == ["second"], str(thread)


async def test_an_archive_that_happened_is_not_reported_as_refused(team, assistant, time):
    thread = await team.member.mention("first")
    await thread.ends()
    assistant.will(Gate())
    assistant.faults.plan("update", Fault(takes_effect=True, delay_s=2, status=200, body={}))
    await team.member.reply(thread, f"{BOT} archive")
    await until(lambda: assistant.calls["update"])
    await team.approver.reply(thread, f"{BOT} second")
    await time.passes(20)
    assert next(iter(assistant.sessions.values())).status == "archived"
    assert team.member.notes == []


async def test_a_slash_command_outlasts_one_failed_write(bot, team, assistant, time, logs, monkeypatch):
    add, failures = Inbox.add, [StoreError("down")]

    async def add_failing_once(self, identity, *rest):
        if identity.startswith("said:") and failures:
            raise failures.pop()
        await add(self, identity, *rest)

    monkeypatch.setattr(Inbox, "add", add_failing_once)
    await team.member.command("check the balance")
    await time.passes(60)
    logs.clear()
    assert assistant.prompts == ["check the balance"]
