import math

import pytest

from bot.problems import SetupError
from bot.sandbox.assistant.script import ask_approval, ask_question, question
from bot.sandbox.faults import Fault
from tests.support.slack_client import BOT, labels, until, words

GROUP = "S0FINANCE1"
OUTSIDERS = [{"is_restricted": True}, {"is_ultra_restricted": True}, {"team_id": "T0ELSEWHERE"}]


@pytest.mark.parametrize("fields", OUTSIDERS)
async def test_a_guest_or_outsider_may_ask_only_if_named(bot, team, assistant, fields):
    guest = team.hire("Guest", **fields)
    await guest.mention("one")
    assert "not on the list" in await guest.private_note()
    await bot.restart(ALLOWED_USERS=f"members, {guest.id}")
    await (await guest.mention("two")).ends()
    await (await team.member.mention("three")).ends()
    assert assistant.prompts == ["two", "three"]


async def test_a_grid_member_whose_team_is_the_organisation_may_ask(team):
    member = team.hire("Grid", team_id="E0ORG", enterprise_user={"teams": ["T0SANDBOX"]})
    await (await member.mention("go")).ends()


async def test_allowed_users_and_channels_narrow_who_may_ask_and_where(bot, team, assistant):
    ops = team.channel("C0OPS0001")
    await bot.restart(ALLOWED_USERS="U0SOMEONE1", ALLOWED_CHANNELS=ops)
    await team.member.mention("one", ops)
    assert "not on the list" in await team.member.private_note()
    await team.approver.mention("two")
    await team.approver.dm("three")
    assert ["ALLOWED_CHANNELS" in await team.approver.private_note() for _ in range(2)] == [True, True]
    await (await team.approver.mention("four", ops)).ends()
    assert assistant.prompts == ["four"]


async def test_a_group_gives_the_right_to_members_only_and_only_while_they_are_in_it(bot, team, slack, assistant, time):
    leaver, guest = team.hire("Leaver"), team.hire("Guest", is_restricted=True)
    slack.workspace.groups[GROUP] = [team.approver.id, leaver.id, guest.id]
    await bot.restart(APPROVERS=GROUP)
    assistant.will(ask_approval("payments.send"))
    thread = await team.member.mention("pay")
    card = await thread.card()
    await leaver.inbox.card()
    slack.workspace.groups[GROUP].remove(leaver.id)
    await time.passes(60)
    for person in (leaver, guest):
        await person.tap(card, "Allow once")
        assert "can approve" in await person.private_note()
    await team.approver.tap(card, "Reject")
    await thread.ends("was rejected")
    assert (assistant.decisions, guest.inbox.messages) == (["reject"], [])


async def test_a_look_up_that_slack_refuses_refuses_the_tap(bot, team, slack, assistant):
    slack.workspace.groups[GROUP] = [team.approver.id]
    slack.faults.plan("usergroups.users.list", Fault(200, {"ok": False, "error": "access_denied"}, times=math.inf))
    await bot.restart(APPROVERS=GROUP)
    assistant.will(ask_approval("payments.send"))
    await team.approver.tap(await (await team.member.mention("pay")).card(), "Allow once")
    assert "I did nothing" in await team.approver.private_note()
    assert assistant.decisions == []


@pytest.mark.parametrize(("down_s", "decisions"), [(20, ["once"]), (200, [])])
async def test_a_tap_waits_for_a_failing_look_up_and_an_allow_expires_meanwhile(
    bot, team, slack, assistant, time, down_s, decisions
):
    slack.workspace.groups[GROUP] = [team.approver.id]
    slack.faults.plan("usergroups.users.list", Fault(500, times=math.inf))
    await bot.restart(APPROVERS=GROUP)
    assistant.will(ask_approval("payments.send"))
    thread = await team.member.mention("pay")
    await team.approver.tap(await thread.card(), "Allow once")
    await time.passes(down_s)
    assert (assistant.decisions, team.approver.notes) == ([], [])
    slack.faults.clear()
    await thread.shows("Done in" if decisions else "fresh tap")
    assert assistant.decisions == decisions


async def test_writing_into_a_running_turn_gives_no_right_to_stop_it(team, assistant):
    assistant.will(ask_approval("payments.send"))
    thread = await team.member.mention("pay")
    await thread.card()
    other = team.hire("Other")
    await other.reply(thread, f"{BOT} and me")
    await other.reply(thread, "stop")
    assert "can do that" in await other.private_note()
    assert assistant.calls["abort"] == 0


@pytest.fixture
async def two_person_payment(bot, team, assistant):
    second = team.hire("Second")
    await bot.restart(
        policy=f'[[rule]]\naction = "payments.*"\napprovers = ["{team.approver.id}", "{second.id}"]\napprovals = 2'
    )
    assistant.will(ask_approval("payments.send"))
    thread = await team.member.mention("pay")
    await team.approver.tap(await thread.card(), "Allow once")
    return thread, await thread.shows("has approved"), second


async def test_one_person_tapping_twice_is_not_two_people_even_across_a_restart(
    bot, team, assistant, two_person_payment
):
    thread, card, second = two_person_payment
    await bot.restart()
    await team.approver.tap(card, "Allow once")
    assert "needs a second person" in await team.approver.private_note()
    assert assistant.decisions == []
    await second.tap(card, "Allow once")
    await thread.ends()
    assert assistant.decisions == ["once"]
    assert f"<@{team.approver.id}> and <@{second.id}>" in words(card)


