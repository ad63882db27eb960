import math

import pytest

from bot.sandbox.assistant.script import Gate, ask_approval, say
from bot.sandbox.faults import Fault
from bot.sandbox.slack.workspace import CHANNEL
from tests.support.slack_client import Conversation, until

LOST = [
    Fault(takes_effect=True, drop=True),
    Fault(drop=True),
    Fault(200, {"ok": False, "error": "internal_error"}, takes_effect=True),
]
COUNT = " ".join(f"word{number}" for number in range(40))


@pytest.mark.parametrize("fault", LOST)
async def test_a_post_with_no_clear_answer_appears_once(bot, team, slack, assistant, fault):
    tried = set()

    def first_try(call):
        tag = call["metadata"]["event_payload"]["tag"]
        return tag not in tried and not tried.add(tag)

    slack.faults.plan("chat.postMessage", Fault(**vars(fault) | {"times": math.inf, "when": first_try}))
    assistant.will(say("Hello."), ask_approval("a.b"), say("Bye."))
    thread = await team.member.mention("go")
    await team.approver.tap(await team.approver.inbox.card(), "Allow once")
    await bot.rests()
    assert (thread.reply, len(thread.messages), len(team.approver.inbox.messages)) == (["Hello.", "Bye."], 3, 1)


@pytest.mark.parametrize("method", ["chat.startStream", "chat.appendStream", "chat.stopStream"])
@pytest.mark.parametrize("fault", [*LOST[:2], Fault(200, {"ok": False, "error": "channel_type_not_supported"})])
async def test_a_native_stream_that_fails_loses_and_doubles_nothing(bot, team, slack, assistant, method, fault):
    slack.faults.plan(method, Fault(**vars(fault)))
    assistant.will(say(COUNT, every_s=0.1))
    thread = await team.member.dm("count")
    await thread.ends()
    assert "".join(thread.reply) == COUNT


async def test_a_native_stream_rotates_before_five_minutes(team, slack, assistant):
    assistant.will(say(COUNT, every_s=10))
    thread = await team.member.dm("count")
    await thread.ends(within_s=500)
    assert ("".join(thread.reply), slack.calls["chat.startStream"], slack.calls["chat.update"]) == (COUNT, 2, 0)


async def test_a_native_stream_that_expired_early_continues_by_edits(team, assistant):
    assistant.will(say("One", gate := Gate(), " two", " three.", every_s=1))
    thread = await team.member.dm("count")
    (await thread.shows("One")).streaming_since = None
    gate.open()
    await thread.ends()
    assert thread.reply == ["One two three."]


async def test_a_native_stream_closes_before_a_card(team, assistant):
    assistant.will(say(COUNT, every_s=0.05), ask_approval("a.b"))
    thread = await team.member.dm("count")
    await thread.card()
    assert (thread.reply, [message for message in thread.messages if message.streaming_since]) == ([COUNT], [])


@pytest.mark.parametrize(("mode", "where", "streams"), [("auto", "dm", 1), ("auto", "mention", 0), ("edits", "dm", 0)])
async def test_streaming_is_for_direct_messages_unless_it_is_turned_off(
    bot, team, slack, assistant, mode, where, streams
):
    await bot.restart(REPLY_MODE=mode)
    assistant.will(say(COUNT, every_s=0.1))
    thread = await getattr(team.member, where)("count")
    await thread.ends()
    assert (thread.reply, slack.calls["chat.startStream"]) == ([COUNT], streams)


async def test_a_crowd_of_replies_shares_both_lanes_and_all_end_whole(bot, team, slack, assistant, time):
    assistant.improvise = lambda _prompt: [say(COUNT, every_s=0.5)]
    threads = []
    for number in range(20):
        threads.append(await team.member.mention("count", team.channel(f"C0ROOM00{number % 4}")))
        await time.passes(0.5)
    await bot.rests()
    assert [" ".join(thread.reply).split() for thread in threads] == [COUNT.split()] * 20
    assert min(slack.calls["chat.update"], slack.calls["chat.appendStream"]) > 20


async def test_a_429_pauses_only_its_method_and_the_unseen_end_goes_out_as_a_new_message(team, slack, assistant, time):
    slack.faults.plan("chat.update", Fault(429, {"ok": False, "error": "ratelimited"}, {"Retry-After": "40"}))
    assistant.will(say(COUNT, every_s=0.1))
    thread = await team.member.mention("count")
    await thread.ends(within_s=10)
    assert (len(thread.reply), "".join(thread.reply), slack.calls["chat.update"]) == (2, COUNT, 0)


