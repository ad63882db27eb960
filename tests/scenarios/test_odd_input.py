"""Things that the real services send, and a tidy example does not."""

import asyncio

import pytest

from bot.sandbox.assistant.script import Gate, ask_approval, ask_question, begin_step, emit, question, reset_step, say
from bot.sandbox.slack.workspace import CHANNEL
from tests.support.slack_client import BOT, until

ODD, REPLACED = "cut \ud83d and \0.", "cut \ufffd and \ufffd."


async def deliver_mention(slack, message, twin_after_s):
    """`app_mention` comes first, and without the files."""
    event = message.wire() | {"channel": CHANNEL}
    bare = {name: value for name, value in event.items() if name != "files"}
    mention = slack.delivery.event(bare | {"type": "app_mention"})
    if twin_after_s is not None:
        await asyncio.sleep(twin_after_s)
        assert await slack.delivery.event(event | {"channel_type": "channel"})
    assert await mention


@pytest.mark.parametrize("twin_after_s", [0.05, 0.5])
async def test_a_file_that_only_the_mentions_twin_has_goes_with_it_in_its_session(
    bot, team, slack, assistant, twin_after_s
):
    message = team.member.write(f"{BOT} pay this bill", files=[team.member.attach("bill.txt", b"120")])
    await deliver_mention(slack, message, twin_after_s)
    await bot.rests()
    [prompt], [(file_id, file)] = assistant.prompts, assistant.files.stored.items()
    assert (file_id in prompt, file.content, [file.session]) == (True, b"120", list(assistant.sessions))


async def test_a_mention_is_not_slowed_when_its_twin_comes_at_once(team, slack, time):
    started_at = time.now()
    await deliver_mention(slack, team.member.write(f"{BOT} go"), 0)
    assert time.now() - started_at < 0.5


async def test_a_mention_whose_twin_never_comes_is_taken(team, slack, assistant):
    await deliver_mention(slack, team.member.write(f"{BOT} go"), None)
    await until(lambda: assistant.prompts == ["go"])


@pytest.mark.parametrize("place", ["alert", "quoted reply", "name", "request"])
async def test_half_an_emoji_or_a_nul_reaches_the_assistant_replaced(bot, team, assistant, place):
    def text(of):
        return ODD if of == place else "plain"

    other = team.hire("Other", profile={"display_name": text("name")})
    thread = team.thread(team.hire("Pager").write(text("alert"), bot_id="B0PAGER", username="Pager"))
    other.write(text("quoted reply"), thread.channel, thread.ts)
    await team.member.reply(thread, f"{BOT} {text('request')}")
    await thread.ends()
    [prompt] = assistant.prompts
    assert REPLACED in prompt


async def test_half_an_emoji_or_a_nul_in_an_answer_is_replaced(team, assistant):
    assistant.will(ask_question(question("To whom?")))
    thread = await team.member.mention("go")
    await team.member.tap(await thread.card(), "Submit", {"text:0": ODD})
    await thread.ends()
    assert assistant.decisions == [[[{"custom": REPLACED}]]]


async def test_the_bots_own_file_share_is_not_another_person(bot, team, slack, assistant):
    url = assistant.files.add("receipt.txt", b"paid")
    assistant.will(emit({"type": "file", "url": url, "mediaType": "text/plain"}, in_history=True))
    thread = await team.member.mention("one")
    await bot.rests()
    [share] = [message for message in thread.messages if "files" in message.extras]
    assert await team.member.announce(share)
    for text in (f"{BOT} two", "three"):  # A mention makes the bot read the thread.
        await team.member.reply(thread, text)
        await bot.rests()
    assert (assistant.prompts, team.member.notes) == (["one", "two", "three"], [])


@pytest.mark.parametrize("where", ["mention", "dm"])
@pytest.mark.parametrize("then", [["Declined."], []], ids=["to new text", "to no text"])
@pytest.mark.parametrize("over", ["one message", "full messages", "a card"])
async def test_a_retraction_leaves_nothing_of_its_step(bot, team, assistant, over, then, where):
    steps = {
        "one message": [],
        "full messages": [say("\n\n".join(["Paid" + "x" * 995] * 30))],
        "a card": [say("Paid 50 EUR."), ask_approval("payments.send")],
    }[over]
    assistant.will(begin_step(), *steps, say("Paid 100 EUR."), retry := Gate(), reset_step(), *map(say, then))
    thread = await getattr(team.member, where)("pay")
    if over == "a card":
        await team.approver.tap(await thread.card(), "Allow once")
    await thread.shows("Paid 100 EUR.")
    assert (len(thread.reply) > 1) == bool(steps)
    retry.open()
    await thread.ends()
    await bot.rests()
    assert ("Paid" in thread.text, "".join(thread.reply)) == (False, "".join(then))
    assert ("Allowed once" in thread.text) == (over == "a card")
