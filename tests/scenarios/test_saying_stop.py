import pytest

from bot.sandbox.assistant.script import Gate, ask_approval, ask_question, question, say
from tests.support.slack_client import BOT, labels, until, words

STOPS = [
    *(
        "please stop",
        "stop it",
        "stop now",
        "no, stop!",
        "cancel",
        f"{BOT} cancel",
        "abort",
        "!stop",
        "stop…",
        "stop！",
    ),
    *("stop :pray:", f"hey {BOT} stop", "STOP, wrong phone!", "Wait wait, *stop*", "could you cancel that please?"),
]


async def paying(team, assistant):
    assistant.will(ask_approval("payments.send"))
    thread = await team.member.mention("pay")
    return thread, await thread.card()


async def test_each_way_of_saying_stop_stops_and_sends_nothing(team, assistant):
    for wording in STOPS:
        thread, card = await paying(team, assistant)
        await team.member.reply(thread, wording)
        await thread.ends("Stopped by")
        assert "the task was stopped" in words(card), wording
    assert (set(assistant.prompts), assistant.decisions) == ({"pay"}, [])
    assert ["didn't get the rest" in note for note in team.member.notes] == [True]


@pytest.mark.parametrize(
    "wording", ["stop the alarm on my phone", "cancel my 3 pm booking", "hold on", "Halt, falsches Konto", "不要付款"]
)
async def test_any_other_message_waits_and_can_stop_the_turn_and_go(bot, team, assistant, wording):
    thread, card = await paying(team, assistant)
    await team.member.reply(thread, wording)
    offer, bystander = await thread.offers("Stop and send this"), team.hire("Bystander")
    await bystander.tap(offer, "Stop and send this")
    assert "can do that" in await bystander.private_note()
    assert assistant.calls["abort"] == 0

    await team.member.tap(offer, "Stop and send this")
    await bot.rests()
    assert (assistant.prompts, assistant.decisions, thread.buttons) == (["pay", wording], [], [])
    assert "the task was stopped" in words(card)


async def test_a_message_that_has_waited_for_hours_goes_when_someone_sends_it(bot, team, assistant, time):
    thread, _ = await paying(team, assistant)
    await team.member.reply(thread, "the other account")
    offer = await thread.offers("Stop and send this")
    time.skip(7200)
    await team.member.tap(offer, "Stop and send this")
    await until(lambda: assistant.prompts == ["pay", "the other account"])


async def test_while_a_question_is_open_only_the_word_stop_stops(team, assistant):
    assistant.will(ask_question(question("Keep it or cancel it?", "Keep", "Cancel")))
    thread = await team.member.mention("my booking")
    await thread.card()
    await team.member.reply(thread, "cancel")
    await thread.offers("Use this as my answer")
    assert assistant.calls["abort"] == 0
    await team.member.reply(thread, "ok, stop")
    await thread.ends("Stopped by")


async def test_cancel_is_a_request_when_nothing_is_running(bot, team, assistant):
    assistant.will(say("Keep it or cancel it?"))
    thread = await team.member.mention("my booking")
    await bot.rests()
    await team.member.reply(thread, "cancel")
    await bot.rests()
    assert assistant.prompts == ["my booking", "cancel"]


async def test_every_copy_of_an_approval_says_that_an_asker_has_written_but_not_what(team, assistant):
    thread, card = await paying(team, assistant)
    copy = await team.approver.inbox.card()
    await team.approver.open_home()
    await team.hire("Bystander").reply(thread, f"{BOT} me too")
    await thread.shows("me too")
    assert "wrote again" not in words(card)

    message = await team.member.reply(thread, f"{BOT} falsches Konto")
    await until(lambda: all(f"<@{team.member.id}> wrote again" in words(each) for each in (card, copy)))
    assert "Konto" not in words(card) + words(copy) + words(await team.approver.home("wrote again"))
    await team.member.delete(message)
    await until(lambda: "wrote again" not in words(card) + words(copy))


async def test_an_answer_is_offered_only_to_someone_who_may_answer(team, assistant):
    assistant.will(ask_question(question("Day?")))
    thread = await team.member.mention("go")
    await thread.card()
    for person, text, offered in [(team.hire("Bystander"), "Monday", False), (team.approver, "Friday", True)]:
        await person.reply(thread, f"{BOT} {text}")
        assert ("Use this as my answer" in labels(await thread.shows(text))) == offered


@pytest.mark.parametrize("decides_first", [True, False])
async def test_an_approver_who_is_named_only_in_a_rule_can_stop_the_task(bot, team, assistant, decides_first):
    finance = team.hire("Finance")
    await bot.restart(policy=f'[[rule]]\naction = "payments.*"\napprovers = ["{finance.id}"]')
    assistant.will(ask_approval("payments.send"), Gate())
    thread = await team.member.mention("pay")
    card = await thread.card()
    if decides_first:
        await finance.tap(card, "Allow once")
        await thread.shows("Allowed once")
    await finance.reply(thread, "stop")
    await thread.ends(f"Stopped by <@{finance.id}>")
