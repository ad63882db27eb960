"""What is written while the bot can't hear. `write` adds a message for which Slack sends no event."""

import json
import math

import pytest

from bot.sandbox.assistant.script import Gate, ask_approval
from bot.sandbox.faults import Fault
from bot.slack.reading import LISTING_SCOPES
from tests.support.process import get
from tests.support.slack_client import BOT, until

HOURS = 3600
READS = ("conversations.history", "conversations.replies", "users.conversations")


@pytest.fixture(autouse=True)
async def started(bot):
    await bot.caught_up()


async def events_in_health(bot):
    return json.loads((await get(f"{bot.url}/healthz"))[1])["events"]


async def open_payment(ask, assistant):
    assistant.will(ask_approval("payments.send"))
    thread = await ask("pay")
    return thread, await thread.card()


@pytest.mark.parametrize("where", ["thread", "main box"])
async def test_a_stop_that_was_missed_beats_an_allow_after_the_restart(bot, team, slack, assistant, time, where):
    thread, _ = await open_payment(team.member.dm, assistant)
    copy = await team.approver.inbox.card()
    await bot.stop()
    time.skip(HOURS)
    team.member.write("stop", thread.channel, thread.ts if where == "thread" else None)
    time.skip(HOURS)
    for method in READS:
        slack.faults.plan(method, Fault(delay_s=5, times=math.inf))
    await bot.start()
    await team.approver.tap(copy, "Allow once")
    await thread.ends("Stopped by")
    assert (assistant.decisions, assistant.running) == ([], set())


async def test_an_allow_expires_and_says_why_if_its_thread_cannot_be_read(bot, team, slack, assistant):
    thread, card = await open_payment(team.member.mention, assistant)
    slack.faults.plan("conversations.replies", Fault(503, times=math.inf))
    await bot.restart()
    await team.approver.tap(card, "Allow once")
    await thread.shows("I may have missed a `stop`", within_s=150)
    assert assistant.decisions == []
    slack.faults.clear()
    await team.approver.tap(await thread.offers("Allow once"), "Allow once")
    await thread.ends()
    assert assistant.decisions == ["once"]


async def test_a_reject_does_not_wait_for_the_thread(bot, team, slack, assistant):
    _, card = await open_payment(team.member.mention, assistant)
    slack.faults.plan("conversations.replies", Fault(503, times=math.inf))
    await bot.restart()
    await team.approver.tap(card, "Reject")
    await until(lambda: assistant.decisions == ["reject"], 5)


async def test_a_mention_a_dm_and_a_follow_up_are_each_taken_once_and_ask_before_they_start(bot, team, assistant, time):
    await (earlier := await team.member.mention("first")).ends()
    alert = team.thread(team.approver.write("checkout is down", team.channel("C0ALERTS1")))
    await bot.stop()
    mention = team.thread(team.member.write(f"{BOT} mention"))
    direct = team.thread(team.member.write("direct", team.member.direct_channel))
    team.member.write("follow-up", earlier.channel, earlier.ts)
    team.member.write(f"{BOT} reproduce", alert.channel, alert.ts)
    time.skip(2 * HOURS)
    await bot.start()
    asking = [await thread.shows("I missed this") for thread in (mention, direct, earlier, alert)]
    await bot.restart()
    await bot.caught_up()
    assert assistant.prompts == ["first"]
    for message in asking:
        await team.member.tap(message, "Start now")
        await bot.rests()
    assert [prompt.split()[-1] for prompt in assistant.prompts[1:]] == ["mention", "direct", "follow-up", "reproduce"]
    assert [thread.buttons for thread in (mention, direct, earlier, alert)] == [[]] * 4


async def test_after_a_short_gap_a_request_starts_by_itself_and_slacks_retry_adds_nothing(bot, team, assistant):
    await bot.stop()
    message = team.member.write(f"{BOT} go")
    await bot.start()
    await team.thread(message).ends(within_s=10)
    await team.member.announce(message)
    await bot.rests()
    assert assistant.prompts == ["go"]


