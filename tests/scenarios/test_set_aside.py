"""One task that keeps failing, or one event, harms no other."""

import asyncio
import copy

import pytest

from bot.sandbox.assistant.script import Gate, ask_approval, say
from bot.views import thread as thread_view
from bot.workers import jobs
from tests.support.slack_client import until


@pytest.fixture
async def two_tasks(team, assistant, logs):
    """A task with an open card, as a slow phone shows it, and then another task that is still talking."""
    assistant.will(ask_approval("payments.send"))
    assistant.will(say("Other", finish := Gate(), " work goes on and on and on.", every_s=1))
    doomed = await team.member.mention("pay")
    card = copy.copy(await doomed.card())
    [turn] = assistant.running
    other = await team.hire("Other").mention("talk")
    await other.shows("Other")

    async def check_that_only_the_first_is_set_aside(bot):
        await team.member.inbox.shows("set it aside", 120)
        await until(lambda: turn.outcome == "aborted-fe")
        notes = len(team.approver.notes)
        await team.approver.tap(copy.copy(card), "Allow once")
        await until(lambda: len(team.approver.notes) > notes)
        assert "did nothing" in team.approver.notes[-1]
        finish.open()
        await other.ends()
        assert other.reply == ["Other work goes on and on and on."]
        await bot.restart()
        await (await team.approver.mention("hello")).ends()
        assert (assistant.decisions, len(team.member.inbox.messages)) == ([], 1)
        assert any("set aside" in entry["event"] for entry in logs if entry["log_level"] == "error")
        logs.clear()

    return doomed, card, check_that_only_the_first_is_set_aside


@pytest.mark.parametrize("failing", ["follow", "deliver"])
async def test_a_job_that_keeps_raising(bot, team, monkeypatch, two_tasks, failing):
    doomed, card, check = two_tasks
    work = jobs.work

    async def work_or_fail(services, job, runner):
        if (job.kind, runner.task.root) == (failing, doomed.ts):
            raise RuntimeError
        await work(services, job, runner)

    monkeypatch.setattr(jobs, "work", work_or_fail)
    await bot.restart()
    if failing == "deliver":
        await team.approver.tap(copy.copy(card), "Allow once")
    await check(bot)


async def test_a_view_that_keeps_raising(bot, monkeypatch, two_tasks):
    doomed, _, check = two_tasks
    messages = thread_view.messages

    def messages_or_fail(task, *rest):
        if task.root == doomed.ts:
            raise RuntimeError
        return messages(task, *rest)

    monkeypatch.setattr(thread_view, "messages", messages_or_fail)
    await bot.restart()
    await check(bot)


async def test_a_record_that_cannot_be_read(bot, two_tasks):
    doomed, _, check = two_tasks
    await bot.stop()
    bot.query(f"UPDATE tasks SET state = json_set(state, '$.cards', 7) WHERE key LIKE '%{doomed.ts}'")
    await bot.start()
    await check(bot)


async def test_a_record_that_the_store_refuses_while_it_takes_others(bot, team, time, two_tasks):
    doomed, card, check = two_tasks
    await asyncio.to_thread(
        bot.query,
        f"CREATE TRIGGER refuse BEFORE INSERT ON tasks WHEN NEW.key LIKE '%{doomed.ts}' "
        "BEGIN SELECT RAISE(ABORT, 'too big'); END",
    )
    await team.approver.tap(copy.copy(card), "Allow once")
    await (await team.approver.mention("meanwhile")).ends()
    await check(bot)


async def test_an_event_that_the_store_refuses_takes_no_other_in_its_batch_with_it(bot, team, slack, assistant, logs):
    await asyncio.to_thread(
        bot.query,
        "CREATE TRIGGER refuse BEFORE INSERT ON events WHEN NEW.payload LIKE '%poison%' "
        "BEGIN SELECT RAISE(ABORT, 'bad row'); END",
    )
    channel, texts = team.member.direct_channel, ["one", "two", "poison", "three", "four"]
    events = [team.member.write(text, channel).wire() | {"channel": channel} for text in texts]
    acknowledged = await asyncio.gather(
        *(slack.delivery.once("events_api", {"type": "event_callback", "event": event}) for event in events)
    )
    await bot.rests()
    assert acknowledged == [True, True, False, True, True]
    assert sorted(assistant.prompts) == ["four", "one", "three", "two"]
    logs[:] = [entry for entry in logs if "could not be stored" not in entry["event"]]


async def test_a_record_that_cannot_be_read_aborts_no_later_turn_at_each_start(bot, team, assistant, time, logs):
    assistant.will(ask_approval("payments.send"))
    await (await team.member.mention("pay")).card()
    await bot.stop()
    bot.query("UPDATE tasks SET state = json_set(state, '$.cards', 7)")
    await bot.start()
    await until(lambda: not assistant.running)
    [session] = assistant.sessions.values()
    later = assistant.start_turn(session, "carried on in the dashboard", [Gate()])
    await bot.restart()
    await time.passes(10)
    logs.clear()
    assert later.outcome is None


async def test_a_task_that_was_set_aside_still_loses_its_text_after_a_week(
    bot, team, assistant, time, monkeypatch, logs
):
    async def fail(*_):
        raise RuntimeError

    assistant.will(say("The code is 4821."))
    await (thread := await team.member.mention("hello")).ends()
    monkeypatch.setattr(jobs.Sender, "run", fail)
    await team.member.reply(thread, "go")
    await team.member.inbox.shows("set it aside", 120)
    await bot.rests()
    logs.clear()
    time.skip(8 * 86400)
    await bot.restart()
    await until(lambda: "code is" not in str(bot.query("SELECT * FROM tasks")))
