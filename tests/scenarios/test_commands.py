import pytest

from bot.sandbox.assistant.script import Gate, ask_approval, say
from bot.sandbox.slack.workspace import CHANNEL
from tests.support.slack_client import BOT, Conversation, until


@pytest.fixture
async def done(bot, team, assistant):
    thread = await team.member.mention("first")
    await bot.rests()
    return thread, next(iter(assistant.sessions.values()))


async def test_commands_change_the_session_and_start_no_turn(team, assistant, done):
    thread, session = done
    for command, shown, field, value in [
        ("pin", "Pinned", "pinned", True),
        ("Unpin", "Unpinned", "pinned", False),
        ("rename: Q1 &amp; &lt;!here&gt;", "Renamed to “Q1 &amp; &lt;!here&gt;”", "title", "Q1 & <!here>"),
        ("`archive`", "Archived", "status", "archived"),
    ]:
        await team.member.reply(thread, f"{BOT} {command}")
        await thread.shows(shown)
        assert getattr(session, field) == value
    await team.member.reply(thread, f"{BOT} help")
    assert "rename: title" in await team.member.private_note()
    assert assistant.prompts == ["first"]


@pytest.mark.parametrize("command", ["new", "archive", "pin", "rename: mine"])
async def test_changing_a_task_needs_the_right_to_stop_it(team, assistant, done, command):
    other = team.hire("Other")
    await other.reply(done[0], f"{BOT} {command}")
    assert "can do that" in await other.private_note()
    assert assistant.calls["update"] == 0


async def test_a_used_up_context_is_mentioned_and_new_starts_afresh(bot, team, assistant, done):
    thread, session = done
    session.exhausted = True
    await team.member.reply(thread, "second")
    await thread.shows("Mention me with `new`")
    await team.member.reply(thread, f"{BOT} new")
    await team.member.reply(thread, "third")
    await bot.rests()
    assert [[turn.prompt for turn in each.turns] for each in assistant.sessions.values()] == [
        ["first", "second"],
        ["third"],
    ]


async def test_status_gives_who_is_awaited_and_the_cost_and_new_waits_for_the_turn(team, assistant):
    assistant.will(ask_approval("a.b"))
    thread = await team.member.mention("go")
    await thread.card()
    await team.member.reply(thread, f"{BOT} status")
    await thread.shows(f"Waiting for <@{team.approver.id}> to decide\nCost so far: $0.12")
    await team.member.reply(thread, f"{BOT} new")
    assert "still running" in await team.member.private_note()


async def test_the_root_carries_one_reaction_that_follows_the_task(team, assistant):
    assistant.will(gate := Gate(), ask_approval("a.b"))
    thread = await team.member.mention("go")
    await until(lambda: thread.reactions == ["hourglass_flowing_sand"])
    gate.open()
    await until(lambda: thread.reactions == ["raised_hand"])
    await team.approver.tap(await thread.card(), "Allow once")
    await until(lambda: thread.reactions == ["white_check_mark"])


async def test_the_slash_command_opens_a_thread_and_alone_lists_tasks_privately(bot, team, slack, assistant):
    await bot.restart(socket_mode=False, MOBILERUN_AGENT="concierge")
    assistant.will(say("Booked."))
    await team.member.command(f"<@{team.approver.id}|approver> needs a cab <!channel>")
    root = await Conversation(slack.workspace, CHANNEL).shows(f"<@{team.member.id}> asks: @approver needs a cab")
    await team.thread(root).ends()
    assert (assistant.prompts, "<!channel>" in root.text) == (["@Approver needs a cab @channel"], False)
    assert [session.agent for session in assistant.sessions.values()] == ["concierge"]
    await team.member.command("")
    assert "needs a cab" in await team.member.private_note()
    await team.approver.command("")
    assert "cab" not in await team.approver.private_note()


async def test_the_slash_command_where_the_bot_cannot_post_starts_nothing_and_says_so(bot, team, assistant, logs):
    await team.member.command("go", "C0NOTINVITED")
    await team.member.inbox.shows("couldn't open a thread")
    await bot.rests()
    assert assistant.prompts == []
    logs.clear()


async def test_a_starter_who_is_alone_needs_no_mention_for_status_and_is_told_of_it_in_private_for_others(
    team, assistant, done
):
    thread, session = done
    await team.member.reply(thread, "status")
    await thread.shows("Nothing is running")
    await team.member.reply(thread, "archive")
    assert "mention me" in await team.member.private_note()
    assert (assistant.prompts, session.status, "mention me" in thread.text) == (["first"], "active", False)
