import math

import pytest
from prometheus_client import REGISTRY

from bot.sandbox.assistant.script import Gate, ask_approval, ask_question, question, say, use_tool
from bot.sandbox.faults import Fault
from tests.support.process import get
from tests.support.slack_client import until


@pytest.mark.parametrize("where", ["mention", "dm"])
@pytest.mark.parametrize("history_has_text", [True, False])
async def test_a_running_reply_continues_in_the_same_message(bot, team, assistant, where, history_has_text):
    assistant.quirks.history_shows_running_text = history_has_text
    assistant.will(say("One two", first := Gate(), " three", second := Gate(), " four."))
    thread = await getattr(team.member, where)("count")
    message = await thread.shows("One two")
    await bot.restart()
    first.open()
    await thread.shows("One two three")
    second.open()
    await thread.ends()
    assert "".join(thread.reply).split() == ["One", "two", "three", "four."]
    assert message.markdown.startswith("One two three")
    assert (assistant.prompts, assistant.calls["abort"]) == (["count"], 0)


async def test_a_turn_that_ended_meanwhile_is_completed_and_its_status_cleared(bot, team, assistant):
    assistant.will(say("Started."), use_tool("work", gate := Gate()), say("Finished."))
    thread = await team.member.mention("go")
    await thread.shows("Working: work")
    await bot.stop()
    gate.open()
    await until(lambda: not assistant.running)
    await bot.start()
    await bot.rests()
    assert "\n\n".join(thread.reply).split() == ["Started.", "Finished."]
    assert (thread.buttons, thread.reactions) == ([], ["white_check_mark"])


async def test_a_replay_that_lacks_its_beginning_never_shortens_the_reply(bot, team, slack, assistant, time):
    assistant.quirks.history_shows_running_text = False
    assistant.will(say("One two three four", gate := Gate(), " five."))
    thread = await team.member.mention("count")
    message = await thread.shows("One two three four")
    assistant.quirks.replay_skips = 4
    await bot.restart()
    await time.passes(30)
    assert message.markdown == "One two three four"
    gate.open()
    await thread.ends()
    assert thread.reply == ["One two three four five."]


async def test_open_cards_keep_working_and_are_neither_posted_nor_drawn_again(bot, team, assistant, time):
    assistant.will(say("Hm."), ask_question(question("Name?")), ask_approval("payments.send"), say("Paid."))
    thread = await team.member.mention("pay")
    card = await thread.card()
    await bot.restart()
    await time.passes(10)
    assert card.edits == 0
    await team.member.tap(card, "Submit", {"text:0": "x"})
    approval = await thread.offers("Allow once")
    await bot.restart()
    await team.approver.tap(approval, "Allow once")
    await bot.rests()
    assert (len(thread.messages), thread.reply, len(team.approver.inbox.messages)) == (4, ["Hm.", "Paid."], 1)


async def test_a_stored_decision_is_delivered_after_a_restart(bot, team, assistant):
    assistant.will(ask_approval("payments.send"))
    assistant.faults.plan("decide", Fault(503, times=math.inf))
    thread = await team.member.mention("pay")
    await team.approver.tap(await thread.card(), "Allow once")
    await bot.stop()
    assistant.faults.clear()
    await bot.start()
    await thread.ends()
    assert assistant.decisions == ["once"]


@pytest.mark.parametrize(
    ("away_s", "choice", "sent"), [(60, None, ["pay now"]), (3600, "Start now", ["pay now"]), (3600, "Cancel", [])]
)
async def test_an_acknowledged_request_is_sent_after_a_restart_but_an_old_one_asks_first(
    bot, team, assistant, time, away_s, choice, sent
):
    assistant.faults.plan("create", Fault(503, times=math.inf))
    thread = await team.member.mention("pay now")
    await bot.stop()
    assistant.faults.clear()
    time.skip(away_s)
    await bot.start()
    if choice:
        asking = await thread.shows("more than 30 minutes")
        assert assistant.prompts == []
        await team.member.tap(asking, choice)
    await thread.ends("Done in" if sent else "cancelled 1 waiting message")
    assert assistant.prompts == sent


