"""Direct messages that are typed outside any thread."""

import pytest

from bot.sandbox.assistant.script import Gate, ask_approval, ask_question, question, say
from bot.sandbox.slack.people import buttons
from tests.support.slack_client import until, words


async def running(person, assistant, text):
    assistant.will(say("On it.", Gate()))
    thread = await person.dm(text)
    await thread.shows("On it.")
    return thread


@pytest.mark.parametrize("wording", ["stop", "Cancel that please"])
async def test_stop_reaches_the_one_task_that_is_running(team, assistant, wording):
    others, thread = await running(team.approver, assistant, "theirs"), await running(team.member, assistant, "mine")
    await team.member.dm(wording)
    await thread.ends("Stopped by")
    assert "|mine>" in words(await team.member.inbox.shows("Stopping"))
    assert ([turn.prompt for turn in assistant.running], others.buttons) == (["theirs"], ["Stop", "Show screen"])


async def test_with_several_tasks_it_asks_which_and_the_question_goes_when_they_end(bot, team, assistant):
    first, second = [await running(team.member, assistant, text) for text in ("first", "second")]
    await team.member.dm("stop")
    asking = await team.member.inbox.shows("Which task")
    assert (len(assistant.running), "|first>" in words(asking), "|second>" in words(asking)) == (2, True, True)
    await team.member.tap(asking, "Stop", value=buttons(asking.blocks[1:2])["Stop"]["value"])
    await first.ends("Stopped by")
    await until(lambda: "|first>" not in words(asking))
    await bot.restart()
    await team.member.reply(second, "stop")
    await until(lambda: asking not in team.member.inbox.messages)


async def test_stop_with_nothing_running_says_so_and_a_late_one_spares_a_newer_task(bot, team, assistant):
    late = team.member.write("stop", team.member.direct_channel)
    await running(team.member, assistant, "newer")
    await team.member.announce(late)
    assert "None of your tasks" in await team.member.private_note()
    assert assistant.calls["abort"] == 0


@pytest.mark.parametrize("under_the_copy", [True, False])
async def test_an_approver_stops_the_task_whose_card_they_have_without_learning_its_title(
    team, assistant, under_the_copy
):
    if under_the_copy:
        await running(team.approver, assistant, "their own")
    assistant.will(ask_approval("payments.send", "Pay the venue"))
    thread = await team.member.dm("a confidential errand")
    copy = await team.approver.inbox.card()
    await (team.approver.reply(team.thread(copy), "stop") if under_the_copy else team.approver.dm("stop"))
    await thread.ends("Stopped by")
    await team.approver.inbox.shows("Stopping")
    assert ("confidential" in team.approver.inbox.text, len(assistant.running)) == (False, under_the_copy)


@pytest.mark.parametrize(
    ("card", "who", "typed"),
    [
        (ask_approval("payments.send"), "approver", "yes go ahead, pay them"),
        (ask_approval("payments.send"), "member", "go ahead"),
        (ask_question(question("Day?")), "member", "Tuesday"),
        (ask_question(question("Keep or cancel?")), "member", "cancel"),
    ],
)
async def test_words_for_a_waiting_card_start_and_decide_nothing_unless_asked_to(team, assistant, card, who, typed):
    assistant.will(card)
    thread, person = await team.member.dm("pay"), getattr(team, who)
    await thread.card()
    offer = await (new := await person.dm(typed)).offers("Start as a new task")
    assert f"/p{thread.ts.replace('.', '')}" in words(offer)
    assert (assistant.prompts, assistant.decisions, assistant.calls["abort"]) == (["pay"], [], 0)
    await person.tap(offer, "Start as a new task")
    await new.ends()
    assert (assistant.prompts, assistant.decisions) == (["pay", typed], [])


async def test_status_lists_their_tasks(team, assistant):
    await running(team.member, assistant, "book a cab")
    await team.member.dm("status")
    assert "book a cab> · working" in await team.member.private_note()


async def test_whoever_gave_the_first_of_two_approvals_is_offered_no_second_and_types_no_new_task(bot, team, assistant):
    second = team.hire("Second")
    await bot.restart(policy="[[rule]]\napprovals = 2", APPROVERS=f"{team.approver.id},{second.id}")
    assistant.will(ask_approval("payments.send"))
    thread = await team.member.mention("pay")
    await thread.shows(f"two of <@{team.approver.id}> and <@{second.id}> to approve")
    await team.approver.tap(await team.approver.inbox.card(), "Allow once")
    await thread.shows(f"Waiting for <@{second.id}> to decide")
    await until(lambda: team.approver.inbox.buttons == ["Full request", "Show screen", "Reject"])
    await (await team.approver.dm("approved")).offers("Start as a new task")
    assert assistant.prompts == ["pay"]
