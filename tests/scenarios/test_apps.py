"""Workflows and apps that mention the bot."""

import pytest

from bot.handlers import limits
from bot.sandbox.assistant.script import Gate, ask_approval, ask_question, end, question, say
from bot.sandbox.slack.workspace import CHANNEL
from tests.support.slack_client import BOT, labels, until, words

WORKFLOW = {"user": None, "subtype": "bot_message", "bot_id": "B0WORKFLOW1", "username": "Morning <smoke> test"}


@pytest.fixture
async def workflow(bot, team):
    await bot.restart(ALLOWED_APPS="B0WORKFLOW1, A0RELEASES1")

    async def post(text, thread=None):
        return team.thread(await team.hire("Nobody").say(f"{BOT} {text}", CHANNEL, thread and thread.ts, **WORKFLOW))

    return post


async def test_a_listed_workflow_starts_a_task_whose_questions_approvers_answer(team, assistant, workflow, time):
    assistant.will(end("error"))
    assistant.will(ask_question(question("Which build?")), ask_approval("apps.install"), say("Passed."))
    thread = await workflow("run the smoke test")
    card = await thread.card()
    await thread.shows(f"Waiting for <@{team.approver.id}> to answer")
    time.skip(600)
    await team.approver.inbox.shows("Which build?")
    await team.member.tap(card, "Submit", {"text:0": "mine"})
    assert "can do that" in await team.member.private_note()

    await team.approver.tap(card, "Submit", {"text:0": "42"})
    approval = await thread.offers("Allow once")
    assert ("the app “Morning &lt;smoke&gt; test”" in words(approval), "Always allow" in labels(approval)) == (
        True,
        False,
    )
    await team.approver.tap(approval, "Allow once")
    await thread.ends()
    assert assistant.prompts[0] == "run the smoke test"


async def test_an_app_with_a_bot_user_is_known_by_its_app_id(team, assistant, workflow):
    await (
        await team.hire("Releases", is_bot=True).mention("test it", bot_id="B0OTHER001", app_id="A0RELEASES1")
    ).ends()
    assert assistant.prompts == ["test it"]


async def test_where_askers_are_barred_it_takes_two_approvers(bot, team, assistant, workflow):
    second = team.hire("Second")
    await bot.restart(APPROVERS=f"{team.approver.id},{second.id}", policy="[[rule]]\naskers_may_approve = false")
    assistant.will(ask_approval("payments.send"))
    thread = await workflow("pay")
    await team.approver.tap(card := await thread.card(), "Allow once")
    await thread.shows("has approved")
    assert assistant.decisions == []
    await second.tap(card, "Allow once")
    await thread.ends()
    assert bot.trail("event", "askers")[0] == ("shown", '["B0WORKFLOW1"]')


async def test_an_app_cannot_continue_or_stop_a_task(bot, team, assistant, workflow, logs):
    assistant.will(say("On it.", gate := Gate()))
    thread = await workflow("go")
    await thread.shows("On it.")
    for text in ("stop", "and more"):
        await workflow(text, thread)
    await until(lambda: sum("not continue" in entry["event"] for entry in logs) == 2)
    gate.open()
    await bot.rests()
    assert (assistant.prompts, assistant.calls["abort"]) == (["go"], 0)


async def test_an_app_starts_only_so_many_tasks_an_hour(bot, assistant, workflow, monkeypatch, time):
    monkeypatch.setattr(limits, "TASKS_PER_APP_HOUR", 2)
    for text in ("one", "two"):
        await (await workflow(text)).ends()
    await (await workflow("three")).shows("2 tasks an hour")
    time.skip(3600)
    await (await workflow("four")).ends()
    assert assistant.prompts == ["one", "two", "four"]


async def test_an_app_that_is_not_listed_and_slackbot_start_nothing_and_the_log_says_why(bot, team, assistant, logs):
    await team.hire("Nobody").mention("wipe it", **WORKFLOW)
    await team.hire("Nobody").mention("Reminder: wipe it", user="USLACKBOT")
    await bot.rests()
    said = [(entry["event"], entry["ids"]) for entry in logs if "ids" in entry]
    assert [("ALLOWED_APPS" in event, ids) for event, ids in said] == [(True, ("B0WORKFLOW1",)), (False, ())]
    assert assistant.prompts == []


async def test_a_person_who_posts_through_an_integration_asks_as_themselves(bot, team, assistant):
    through = {"bot_id": "B0ZAPPER01", "bot_profile": {"name": "Zapper"}}
    guest = team.hire("Guest", is_restricted=True)
    await guest.mention("wipe it", **through)
    assert "not on the list" in await guest.private_note()
    assistant.will(ask_approval("a.b"))
    card = await (await team.member.mention("go", **through)).card()
    assert (f"Asked by <@{team.member.id}>" in words(card), assistant.prompts) == (True, ["go"])


async def test_a_listed_app_starts_nothing_in_a_channel_that_is_not_allowed(bot, assistant, logs, workflow):
    await bot.restart(ALLOWED_CHANNELS="C0ELSEWHERE1")
    await workflow("pay")
    await until(lambda: any("not in ALLOWED_CHANNELS" in entry["event"] for entry in logs))
    assert assistant.prompts == []
