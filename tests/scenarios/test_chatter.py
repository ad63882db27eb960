"""Replies in threads that the bot has no part in, which Slack sends all the same."""

import asyncio

from bot.sandbox.assistant.script import Gate
from tests.support.slack_client import BOT, until


async def record_what_is_stored(bot):
    """A handled event loses its payload, so a trigger keeps a copy."""
    await bot.execute("CREATE TABLE ever (payload)")
    await bot.execute("CREATE TRIGGER keep AFTER INSERT ON events BEGIN INSERT INTO ever VALUES (new.payload); END")
    return lambda: "".join(str(row) for row in bot.query("SELECT payload FROM ever UNION SELECT state FROM tasks"))


async def test_text_that_is_not_for_the_bot_is_never_stored(bot, team, time):
    await bot.restart(ALLOWED_CHANNELS="C0GENERAL")
    stored = await record_what_is_stored(bot)
    unrelated = team.thread(await team.member.say("secret root"))
    elsewhere = team.thread(await team.member.say("secret root", team.channel("C0PRIVATE")))
    await (task := await team.member.mention("the request")).ends()
    for thread in (unrelated, elsewhere, task):
        reply = await team.approver.reply(thread, "secret reply")
        await team.approver.edit(reply, "secret edit")
        await team.approver.reply(thread, "stop, secret reason")
        await team.approver.delete(reply)
    await bot.stop()
    for thread in (unrelated, elsewhere, task):
        team.approver.write("secret in a gap", thread.channel, thread.ts)
    await bot.start()
    await bot.caught_up()
    assert ("the request" in stored(), "secret" in stored()) == (True, False)


async def test_a_flood_of_chatter_costs_no_event_and_no_call_and_does_not_delay_a_mention(bot, team, slack, assistant):
    threads = [team.thread(team.hire(f"Talker{number}").write("news")) for number in range(10)]
    flood = asyncio.gather(*(team.approver.reply(threads[number % 10], "lol") for number in range(100)))
    await team.member.mention("go")
    await until(lambda: assistant.prompts, 5)
    await flood
    assert (bot.query("SELECT count(*) FROM events"), slack.calls["conversations.replies"]) == ([(1,)], 0)


async def test_a_follow_up_that_overtakes_its_mention_is_still_taken(bot, team, assistant, time):
    root = team.member.write(f"{BOT} pay the venue")
    await team.member.reply(team.thread(root), "from the test account")
    await time.passes(60)
    await team.member.announce(root)
    await until(lambda: "from the test account" in "".join(assistant.prompts))
    await bot.rests()
    assert "".join(assistant.prompts).count("from the test account") == 1


async def test_an_approvers_stop_works_though_its_words_are_not_kept(team, assistant):
    assistant.will(Gate())
    thread = await team.member.mention("go")
    await thread.offers("Stop")
    await team.approver.reply(thread, "STOP, wrong phone!")
    await thread.ends("Stopped by")
    assert "didn't get the rest" in await team.approver.private_note()
