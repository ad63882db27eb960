"""A large group of approvers holds up nobody, and is sent no more than can be closed."""

import asyncio

import pytest

from bot.runtime import copies, home
from bot.sandbox.assistant.script import ask_approval, say
from bot.sandbox.faults import Fault
from bot.slack.directory import RIGHTS_FRESH_S
from tests.support.company import GROUP, hire, hire_approvers, with_buttons
from tests.support.slack_client import BOT, labels, until, words


@pytest.fixture
async def approvers(bot, team, slack):
    people = hire_approvers(team, slack, 300)
    await bot.restart(APPROVERS=GROUP)
    return people


async def raise_card(team, assistant, title="Bill"):
    assistant.will(ask_approval("payments.send", title))
    return await (await team.member.mention("pay")).card()


async def test_a_tap_and_a_mention_are_prompt_when_the_whole_group_has_opened_home(team, assistant, time, approvers):
    await asyncio.gather(*(person.open_home() for person in approvers))
    card = await raise_card(team, assistant)
    await time.passes(5)
    await approvers[-1].tap(card, "Allow once")
    await until(lambda: assistant.decisions == ["once"], 3)
    await (await team.hire("Newcomer").mention("hello")).ends(within_s=3)


async def test_copies_of_a_card_every_30_s_close_within_a_minute_and_take_no_edits_from_live_text(
    team, slack, assistant, time, approvers
):
    assistant.will(say(" ".join(["word"] * 150), every_s=1))
    talk = await team.approver.mention("talk", team.channel("C0TALK001"))
    await talk.shows("word")
    sent = []
    for number in range(4):
        card = await raise_card(team, assistant, f"Bill {number}")
        await time.passes(5)
        sent.append(len(holders := with_buttons(approvers, f"Bill {number}")))
        await holders[-1].tap(copy := await holders[-1].inbox.card(), "Allow once")
        await until(lambda card=card, copy=copy: labels(card) == labels(copy) == [], 2)
        await time.passes(24)
        assert not with_buttons(approvers, f"Bill {number - 1}")
    assert (sent[0], sent[-1] <= 10, "Allowed once" in words(copy)) == (copies.MOST_COPIES, True, True)
    assert sum(message.edits for message in talk.messages if message.markdown) >= 75


async def test_copies_are_edited_while_edits_are_to_spare(team, assistant, approvers):
    card = await raise_card(team, assistant)
    await until(lambda: len(with_buttons(approvers)) == copies.MOST_COPIES)
    await approvers[-1].tap(card, "Reject")
    await until(lambda: not with_buttons(approvers))
    assert sum("Rejected" in person.inbox.text for person in approvers) == copies.MOST_COPIES


async def test_a_card_reaches_two_real_approvers_even_with_no_allowance_left(
    team, slack, assistant, time, approvers, monkeypatch
):
    monkeypatch.setattr(copies, "COPIES_AT_ONCE", 0)
    for guest in approvers[:3]:
        slack.workspace.users[guest.id]["is_restricted"] = True
    card = await raise_card(team, assistant)
    await time.passes(5)
    assert (with_buttons(approvers), "Too few" in words(card)) == (approvers[3:5], False)


async def test_the_rest_get_one_reminder_that_needs_no_look_up_and_no_edit(bot, team, slack, assistant, time):
    approvers = hire_approvers(team, slack, 50)
    await bot.restart(APPROVERS=GROUP)
    first, second = [await raise_card(team, assistant, title) for title in ("First bill", "Second bill")]
    await time.passes(120)  # Until every earlier look-up has expired.
    slack.calls.clear()
    time.skip(600)
    await until(lambda: all("🔔" in person.inbox.text for person in approvers), 200)
    rest = approvers[copies.MOST_COPIES :]
    assert slack.calls["users.info"] == copies.MOST_COPIES
    assert not any("bill" in person.inbox.text or person.inbox.buttons for person in rest)

    pointers = [message for person in rest for message in person.inbox.messages]
    await rest[0].tap(first, "Allow once")
    await time.passes(60)  # Or Slack would still count the calls that the first process made to catch up.
    await bot.restart()
    await time.passes(5)
    assert [message for person in rest for message in person.inbox.messages] == pointers
    await rest[0].tap(second, "Allow once")
    await until(lambda: not any("🔔" in person.inbox.text for person in approvers), 400)
    assert (len(pointers), sum(message.edits for message in pointers)) == (len(rest), 0)


async def test_home_follows_a_person_for_a_few_minutes_and_asks_about_them_once(
    team, slack, assistant, time, approvers
):
    asked_about, viewer = [], approvers[-1]
    slack.faults.plan("users.info", Fault(when=lambda call: asked_about.append(call["user"])))
    await viewer.open_home()
    await viewer.home()
    await time.passes(120)
    await raise_card(team, assistant, "First")
    shown = await viewer.home("First")
    assert asked_about.count(viewer.id) == 1

    await time.passes(home.WATCHES_FOR_S)
    await raise_card(team, assistant, "Second")
    await time.passes(5)
    assert await viewer.home() == shown
    await viewer.tap(shown, "Reject")
    await viewer.home("Second", without="First")