async def test_a_session_lost_during_a_restart_leaves_the_text_that_was_shown(bot, team, assistant):
    assistant.will(say("Half way", Gate()))
    thread = await team.member.dm("go")
    await thread.shows("Half way")
    await bot.stop()
    assistant.sessions.clear()
    await bot.start()
    await thread.ends("lost this session")
    assert thread.reply == ["Half way"]


async def test_an_event_that_cannot_be_stored_is_left_for_slack_to_send_again(bot, team, slack, assistant, logs, time):
    await bot.execute("CREATE TRIGGER full BEFORE INSERT ON events BEGIN SELECT RAISE(ABORT, 'disk is full'); END")
    message = team.member.write("go", team.member.direct_channel)
    delivery = slack.delivery.event(message.wire() | {"channel": message.channel, "channel_type": "im"})
    await time.passes(20)
    assert (delivery.done(), assistant.prompts) == (False, [])
    await bot.execute("DROP TRIGGER full")
    await team.thread(message).ends(within_s=120)
    assert any("could not be stored" in entry["event"] for entry in logs)
    logs.clear()


async def test_nothing_is_sent_while_the_store_cannot_record_it(bot, team, assistant, logs, time):
    await bot.execute("CREATE TRIGGER full BEFORE INSERT ON tasks BEGIN SELECT RAISE(ABORT, 'disk is full'); END")
    thread = await team.member.mention("go")
    await time.passes(20)
    assert assistant.prompts == []
    await bot.execute("DROP TRIGGER full")
    await thread.ends()
    assert assistant.prompts == ["go"]
    logs.clear()


async def test_a_task_that_cannot_be_read_affects_no_other(bot, team, logs):
    await bot.execute("INSERT INTO tasks (key, state, open) VALUES ('C1:1', '{broken', 1)")
    await bot.restart()
    await (await team.member.mention("go")).ends()
    assert bot.query("SELECT state FROM tasks WHERE key = 'C1:1'") == [("{broken",)]
    logs.clear()


async def test_a_dead_socket_is_noticed_replaced_and_visible_in_health(bot, team, slack, time):
    slack.faults.plan("apps.connections.open", Fault(503, times=math.inf))
    slack.delivery.play_dead()
    await time.passes(45)
    status, report = await get(f"{bot.url}/healthz")
    assert (status, '"slack": "down"' in report) == (503, True)
    slack.faults.clear()
    await until(lambda: slack.delivery.sockets, 120)
    await (await team.member.mention("go")).ends()
    assert (await get(f"{bot.url}/healthz"))[0] == 200


async def test_a_replay_of_only_the_latest_part_does_not_overwrite_the_reply(bot, team, assistant):
    assistant.will(say("Before."), gate := Gate(), say("After, and at greater length."))
    thread = await team.member.mention("go")
    await thread.shows("Before.")
    await bot.stop()
    del next(iter(assistant.running)).frames[1:]
    await bot.start()
    await until(lambda: assistant.calls["attach"])
    gate.open()
    await thread.ends()
    assert "\n\n".join(thread.reply) == "Before.\n\nAfter, and at greater length."


async def test_health_reports_a_store_that_cannot_be_written(bot):
    await bot.execute("CREATE TRIGGER full BEFORE UPDATE ON owner BEGIN SELECT RAISE(ABORT, 'disk is full'); END")
    status, report = await get(f"{bot.url}/healthz")
    assert (status, '"store": "down"' in report) == (503, True)


async def test_a_process_that_no_longer_leads_counts_no_cards_and_no_queue(bot, team, assistant):
    def gauges():
        names = ("open_cards", "queue_depth", "oldest_card_age_seconds")
        return [math.ceil(REGISTRY.get_sample_value(f"mobilerun_slack_{name}")) for name in names]

    assistant.parallel_limit = 1
    assistant.will(ask_approval("payments.send"))
    await (await team.member.mention("pay")).card()
    await team.member.mention("and this")
    await until(lambda: gauges()[:2] == [1, 1] and gauges()[2] > 0)
    await bot.stop()
    assert gauges() == [0, 0, 0]
