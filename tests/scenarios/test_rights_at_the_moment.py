"""Whoever is shown a card's content, or acts on a task, has the right at that moment."""

import copy

import pytest

from bot.sandbox.assistant.script import Gate, ask_approval, ask_question, end, question, say
from bot.sandbox.faults import Fault
from tests.support.slack_client import BOT, labels, until, words

ROOM = "G0SECRET1"
SEVERANCE = ask_question(question("Send the severance today?"))


@pytest.fixture
async def colleague(team, slack):
    colleague = team.hire("Colleague")
    slack.workspace.members[team.channel(ROOM)] = {team.member.id, colleague.id}
    return colleague


async def remind(time, person):
    time.skip(700)
    await person.inbox.shows("🔔")
    await time.passes(3)


def lose(what, workspace, person):
    if what == "the right to ask":
        workspace.users[person.id]["is_restricted"] = True
    elif what == "the channel":
        workspace.members[ROOM].remove(person.id)


@pytest.mark.parametrize("lost", ["the right to ask", "the channel", "the session"])
async def test_a_former_asker_is_not_sent_later_questions(bot, team, slack, assistant, time, colleague, lost):
    thread = await team.member.mention("hello", ROOM)
    await bot.rests()
    if lost == "the session":
        await team.member.reply(thread, f"{BOT} new")
        await thread.shows("fresh session")
    lose(lost, slack.workspace, team.member)
    await time.passes(60)
    assistant.will(SEVERANCE)
    await colleague.reply(thread, f"{BOT} do the payroll")
    await thread.card()
    await remind(time, colleague)
    for person in (colleague, team.member):
        await person.open_home()
    theirs = await colleague.home("severance")
    assert "severance" in colleague.inbox.text
    assert ("Waiting for you" in words(await team.member.home()), team.member.inbox.messages) == (False, [])
    await team.member.tap(theirs, "Dismiss")
    await team.member.inbox.shows("can do that")
    assert assistant.decisions == []


async def test_an_app_that_cannot_see_who_is_in_a_channel_sends_a_link_in_place_of_the_question(
    team, slack, assistant, time, colleague, logs
):
    slack.scopes[:] = set(slack.scopes) - {"channels:read", "groups:read", "mpim:read"}
    assistant.will(SEVERANCE)
    thread = await colleague.mention("do the payroll", ROOM)
    card = await thread.card()
    await remind(time, colleague)
    await colleague.open_home()
    home = await colleague.home("has a question")
    for shown in (str(home), str([(each.text, each.blocks) for each in colleague.inbox.messages])):
        assert "severance" not in shown and thread.ts.replace(".", "") in shown
    await colleague.tap(card, "Dismiss")
    await thread.ends("was dismissed")
    assert all("missing_scope" in mistake for mistake in slack.mistakes)
    slack.mistakes.clear()
    logs[:] = [entry for entry in logs if entry.get("code") != "missing_scope"]


async def test_a_question_in_a_direct_message_is_not_shown_to_anyone_else_who_once_answered(bot, team, assistant):
    assistant.will(ask_question(question("Day?"), question("Hour?")), Gate())
    thread = await team.member.dm("go")
    await team.approver.tap(await thread.card(), "Submit", {"text:0": "Friday", "text:1": "9"})
    await until(lambda: assistant.decisions)
    await team.member.reply(thread, "stop")
    await thread.ends("Stopped by")
    await bot.restart(APPROVERS=team.hire("Successor").id)
    assistant.will(SEVERANCE)
    await team.member.reply(thread, "do the payroll")
    await thread.card()
    for person in (team.member, team.approver):
        await person.open_home()
    await team.member.home("severance")
    assert "severance" not in words(await team.approver.home())


async def test_home_lists_an_approval_only_for_those_who_may_still_allow_it(bot, team, assistant):
    second, third = team.hire("Second"), team.hire("Third")
    await bot.restart(
        APPROVERS=f"{team.approver.id},{second.id},{third.id}",
        policy="[[rule]]\napprovals = 2\naskers_may_approve = false",
    )
    assistant.will(ask_approval("payments.send", "Pay the venue"))
    thread = await team.approver.mention("go")
    await second.tap(await thread.card(), "Allow once")
    await thread.shows("has approved")
    for person, listed in ((third, True), (second, False), (team.approver, False), (team.member, False)):
        await person.open_home()
        assert ("Pay the venue" in words(await person.home())) == listed