@pytest.mark.parametrize("told", [True, False])
async def test_deleting_the_root_stops_the_turn_and_nothing_spills_into_the_channel(bot, team, slack, assistant, told):
    assistant.will(gate := Gate(), say("Spill."), Gate())
    thread = await team.member.mention("go")
    await thread.offers("Stop")
    await team.member.delete(thread.root) if told else slack.workspace.remove(thread.root)
    gate.open()
    await bot.rests()
    assert (assistant.running, thread.buttons) == (set(), [])
    assert Conversation(slack.workspace, CHANNEL).messages == []


@pytest.mark.parametrize("error", ["cannot_reply_to_message", "is_archived", "not_in_channel", "ekm_access_denied"])
async def test_when_the_thread_takes_no_posts_the_asker_is_told_by_dm_and_nothing_loops(
    bot, team, slack, assistant, logs, error
):
    slack.workspace.channels[CHANNEL] = error
    assistant.will(say("Hello."), Gate())
    await team.member.mention("go")
    await team.member.inbox.shows("I can't post in")
    await bot.rests()
    assert (len(team.member.inbox.messages), assistant.running) == (1, set())
    assert slack.calls["chat.postMessage"] <= (11 if error == "ekm_access_denied" else 3)
    logs.clear()


async def test_an_outage_at_slack_delays_the_reply_but_loses_none_of_it(team, slack, assistant, time):
    for method in ("chat.postMessage", "chat.startStream", "conversations.replies"):
        slack.faults.plan(method, Fault(503, times=math.inf))
    thread = await team.member.mention("go")
    await until(lambda: assistant.prompts)
    await time.passes(120)
    slack.faults.clear()
    await thread.ends(within_s=120)
    assert thread.reply == ["Done."]


async def test_when_edits_are_refused_the_reply_goes_on_in_a_new_message(team, slack, assistant):
    slack.faults.plan("chat.update", Fault(200, {"ok": False, "error": "edit_window_closed"}))
    assistant.will(say(COUNT, every_s=0.1))
    thread = await team.member.mention("count")
    await thread.ends()
    assert "".join(thread.reply) == COUNT


def error(code, **fields):
    return Fault(200, {"ok": False, "error": code}, **{"times": math.inf} | fields)


def said(thread):
    return " ".join(thread.reply).split()


@pytest.mark.parametrize("code", ["rate_limited", "message_limit_exceeded"])
async def test_a_rate_limit_that_comes_with_status_200_is_waited_out(team, slack, assistant, time, code):
    for method in ("chat.postMessage", "chat.startStream", "chat.update"):
        slack.faults.plan(method, error(code))
    assistant.will(say("Hello."), ask_approval("a.b"))
    thread = await team.member.mention("go")
    await time.passes(45)
    slack.faults.clear()
    await team.approver.tap(await thread.card(), "Allow once")
    await thread.ends()
    assert (thread.reply, assistant.decisions, team.member.inbox.messages) == (["Hello."], ["once"], [])


@pytest.mark.parametrize("then_a_card", [False, True])
@pytest.mark.parametrize("code", ["block_mismatch", "not_in_the_reference", "msg_too_long", "update_failed"])
async def test_when_every_edit_fails_the_rest_goes_into_a_few_new_messages(team, slack, assistant, code, then_a_card):
    slack.faults.plan("chat.update", error(code))
    assistant.will(say(COUNT, every_s=0.3), *[ask_approval("a.b")] * then_a_card)
    thread = await team.member.mention("count")
    await (thread.card() if then_a_card else thread.ends(within_s=120))
    await until(lambda: said(thread) == COUNT.split(), explain=thread.__str__)
    assert len(thread.reply) <= 5


