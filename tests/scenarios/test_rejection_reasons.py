import pytest

from bot.sandbox.assistant.script import ask_approval, say
from tests.support.slack_client import BOT, LIVE_MENTION, labels, until, words

REASON = "too much, use the cheaper one <!channel>"


@pytest.fixture
async def rejected(bot, team, assistant):
    await bot.restart(policy="[[rule]]\naskers_may_approve = false")
    assistant.will(ask_approval("payments.send", "Pay 900", password="hunter2"), say("Left it."))
    thread = await team.member.mention("book a room")
    await team.approver.tap(await team.approver.inbox.card(), "Reject")
    await bot.rests()
    return thread, await thread.offers("Add a reason")


async def give_reason(person, on, reason=REASON):
    await person.tap(on, "Add a reason")
    return await person.submit(await person.modal(), {"reason": reason})


async def test_a_reason_reaches_the_card_the_requester_and_the_trail_but_not_the_assistant(
    bot, team, assistant, rejected
):
    thread, card = rejected
    await bot.restart()
    await give_reason(team.approver, copy := await team.approver.inbox.offers("Add a reason"))
    told = await thread.offers("Send it to the assistant")
    await bot.rests()
    assert [REASON in words(message) for message in (card, copy, told)] == [True] * 3
    assert (f"<@{team.member.id}>" in told.text, "<!channel>" in told.text, labels(card)) == (True, False, [])
    assert bot.trail("event", "person", "detail")[-1] == ("reason", team.approver.id, REASON)
    assert (assistant.prompts, "hunter2" in str(bot.query("SELECT * FROM tasks"))) == (["book a room"], False)


async def test_only_the_requester_sends_it_on_once_and_the_approver_can_approve_the_fix(bot, team, assistant, rejected):
    thread, card = rejected
    await give_reason(team.approver, card)
    told = await thread.offers("Send it to the assistant")
    stale = {"blocks": told.blocks}
    await team.approver.tap(told, "Send it to the assistant")
    assert "who asked for this" in await team.approver.private_note()

    assistant.will(ask_approval("payments.send", "Pay 90"))
    await team.member.tap(told, "Send it to the assistant")
    await team.member.tap(stale, "Send it to the assistant")
    await team.approver.tap(await thread.offers("Allow once"), "Allow once")
    await bot.rests()
    assert assistant.prompts[1:] == [f"“Pay 900” was rejected. The reason: {REASON}"]
    assert (assistant.decisions, thread.buttons) == (["reject", "once"], [])
    assert f"<@{team.member.id}> made this the next request" in words(told)


async def test_only_whoever_rejected_gives_the_reason_and_it_cannot_be_blank(team, slack, rejected):
    await team.member.tap(rejected[1], "Add a reason")
    assert "who rejected this" in await team.member.private_note()
    assert slack.workspace.modals == {}
    assert (await give_reason(team.approver, rejected[1], "  "))["response_action"] == "errors"


async def test_the_offer_is_taken_back_after_a_week(bot, team, time, rejected):
    time.skip(7 * 86400)
    await bot.restart()
    await until(lambda: not rejected[0].buttons and not team.approver.inbox.buttons)
    assert "Pay 900" in words(rejected[1])


async def test_a_reason_is_not_handed_to_a_new_session(bot, team, assistant, rejected):
    thread, card = rejected
    await give_reason(team.approver, card)
    await bot.rests()
    next(iter(assistant.sessions.values())).replaced = True
    await team.member.reply(thread, "try again")
    await bot.rests()
    assert ("Pay 900" in assistant.prompts[1], "cheaper" in assistant.prompts[1]) == (True, False)


async def test_an_approver_who_says_why_in_the_thread_can_approve_the_next_card(bot, team, assistant, rejected):
    thread, _ = rejected
    await team.approver.reply(thread, "too much, use the cheaper one", files=[team.approver.attach("list.pdf", b"x")])
    assistant.will(ask_approval("payments.send", "Pay 90"))
    await team.member.reply(thread, f"{BOT} book the small room")
    await team.approver.tap(await thread.offers("Allow once"), "Allow once")
    await bot.rests()
    assert ("cheaper" in assistant.prompts[1], assistant.files.stored, assistant.decisions[1:]) == (False, {}, ["once"])
    assert "1 of the thread's messages, by approvers" in thread.text
    assert not LIVE_MENTION.search(assistant.prompts[1])