async def test_a_bystander_cannot_stop_a_task_by_its_button(team, assistant):
    assistant.will(say("Paying", Gate()))
    thread = await team.member.mention("pay")
    await (bystander := team.hire("Bystander")).tap(await thread.offers("Stop"), "Stop")
    assert "can do that" in await bystander.private_note()
    assert assistant.calls["abort"] == 0


async def test_a_guest_can_neither_continue_a_task_nor_ask_for_its_status(bot, team, assistant):
    assistant.will(say("Half"), end("aborted-budget"))
    thread, guest = await team.member.mention("pay"), team.hire("Guest", is_restricted=True)
    await guest.tap(await thread.offers("Continue"), "Continue")
    await guest.reply(thread, f"{BOT} status")
    assert ["not on the list" in await guest.private_note() for _ in range(2)] == [True, True]
    await bot.rests()
    assert (assistant.prompts, "Cost" in thread.text) == (["pay"], False)


async def test_nothing_is_continued_in_a_channel_that_is_no_longer_allowed(bot, team, assistant):
    assistant.will(say("Half"), end("aborted-budget"))
    ending = await (await team.member.mention("pay")).offers("Continue")
    await bot.restart(ALLOWED_CHANNELS=team.channel("C0OPS0001"))
    await team.member.tap(ending, "Continue")
    assert "ALLOWED_CHANNELS" in await team.member.private_note()


async def test_a_guests_slash_command_opens_no_thread(bot, team, slack):
    await (guest := team.hire("Guest", is_restricted=True)).command("pay")
    assert "not on the list" in await guest.private_note()
    assert slack.calls["chat.postMessage"] == 0


@pytest.mark.parametrize("label", ["Send again", "Cancel"])
async def test_a_bystander_cannot_release_or_cancel_a_held_request(bot, team, assistant, label):
    assistant.faults.plan("send", Fault(402, {"title": "No credits"}))
    held = await (await team.member.mention("pay")).offers("Send again")
    await (bystander := team.hire("Bystander")).tap(held, label)
    assert "can do that" in await bystander.private_note()
    await bot.rests()
    assert (assistant.prompts, labels(held)) == ([], ["Send again", "Cancel"])


async def test_nothing_can_be_allowed_while_the_task_is_being_stopped(team, assistant):
    assistant.will(ask_approval("payments.send"))
    thread = await team.member.mention("pay")
    slow_phone = copy.copy(await thread.card())
    assistant.faults.plan("abort", Fault(503, times=5))
    await team.member.reply(thread, "stop")
    await thread.shows("Stopping")
    await team.approver.tap(slow_phone, "Allow once")
    assert "being stopped" in await team.approver.private_note()
    await thread.ends("Stopped by")
    assert assistant.decisions == []


async def test_an_allow_does_not_overtake_a_stop_whose_author_is_being_looked_up(bot, team, slack, assistant):
    boss = team.hire("Boss")
    slack.workspace.groups["S0BOSSES01"] = [boss.id]
    await bot.restart(APPROVERS=f"{team.approver.id},S0BOSSES01")
    assistant.will(ask_approval("payments.send"))
    thread = await team.member.mention("pay")
    card = await thread.card()
    slack.faults.plan("users.info", Fault(delay_s=3, when=lambda call: call["user"] == boss.id))
    await boss.tap(await thread.offers("Stop"), "Stop")
    await team.approver.tap(card, "Allow once")
    await thread.ends("Stopped by")
    assert assistant.decisions == []


async def test_home_leaves_a_card_out_if_slack_cannot_say_whose_it_is(team, slack, assistant, colleague):
    assistant.will(SEVERANCE)
    await (await colleague.mention("do the payroll", ROOM)).card()
    slack.faults.plan("users.conversations", Fault(200, {"ok": False, "error": "invalid_cursor"}))
    await colleague.open_home()
    assert "severance" not in words(await colleague.home())


async def test_what_someone_else_writes_without_a_mention_is_left_alone(bot, team, assistant):
    thread = await team.member.mention("one")
    await bot.rests()
    await team.approver.reply(thread, "two")
    await bot.rests()
    assert (assistant.prompts, team.approver.notes) == (["one"], [])