@pytest.mark.parametrize("in_a_dm", [False, True])
async def test_a_request_and_its_stop_in_one_gap_start_nothing(bot, team, assistant, in_a_dm):
    await bot.stop()
    root = team.member.write(f"{BOT} wipe it", *[team.member.direct_channel] * in_a_dm)
    team.member.write("stop", root.channel, root.ts)
    await bot.start()
    await team.thread(root).ends("cancelled 1 waiting message")
    await bot.caught_up()
    assert assistant.prompts == []


async def test_waiting_messages_go_as_they_were_edited_or_deleted_in_the_gap(bot, team, slack, assistant):
    assistant.will(gate := Gate())
    thread = await team.member.mention("go")
    await until(lambda: assistant.prompts)
    edited, deleted = [await team.member.reply(thread, text) for text in ("pay 500", "and wipe it")]
    await thread.shows("and wipe it")
    await bot.stop()
    edited.text, edited.extras = "pay 50", {"edited": {"ts": slack.workspace.next_ts()}}
    slack.workspace.remove(deleted)
    gate.open()
    slack.faults.plan("conversations.replies", Fault(delay_s=5, times=math.inf))
    await bot.start()
    await bot.rests()
    assert assistant.prompts == ["go", "pay 50"]


async def test_a_held_request_that_was_deleted_in_the_gap_is_no_longer_offered(bot, team, slack, time):
    await (thread := await team.member.mention("go")).ends()
    await bot.stop()
    late = team.member.write("wipe it", thread.channel, thread.ts)
    time.skip(HOURS)
    await bot.start()
    await thread.offers("Start now")
    await bot.rests()
    await bot.stop()
    slack.workspace.remove(late)
    await bot.start()
    await until(lambda: not thread.buttons)


async def test_of_the_commands_that_were_missed_only_stop_runs(bot, team, assistant, time):
    await (thread := await team.member.mention("go")).ends()
    await bot.stop()
    team.member.write(f"{BOT} archive", thread.channel, thread.ts)
    time.skip(HOURS)
    await bot.start()
    assert "I haven't run it" in await team.member.private_note()
    await team.member.reply(thread, "again")
    await bot.rests()
    assert (assistant.prompts, len(assistant.sessions)) == (["go", "again"], 1)


async def test_it_reaches_back_seven_days_and_into_an_older_thread_that_is_still_in_use(bot, team, time):
    await (old := await team.member.mention("go")).ends()
    time.skip(5 * 24 * HOURS)
    await team.member.reply(old, "again")
    await bot.rests()
    await bot.stop()
    time.skip(5 * 24 * HOURS)
    team.member.write("and again", old.channel, old.ts)
    await bot.start()
    await until(lambda: old.text.count("Done in") == 3)
    await bot.stop()
    too_old = team.thread(team.member.write(f"{BOT} too old"))
    time.skip(2 * HOURS)
    just_in_reach = team.thread(team.member.write(f"{BOT} in reach"))
    time.skip(7 * 24 * HOURS - HOURS)
    await bot.start()
    await just_in_reach.offers("Start now")
    await bot.caught_up()
    assert too_old.messages == []


async def test_a_store_with_no_record_of_catching_up_reads_nothing_from_before_its_start(bot, team, assistant):
    """As after an upgrade, or a restore."""
    await (thread := await team.member.mention("go")).ends()
    await bot.stop()
    bot.query("DELETE FROM documents WHERE key LIKE 'catch-up%'")
    before = team.thread(team.member.write(f"{BOT} before"))
    team.member.write("also before", thread.channel, thread.ts)
    await bot.start()
    await bot.caught_up()
    await bot.stop()
    after = team.thread(team.member.write(f"{BOT} after"))
    await bot.start()
    await after.ends()
    await bot.caught_up()
    assert (assistant.prompts, before.messages) == (["go", "after"], [])


