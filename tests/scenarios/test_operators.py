"""Operators hear once of what needs them, and once when it is over. So do the log, the metrics and /healthz."""

import json
import math

import pytest
from prometheus_client import REGISTRY

from bot.sandbox.faults import Fault
from bot.workers import jobs
from tests.support.process import get
from tests.support.slack_client import until, words

CALLS = ("list", "create", "send", "history", "attach")
NEEDED, OVER = "needs an operator", "This is over"


@pytest.fixture
async def operator(bot, team):
    operator = team.hire("Operator")
    await bot.restart(OPERATORS=operator.id)
    return operator


def told(person):
    return [NEEDED if NEEDED in words(message) else OVER for message in person.inbox.messages]


async def problems(bot):
    status, body = await get(f"{bot.url}/healthz")
    assert status == 200
    listed = json.loads(body)["problems"]
    gauge = next(metric for metric in REGISTRY.collect() if metric.name == "mobilerun_slack_problem")
    assert {sample.labels["problem"] for sample in gauge.samples if sample.value} == set(listed)
    return list(listed)


@pytest.mark.parametrize(
    ("status", "problem", "advice"),
    [
        (401, "bad-key", "MOBILERUN_API_KEY"),
        (402, "no-credits", "Top it up"),
        (403, "forbidden", "that scope"),
        (503, "mobilerun-down", "over 5 minutes"),
    ],
)
async def test_trouble_at_mobilerun_is_told_once_even_across_a_restart(
    bot, team, assistant, time, logs, operator, status, problem, advice
):
    for call in CALLS:
        assistant.faults.plan(call, Fault(status, times=math.inf))
    await operator.inbox.shows(advice, 400)
    assert await problems(bot) == [problem]
    await bot.restart()
    await time.passes(100)
    assert (told(operator), await problems(bot)) == ([NEEDED], [problem])

    assistant.faults.clear()
    await operator.inbox.shows(OVER, 120)
    assert (told(operator), await problems(bot), told(team.approver)) == ([NEEDED, OVER], [], [])
    assert {entry["event"] for entry in logs if entry.get("problem") == problem} == {
        "an operator is needed",
        "a problem is over",
    }


async def test_credits_are_not_said_to_be_back_until_a_send_works(bot, team, assistant, time, operator):
    assistant.faults.plan("send", Fault(402))
    thread = await team.member.mention("go")
    await operator.inbox.shows("out of credits")
    await bot.restart()
    await time.passes(150)
    assert told(operator) == [NEEDED]
    await team.member.tap(await thread.offers("Send again"), "Send again")
    await operator.inbox.shows(OVER, 120)


async def test_a_short_outage_is_not_told_and_a_problem_that_comes_and_goes_is_told_once(assistant, time, operator):
    assistant.faults.plan("list", Fault(503, times=4))
    await time.passes(120)
    assert told(operator) == []
    assistant.faults.plan("list", Fault(401, times=3, when=lambda _: assistant.calls["list"] % 2))
    await operator.inbox.shows(OVER, 300)
    assert told(operator) == [NEEDED, OVER]


async def test_missing_scopes_are_named_until_a_start_finds_them_granted(bot, slack, operator):
    granted, slack.scopes = slack.scopes, [scope for scope in slack.scopes if scope not in ("im:read", "mpim:read")]
    await bot.restart()
    await operator.inbox.shows("Add `im:read`, `mpim:read` under OAuth & Permissions")
    slack.scopes = granted
    await bot.restart()
    await operator.inbox.shows(OVER, 120)
    assert told(operator) == [NEEDED, OVER]


@pytest.mark.parametrize("policy", [None, '[[rule]]\naction = "payments.*"\napprovals = 2'])
async def test_too_few_active_approvers(bot, team, slack, operator, policy):
    leaver = team.hire("Leaver")
    await bot.restart(APPROVERS=f"{leaver.id},{team.approver.id}" if policy else leaver.id, policy=policy)
    slack.workspace.users[leaver.id]["deleted"] = True
    await operator.inbox.shows("Rule 1 of the policy file" if policy else "`APPROVERS`", 100)
    assert await problems(bot) == ["approvers"]
    slack.workspace.users[leaver.id]["deleted"] = False
    await bot.restart()
    await operator.inbox.shows(OVER, 200)


async def test_of_many_operators_only_the_first_five_active_ones_are_told(bot, team, slack, assistant):
    people = [team.hire(f"Admin{letter}", deleted=letter == "B") for letter in "ABCDEFGH"]
    slack.workspace.groups["S0ADMINS01"] = [person.id for person in people[:-1]]
    assistant.faults.plan("list", Fault(401, times=math.inf))
    await bot.restart(OPERATORS=f"S0ADMINS01,{people[-1].id}")
    await people[4].inbox.shows(NEEDED)
    await bot.rests()
    assert [len(told(person)) for person in people] == [1, 0, 1, 1, 1, 0, 0, 1]


async def test_a_task_that_was_set_aside_is_linked_and_is_over_once_it_is_taken_up_again(
    bot, team, monkeypatch, logs, operator
):
    async def fail(*_):
        raise RuntimeError

    with monkeypatch.context() as broken:
        broken.setattr(jobs.Sender, "run", fail)
        thread = await team.member.mention("go")
        assert thread.ts.replace(".", "") in words(await operator.inbox.shows("set it aside", 120))
    assert await problems(bot) == ["set-aside"]
    await team.member.reply(thread, "go")
    await operator.inbox.shows(OVER, 120)
    await until(lambda: "Done in" in thread.text)
    logs.clear()


async def test_an_outage_is_not_over_just_because_nobody_tries_or_the_bot_restarts(
    bot, team, assistant, time, operator
):
    assistant.faults.plan("create", Fault(503, times=math.inf))
    thread = await team.member.mention("go")
    await operator.inbox.shows("over 5 minutes", 500)
    await team.member.reply(thread, "stop")
    await bot.rests()
    await bot.restart()
    await time.passes(100)
    assert told(operator) == [NEEDED]
    assistant.faults.clear()
    await team.member.mention("again")
    await operator.inbox.shows(OVER, 120)


async def test_a_refused_session_list_is_told(bot, assistant, operator):
    assistant.faults.plan("list", Fault(404, times=math.inf))
    await operator.inbox.shows("refuses to list the sessions, with status 404", 100)
    assert await problems(bot) == ["session-list"]


async def test_a_named_operator_is_told_although_a_group_cannot_be_read(bot, team, slack, logs):
    operator = team.hire("Operator")
    slack.scopes = [scope for scope in slack.scopes if scope != "usergroups:read"]
    await bot.restart(OPERATORS=f"S0ADMINS01,{operator.id}")
    await operator.inbox.shows("usergroups:read")
    slack.mistakes.clear()
    logs.clear()


async def test_a_long_queue_with_a_failure_now_and_then_is_no_outage(team, assistant, time, operator):
    assistant.parallel_limit = 0
    assistant.faults.plan("send", Fault(429, times=math.inf, when=lambda _: assistant.calls["send"] % 10 == 1))
    await team.member.mention("go")
    await time.passes(400)
    assert told(operator) == []