@pytest.mark.parametrize("deletable", [True, False])
async def test_a_stream_that_cannot_be_stopped_is_completed_by_another_route(bot, team, slack, assistant, deletable):
    slack.faults.plan("chat.stopStream", error("user_not_found"))
    if not deletable:
        slack.faults.plan("chat.delete", error("cant_delete_message"))
    assistant.will(say(COUNT, every_s=0.01), ask_approval("a.b"), say(COUNT, every_s=0.01))
    thread = await team.member.dm("count")
    await team.approver.tap(await thread.card(), "Allow once")
    await bot.rests()
    assert (said(thread), assistant.decisions, thread.buttons) == (COUNT.split() * 2, ["once"], [])
    assert "Done in" in thread.text
    assert any(message.streaming_since for message in thread.messages) != deletable


@pytest.mark.parametrize("deletable", [True, False])
async def test_a_card_that_cannot_be_edited_is_still_shown_to_be_closed(bot, team, slack, assistant, deletable):
    assistant.will(ask_approval("a.b"))
    thread = await team.member.mention("go")
    await thread.card()
    await team.approver.inbox.card()
    slack.faults.plan("chat.update", error("edit_window_closed"))
    if not deletable:
        slack.faults.plan("chat.delete", error("cant_delete_message"))
    await team.member.reply(thread, "stop")
    await bot.rests()
    for conversation in (thread, team.approver.inbox):
        assert conversation.text.count("Closed undecided") == 1
        assert ("Allow once" in conversation.buttons) != deletable


async def test_text_that_slack_refuses_in_every_form_is_named_and_the_reply_goes_on(team, slack, assistant):
    blocked = error("slack_connect_file_link_sharing_blocked", when=lambda call: "forbidden" in str(call))
    for method in ("chat.postMessage", "chat.update", "chat.startStream"):
        slack.faults.plan(method, blocked)
    assistant.will(say("forbidden ", gate := Gate(), "Allowed."))
    thread = await team.member.mention("go")
    await thread.shows("Slack refused to show this message")
    gate.open()
    await thread.ends()
    assert said(thread) == ["Allowed."]


async def test_a_revoked_token_is_logged_once_with_the_fix_and_the_reply_waits(team, slack, assistant, time, logs):
    assistant.will(gate := Gate(), say("Hello."))
    thread = await team.member.mention("go")
    await thread.offers("Stop")
    slack.faults.plan("chat.postMessage", error("token_revoked"))
    gate.open()
    await time.passes(200)
    slack.faults.clear()
    await thread.ends(within_s=100)
    (entry,) = [entry for entry in logs if entry["log_level"] == "error"]
    assert (thread.reply, "set SLACK_BOT_TOKEN" in entry["fix"]) == (["Hello."], True)
    logs.clear()


async def test_a_missing_scope_is_logged_by_name_and_the_task_goes_on(bot, team, slack, logs):
    slack.scopes.remove("reactions:write")
    thread = await team.member.mention("go")
    await bot.rests()
    fixes = {entry["fix"] for entry in logs if entry["log_level"] == "error"}
    assert (thread.reply, fixes) == (
        ["Done."],
        {"Add reactions:write under OAuth & Permissions, then reinstall the app."},
    )
    logs.clear()
    slack.mistakes.clear()


async def slack_is_down(slack, time, seconds, meanwhile):
    slack.faults.at_random = lambda _method: Fault(503)
    result = await meanwhile
    await time.passes(seconds)
    slack.faults.at_random = lambda _method: None
    return result


async def test_a_request_waits_out_an_outage_of_the_web_api(team, slack, assistant, time):
    thread = await slack_is_down(slack, time, 3, team.hire("Newcomer").mention("go"))
    await thread.ends()
    assert assistant.prompts == ["go"]


async def test_a_stop_waits_out_an_outage_of_the_web_api(bot, team, slack, assistant, time):
    slack.workspace.groups["S0APPROVERS"] = [team.approver.id]
    await bot.restart(APPROVERS="S0APPROVERS")
    assistant.will(Gate())
    thread = await team.member.mention("go")
    await thread.offers("Stop")
    await time.passes(70)  # So that the group must be looked up again.
    await slack_is_down(slack, time, 3, team.approver.reply(thread, "stop"))
    await thread.ends("Stopped by")


async def test_a_private_note_waits_out_an_outage(team, slack, time):
    await slack_is_down(slack, time, 20, team.member.mention("help"))
    assert "stop" in await team.member.private_note()


async def test_the_answer_to_a_slash_command_waits_out_an_outage(team, slack, time):
    slack.faults.plan("response_url", Fault(503, times=3))
    await team.member.command("help")
    assert "stop" in await team.member.private_note()
