import math

import pytest

from bot.sandbox.assistant.script import Gate, ask_approval, ask_question, question
from bot.sandbox.faults import Fault
from bot.sandbox.slack.people import buttons
from bot.slack.directory import RIGHTS_FRESH_S
from tests.support.slack_client import until, words


def digests(person):
    return [words(message) for message in person.inbox.messages if "🔔" in message.text]


async def test_reminders_widen_replace_each_other_survive_restarts_and_decide_nothing(bot, team, assistant, time):
    for script in (ask_approval("a.b", "First"), ask_approval("a.b", "Second"), ask_question(question("Day?"))):
        assistant.will(script)
        await (await team.member.mention("go")).card()
    counts, sent = [], set()
    for wait_s in (400, 200, 3000, 600, 80_000, 7000):
        time.skip(wait_s)
        await time.passes(15)
        await bot.restart()
        await time.passes(15)
        sent |= {message for message in team.approver.inbox.messages if "🔔" in message.text}
        counts.append(len(sent))
    assert counts == [0, 1, 1, 2, 2, 3]
    assert ["First" in each and "Second" in each and "Day?" not in each for each in digests(team.approver)] == [True]
    assert ["Day?" in digest and "First" not in digest for digest in digests(team.member)] == [True]
    assert assistant.decisions == []


async def test_when_the_asker_can_decide_alone_the_others_hear_at_the_first_reminder(bot, team, assistant, time):
    other = team.hire("Other")
    await bot.restart(APPROVERS=f"{team.approver.id},{other.id}")
    assistant.will(ask_approval("a.b"))
    await team.approver.mention("go")
    await team.approver.inbox.card()
    await time.passes(30)
    assert other.inbox.messages == []
    time.skip(600)
    await other.inbox.card()
    assert len(other.inbox.messages) == 1


async def test_home_starts_with_an_introduction_stays_current_and_has_working_buttons(bot, team, assistant):
    stranger = team.hire("Stranger")
    for person in (team.member, team.approver, stranger):
        await person.open_home()
        assert len(words(await person.home("real phones")).splitlines()) == 3
    await bot.restart()
    assistant.will(ask_approval("payments.send", "Pay the venue"), gate := Gate())
    await team.member.mention("a confidential errand")
    assert "Pay the venue" not in words(await team.member.home("a confidential errand> · needs a person"))
    home = await team.approver.home("Pay the venue")
    assert "confidential" not in words(home)

    await team.approver.tap(home, "Always allow")
    await team.approver.home("Always allowed", without="Waiting for you")
    gate.open()
    assert "Always allowed" not in words(await team.member.home("· done"))
    await stranger.home("real phones")
    assert (assistant.decisions, ("decided", "home") in bot.trail("event", "place")) == (["always"], True)


async def test_a_question_can_be_dismissed_from_home(team, assistant):
    assistant.will(ask_question(question("Day?")))
    await team.member.mention("go")
    await team.member.open_home()
    await team.member.tap(await team.member.home("Day?"), "Dismiss")
    await until(lambda: assistant.decisions == ["dismissed"])


async def test_a_double_tap_on_home_does_not_approve_the_card_that_slides_up(team, assistant, time):
    for title in ("First", "Second"):
        assistant.will(ask_approval("payments.send", title))
        await (await team.member.mention("pay")).card()
    await team.approver.open_home()
    await team.approver.tap({"blocks": (await team.approver.home("Second"))["blocks"][:6]}, "Allow once")
    home = await team.approver.home("Second", without="First")
    await team.approver.tap(home, "Allow once")
    await team.approver.inbox.shows("moved just as you tapped")
    assert assistant.decisions == ["once"]
    await time.passes(2)
    await team.approver.tap(home, "Allow once")
    await until(lambda: len(assistant.decisions) == 2)


async def test_cards_are_decided_from_the_reminder_which_goes_when_none_is_left(bot, team, assistant, time):
    for number in range(5):
        assistant.will(ask_approval("payments.send", f"Bill {number}", note="x" * 400))
        await (await team.member.mention("pay")).card()
    time.skip(600)
    reminder = await team.approver.inbox.shows("5 requests are waiting")
    assert ("Bill 2" in words(reminder), "Bill 3" in words(reminder), "the rest" in words(reminder)) == (
        True,
        False,
        True,
    )
    assert "Bill 2" in buttons(reminder.blocks)["Allow once"]["confirm"]["text"]["text"]
    await team.approver.tap(reminder, "Allow once")
    await team.approver.inbox.shows("4 requests are waiting")
    assert ("Bill 2" in words(reminder), assistant.decisions) == (False, ["once"])

    await bot.stop()
    for turn in list(assistant.running):
        turn.end("aborted-fe")
    await bot.start()
    await until(lambda: not digests(team.approver) and not team.approver.inbox.buttons, 200)


@pytest.mark.parametrize("how", ["restart", "group"])
async def test_a_new_approver_is_told_of_what_is_open_in_one_message(bot, team, slack, assistant, time, how):
    newcomer, group = team.hire("Newcomer"), "S0FINANCE1"
    slack.workspace.groups[group] = [team.member.id]
    await bot.restart(APPROVERS=group, policy="[[rule]]\naskers_may_approve = false")
    cards = []
    for title in ("First", "Second"):
        assistant.will(ask_approval("a.b", title))
        cards.append(await (await team.member.mention("go")).shows("Too few people"))
    if how == "group":
        slack.workspace.groups[group].append(newcomer.id)
    else:
        await bot.restart(APPROVERS=f"{group},{newcomer.id}")
    await newcomer.inbox.shows("2 requests", within_s=120)
    await time.passes(120)
    assert (len(newcomer.inbox.messages), team.member.inbox.messages) == (1, [])
    assert ["Too few" in words(card) for card in cards] == [False, False]


async def test_a_group_that_slack_refuses_to_list_keeps_no_reminder_from_the_others(bot, team, slack, assistant, time):
    slack.faults.plan("usergroups.users.list", Fault(200, {"ok": False, "error": "access_denied"}, times=math.inf))
    await bot.restart(APPROVERS=f"{team.approver.id},S0FINANCE1")
    assistant.will(ask_approval("a.b", "Pay the venue"))
    await team.member.mention("go")
    await team.approver.inbox.card()
    time.skip(600)
    await until(lambda: digests(team.approver), 60)


async def test_a_slow_reminder_does_not_undo_what_its_task_has_done_since(bot, team, slack, assistant, time):
    slack.workspace.groups["S0FINANCE1"] = [(slow := team.hire("Slow")).id]
    await bot.restart(APPROVERS=f"{team.approver.id},S0FINANCE1")
    assistant.will(ask_approval("a.b"))
    thread = await team.member.mention("go")
    await slow.inbox.card()
    await time.passes(RIGHTS_FRESH_S)
    slack.faults.plan("users.info", limit := Fault(429, {"ok": False, "error": "ratelimited"}, {"Retry-After": "90"}))
    limit.when = lambda arguments: arguments["user"] == slow.id
    time.skip(600)
    await until(lambda: not limit.times, 60)

    await team.approver.tap(await thread.card(), "Reject")
    await bot.rests()
    await team.approver.tap(await thread.offers("Add a reason"), "Add a reason")
    await team.approver.submit(await team.approver.modal(), {"reason": "too dear"})
    told = await thread.offers("Send it to the assistant")
    await time.passes(100)
    await team.member.tap(told, "Send it to the assistant")
    await until(lambda: "too dear" in assistant.prompts[-1])
