import pytest

from bot.sandbox.assistant.script import Gate, ask_approval, ask_question, end, question, say, wait
from tests.support.slack_client import BOT, labels, until, words


@pytest.mark.parametrize(
    ("card", "label", "word", "reaction"),
    [
        (ask_approval("devices.reset"), "Reject", "rejected", "no_entry_sign"),
        (ask_question(question("Day?")), "Dismiss", "dismissed", "leftwards_arrow_with_hook"),
    ],
)
async def test_a_no_is_never_shown_as_a_success(bot, team, assistant, time, card, label, word, reaction):
    assistant.will(card, ask_approval("screens.read"), say("I left it."))
    thread = await team.member.mention("go")
    first = await thread.card()
    time.skip(90)
    await team.approver.tap(first, label)
    await thread.shows("screens.read")
    await team.approver.tap(await thread.offers("Allow once"), "Allow once")
    await bot.rests()
    ping = thread.messages[-1].text
    assert (f"<@{team.member.id}>" in ping, word in ping, "✅" in ping, thread.reactions) == (
        True,
        True,
        False,
        [reaction],
    )
    await team.member.open_home()
    assert "done" not in words(await team.member.home(f"· {word}"))


async def test_the_ping_and_home_tell_a_failed_test_from_one_that_passed(bot, team, assistant):
    for verdict in ("All 12 checks passed.", "Checkout FAILED <!here>"):
        assistant.will(say("A long account. " * 40), wait(70), say(verdict))
        thread = await team.member.mention("smoke test")
        await thread.ends(within_s=100)
        assert thread.messages[-1].text.endswith(verdict.replace("<!here>", "&lt;!here&gt;") + "”")
    await team.member.open_home()
    home = words(await team.member.home("FAILED"))
    assert ("12 checks passed" in home, home.count("<!date^"), len(home) < 1000) == (True, 2, True)


async def test_the_last_words_on_home_are_free_of_markdown(team, assistant):
    assistant.will(
        say("## Result\n\n| Step | Took |\n|---|---|\n| Pay | 2**8 ms |\n\n**Failed**: see [it](https://a.b/c).")
    )
    await (await team.member.mention("smoke test")).ends()
    await team.member.open_home()
    await team.member.home("“Result | Step | Took | Pay | 2**8 ms | Failed: see it.”")


async def test_home_keeps_the_last_words_from_someone_who_has_left_the_conversation(bot, team, slack, assistant):
    assistant.will(say("The balance is 9,000."))
    room = team.channel("G0SECRET1")
    await (await team.member.mention("look", room)).ends()
    slack.workspace.members[room] = {team.approver.id, "U0BOT0001"}
    await team.member.open_home()
    assert "9,000" not in words(await team.member.home("· done"))


async def test_stop_says_that_what_was_done_stays_and_offers_continue(bot, team, assistant):
    assistant.will(say("So far.", Gate()))
    thread = await team.member.mention("go")
    await thread.shows("So far.")
    await team.member.reply(thread, "stop")
    ending = await thread.offers("Continue")
    assert "stays done" in words(ending)
    await team.member.tap(ending, "Continue")
    await thread.ends()
    assert ["still on it" in prompt for prompt in assistant.prompts] == [False, True]


@pytest.mark.parametrize("stops_it_themselves", [True, False])
async def test_a_stop_pings_the_requester_unless_it_was_their_own(team, assistant, time, stops_it_themselves):
    assistant.will(say("So far.", Gate()))
    thread = await team.member.mention("go")
    await thread.shows("So far.")
    time.skip(90)
    await (team.member if stops_it_themselves else team.approver).tap(await thread.offers("Stop"), "Stop")
    ending = await thread.offers("Continue")
    assert ending.text.startswith(f"<@{team.member.id}>") != stops_it_themselves


async def test_new_takes_back_continue_and_the_advice_to_press_it(team, assistant):
    assistant.will(say("So far."), end("error"))
    thread = await team.member.mention("go")
    ending = await thread.offers("Continue")
    await team.member.reply(thread, f"{BOT} new")
    await until(lambda: "Continue" not in words(ending))
    assert "hit an error" in words(ending)


async def test_stop_follows_a_long_reply_down_the_thread_and_is_never_missing(bot, team, assistant, time):
    assistant.will(say("\n\n".join(["word " * 100] * 40), every_s=0.04), gate := Gate())
    thread = await team.member.mention("talk")
    first = await thread.offers("Stop")
    while len(thread.reply) < 3:
        assert "Stop" in thread.buttons
        await time.passes(0.5)
    one_line = ["Stop", "Show screen"]
    await until(lambda: thread.buttons == one_line and one_line in map(labels, thread.messages[-2:]))
    assert first not in thread.messages
    await bot.restart()
    gate.open()
    await thread.ends()