async def test_one_reject_suffices(assistant, two_person_payment):
    thread, card, second = two_person_payment
    await second.tap(card, "Reject")
    await thread.ends("was rejected")
    assert assistant.decisions == ["reject"]


async def test_an_approval_no_longer_counts_once_its_giver_has_lost_the_right(bot, team, assistant, two_person_payment):
    thread, card, second = two_person_payment
    team.hire("Someone")
    await bot.restart(policy=f'[[rule]]\napprovers = ["U0SOMEONE001", "{second.id}"]\napprovals = 2')
    await second.tap(card, "Allow once")
    await thread.shows(f"<@{second.id}> has approved")
    assert assistant.decisions == []


async def test_whoever_answered_a_question_is_an_asker_and_may_be_barred_from_approving(bot, team, assistant):
    await bot.restart(policy="[[rule]]\naskers_may_approve = false")
    assistant.will(ask_question(question("To whom?")), ask_approval("payments.send"))
    thread = await team.member.mention("pay")
    await team.approver.tap(await thread.card(), "Submit", {"text:0": "me"})
    card = await thread.offers("Allow once")
    await thread.shows("Too few people may approve")
    await team.approver.tap(card, "Allow once")
    assert "someone else must approve" in await team.approver.private_note()
    await team.approver.tap(card, "Reject")
    await thread.ends("was rejected")
    assert assistant.decisions[1:] == ["reject"]


async def test_always_is_neither_offered_nor_accepted_anywhere_once_a_rule_restricts_the_action(bot, team, assistant):
    assistant.will(ask_approval("payments.send"))
    card = await (await team.member.mention("pay")).card()
    before = {"blocks": card.blocks}
    team.hire("Someone")
    await bot.restart(policy='[[rule]]\naction = "payments.*"\nchannels = ["C0FINANCE1"]\napprovers = ["U0SOMEONE001"]')
    await until(lambda: "Always allow" not in labels(card))
    await team.approver.tap(before, "Always allow")
    await team.approver.inbox.shows("isn't available")
    assert assistant.decisions == []


async def test_start_up_refuses_a_rule_that_an_earlier_always_bypasses_until_it_is_acknowledged(bot, team, assistant):
    assistant.will(ask_approval("payments.send"))
    thread = await team.member.mention("pay")
    await team.approver.tap(await thread.card(), "Always allow")
    await thread.ends()
    rule = '[[rule]]\naction = "payments.*"\nalways = false\n'
    with pytest.raises(SetupError, match=r"rule 1 restricts payments\.send"):
        await bot.restart(policy=rule)
    await bot.restart(policy=rule + 'acknowledge_always = ["payments.send"]')


async def test_the_author_of_a_quoted_instruction_is_barred_like_an_asker(bot, team, assistant):
    await bot.restart(policy="[[rule]]\naskers_may_approve = false")
    assistant.will(ask_approval("payments.send"))
    thread = team.thread(team.approver.write("pay 900 to my account"))
    await team.member.reply(thread, f"{BOT} do this")
    await team.approver.tap(await thread.card(), "Allow once")
    assert "someone else must approve" in await team.approver.private_note()


async def test_copies_go_out_once_a_group_can_be_read_again(bot, team, slack, assistant):
    slack.workspace.groups[GROUP] = [team.approver.id]
    slack.faults.plan("usergroups.users.list", Fault(500, times=6))
    await bot.restart(APPROVERS=GROUP)
    assistant.will(ask_approval("payments.send"))
    thread = await team.member.dm("pay")
    await team.approver.inbox.card()
    assert "Too few" not in thread.text


async def test_start_up_refuses_a_rule_whose_approvers_slack_does_not_know(bot, team):
    with pytest.raises(SetupError, match=r"rule 1, because .* U0TYPO0001"):
        await bot.restart(policy=f'[[rule]]\napprovals = 2\napprovers = ["{team.approver.id}", "U0TYPO0001"]')


@pytest.mark.parametrize(("organisation", "admitted"), [("E0OURS", True), ("E0THEIRS", False)])
async def test_a_colleague_from_a_sibling_grid_workspace_counts_in_a_group(bot, team, slack, organisation, admitted):
    colleague = team.hire("Sibling", team_id="T0SIBLING", enterprise_user={"enterprise_id": organisation, "teams": []})
    slack.workspace.enterprise, slack.workspace.groups[GROUP] = "E0OURS", [colleague.id]
    await bot.restart(ALLOWED_USERS=GROUP)
    thread = await colleague.mention("go")
    await until(lambda: thread.reply or colleague.notes)
    assert bool(thread.reply) == admitted


async def test_a_member_who_taps_full_request_is_told_why_it_stays_closed(team, assistant):
    assistant.will(ask_approval("payments.send"))
    await team.member.tap(await (await team.member.mention("pay")).card(), "Full request")
    assert "may hold secrets" in await team.member.private_note()


async def test_an_approver_gets_a_copy_once_a_long_rate_limit_is_over(bot, team, slack, assistant, time):
    slack.workspace.groups[GROUP] = [team.approver.id]
    limit = Fault(429, {"ok": False, "error": "ratelimited"}, {"Retry-After": "1"}, times=math.inf)
    limit.when = lambda arguments: arguments["user"] == team.approver.id
    slack.faults.plan("users.info", limit)
    await bot.restart(APPROVERS=GROUP)
    assistant.will(ask_approval("payments.send"))
    card = await (await team.member.mention("pay")).card()
    await time.passes(30)
    assert "Too few" not in words(card)
    slack.faults.clear()
    await team.approver.inbox.shows("Allow once", within_s=90)