async def test_a_tap_on_home_is_judged_by_rights_that_are_newer_than_the_view(team, slack, assistant, time, approvers):
    await raise_card(team, assistant)
    await approvers[-1].open_home()
    shown = await approvers[-1].home("Bill")
    slack.workspace.users[approvers[-1].id]["is_restricted"] = True
    await time.passes(55)
    await approvers[-1].tap(shown, "Allow once")
    await approvers[-1].home(without="Bill")
    assert assistant.decisions == []


@pytest.mark.parametrize("crowd", ["members", "approvers, who are each looked up"])
async def test_whoever_opens_home_after_a_crowd_does_not_wait_behind_it(team, time, approvers, crowd):
    *earlier, last = hire(team, "Staff", 250) if crowd == "members" else approvers[:150]
    await asyncio.gather(*(person.open_home() for person in earlier))
    await time.passes(10)
    await last.open_home()
    await last.home()


async def test_home_is_kept_current_while_an_earlier_crowd_still_waits_for_its_views(
    bot, team, slack, assistant, time, approvers, monkeypatch
):
    monkeypatch.setattr(home, "WATCHES_FOR_S", 200)  # So that the last of the crowd waits for longer than that.
    await bot.restart()
    crowd, viewer = hire(team, "Staff", 320), approvers[-1]
    await asyncio.gather(*(person.open_home() for person in crowd))
    await time.passes(10)
    await viewer.open_home()
    await viewer.home()
    await raise_card(team, assistant)
    await until(lambda: "Bill" in words(slack.workspace.homes[viewer.id]), 70)

    again = next(person for person in crowd if person.id not in slack.workspace.homes)
    await again.open_home()
    await until(lambda: again.id in slack.workspace.homes, 3)
    await until(lambda: len(slack.workspace.homes) == len(crowd) + 1, 200)


async def test_a_card_redraws_no_home_of_those_whom_it_does_not_concern(team, assistant, time, monkeypatch):
    members = hire(team, "Staff", 40)
    for person in (*members, team.approver):
        await person.open_home()
        await person.home()
    drawn, draw = [], home.overview.home
    monkeypatch.setattr(home.overview, "home", lambda *parts: drawn.append(parts) or draw(*parts))
    await raise_card(team, assistant)
    await team.approver.home("Bill")
    await time.passes(5)
    assert len(drawn) == 1


async def test_even_a_lone_copy_loses_its_buttons_when_no_edit_can_be_had(bot, team, slack, assistant):
    other = team.hire("Other")
    await bot.restart(APPROVERS=f"{team.approver.id},{other.id}")
    card = await raise_card(team, assistant)
    await other.inbox.card()
    slack.faults.plan("chat.update", Fault(429, {"ok": False, "error": "ratelimited"}, {"Retry-After": "300"}))
    await team.approver.tap(card, "Allow once")
    await until(lambda: not other.inbox.messages, 30)
    assert "Allowed once" in words(card)


async def test_look_ups_for_a_threads_authors_leave_room_for_a_tap(bot, team, assistant, time, approvers):
    await bot.restart(policy="[[rule]]\naskers_may_approve = false")
    card = await raise_card(team, assistant)
    await time.passes(61)
    for authors in (approvers[:50], approvers[50:100]):
        thread = team.thread(team.member.write("A topic"))
        for author in authors:
            author.write("A remark", thread.channel, thread.ts)
        await team.member.reply(thread, f"{BOT} sum this up")
    await time.passes(5)
    await approvers[-1].tap(card, "Allow once")
    await until(lambda: assistant.decisions == ["once"], 3)


async def test_a_tap_waits_for_one_look_up_and_not_for_two_in_a_row(team, slack, assistant, time, approvers):
    card = await raise_card(team, assistant)
    await time.passes(RIGHTS_FRESH_S + 1)
    for method in ("usergroups.users.list", "users.info"):
        slack.faults.plan(method, Fault(delay_s=2))
    await approvers[-1].tap(card, "Allow once")
    await until(lambda: assistant.decisions == ["once"], 3)


async def test_a_tap_from_outside_the_group_decides_nothing_and_only_a_former_member_is_looked_up(
    team, slack, assistant, time, approvers
):
    card = await raise_card(team, assistant)
    await time.passes(RIGHTS_FRESH_S + 1)
    asked_about, former, bystanders = [], approvers[-1], hire(team, "Staff", 3)
    slack.workspace.groups[GROUP].remove(former.id)
    slack.faults.plan("users.info", Fault(when=lambda call: asked_about.append(call["user"])))
    for person in (former, *bystanders):
        await person.tap(card, "Allow once")
        assert "can approve or reject" in await person.private_note()
    assert (assistant.decisions, asked_about) == ([], [former.id])


async def test_a_second_approval_asks_about_both_people_at_once(bot, team, slack, assistant, time, approvers):
    await bot.restart(policy="[[rule]]\napprovals = 2")
    card = await raise_card(team, assistant)
    await approvers[-1].tap(card, "Allow once")
    await time.passes(RIGHTS_FRESH_S + 1)
    slack.faults.plan("users.info", Fault(delay_s=2, times=2))
    await approvers[-2].tap(card, "Allow once")
    await until(lambda: assistant.decisions == ["once"], 3)