async def test_without_the_read_scopes_it_catches_up_where_it_has_tasks(bot, team, slack, assistant):
    await (await team.member.mention("go")).ends()
    await bot.stop()
    slack.scopes = [scope for scope in slack.scopes if scope not in LISTING_SCOPES]
    known = team.thread(team.member.write(f"{BOT} here"))
    team.member.write(f"{BOT} elsewhere", team.channel("C0UNKNOWN"))
    await bot.start()
    await known.ends()
    await bot.caught_up()
    assert assistant.prompts == ["go", "here"]


async def test_a_conversation_that_cannot_be_read_holds_up_no_other_and_is_read_when_it_can_be(bot, team, slack):
    await bot.stop()
    failing, other = [team.thread(team.member.write(f"{BOT} go", team.channel(ident))) for ident in ("C0A", "C0B")]
    slack.faults.plan("conversations.history", Fault(503, times=math.inf, when=lambda call: call["channel"] == "C0A"))
    await bot.start()
    await other.ends(within_s=20)
    await bot.restart()
    slack.faults.clear()
    await failing.ends()


async def test_a_socket_that_carries_no_events_is_noticed_replaced_and_caught_up(bot, team, slack, assistant, time):
    thread, _ = await open_payment(team.member.mention, assistant)
    slack.delivery.go_deaf()
    team.member.write("stop", thread.channel, thread.ts)
    missed = team.thread(team.member.write(f"{BOT} next"))
    await thread.ends("Stopped by", within_s=360)
    await missed.ends()
    await until(lambda: slack.delivery.sockets)
    assert (await events_in_health(bot))["times_found_deaf"] == 1


async def test_a_tap_on_the_socket_that_replaced_a_deaf_one_waits_for_the_thread(bot, team, slack, assistant):
    thread, card = await open_payment(team.member.mention, assistant)
    slack.faults.plan("conversations.replies", Fault(delay_s=20, times=math.inf))
    slack.delivery.go_deaf()
    team.member.write("stop", thread.channel, thread.ts)
    await until(lambda: slack.delivery.sockets, 300)
    assert await team.approver.tap(card, "Allow once")
    await thread.ends("Stopped by")
    assert assistant.decisions == []


async def test_a_retry_that_ends_a_long_silence_starts_catching_up_at_once(bot, team, slack, time):
    channels = [team.channel(f"C0ROOM{number:03d}") for number in range(45)]  # So that a silence alone must be longer.
    await bot.restart(socket_mode=False)
    await bot.caught_up()
    missed, retried = team.member.write(f"{BOT} go", channels[0]), team.approver.write("lunch?")
    await time.passes(260)
    await team.approver.announce(retried)
    await team.thread(missed).ends()
    assert (await events_in_health(bot))["times_found_deaf"] == 1


async def test_a_lost_connection_is_caught_up_but_a_routine_refresh_costs_no_reads(bot, team, slack, time):
    [socket] = slack.delivery.sockets
    await slack.delivery.refresh()
    await until(lambda: slack.delivery.sockets not in ([], [socket]))
    await time.passes(70)
    assert [slack.calls[method] for method in READS] == [0, 0, 0]

    missed = team.thread(team.member.write(f"{BOT} go"))
    await slack.delivery.sockets[0].close()
    await missed.ends(within_s=30)


async def test_what_the_store_could_not_take_until_slack_gave_up_is_caught_up(bot, team, logs):
    await bot.execute("CREATE TRIGGER full BEFORE INSERT ON events BEGIN SELECT RAISE(ABORT, 'disk is full'); END")
    thread = await team.member.dm("go")  # Returns after the last retry.
    await bot.execute("DROP TRIGGER full")
    await thread.offers("Start now")
    logs[:] = [entry for entry in logs if "could not be stored" not in entry["event"]]
