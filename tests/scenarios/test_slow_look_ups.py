"""Stop and a modal wait for nothing else that their task is doing."""

import asyncio

import pytest

from bot import app
from bot.sandbox.assistant.script import Gate, ask_approval, say
from bot.sandbox.faults import Fault
from tests.support.slack_client import BOT, until, words

GROUP = "S0FINANCE1"


def rate_limit(slack, method, seconds):
    slack.faults.plan(method, Fault(429, {"ok": False, "error": "ratelimited"}, {"Retry-After": str(seconds)}))


@pytest.fixture
async def payment(bot, team, slack, assistant):
    slack.workspace.groups[GROUP] = [team.approver.id]
    await bot.restart(APPROVERS=GROUP)
    assistant.will(ask_approval("payments.send", cvv="737"))
    thread = await team.member.mention("pay")
    await team.approver.inbox.card()
    return thread, await thread.card()


@pytest.mark.parametrize("how", ["tapped", "typed"])
async def test_stop_does_not_wait_for_a_bystanders_look_up(team, slack, assistant, time, how):
    assistant.will(say("Paying", Gate()))
    thread = await team.member.mention("pay")
    status = await thread.offers("Stop")
    await time.passes(60)  # What is known of the asker has expired too.
    rate_limit(slack, "users.info", 60)
    await team.hire("Other").reply(thread, f"{BOT} wait, is that right?")
    await time.passes(1)
    await (team.member.tap(status, "Stop") if how == "tapped" else team.member.reply(thread, "stop"))
    await until(lambda: assistant.calls["abort"], within_s=3)


async def test_the_full_request_opens_while_its_task_waits_for_mobilerun(team, slack, assistant, time, payment):
    thread, card = payment
    assistant.faults.plan("list", Fault(delay_s=10))
    await team.approver.reply(thread, f"{BOT} status")
    await until(lambda: assistant.calls["list"])
    assert await team.approver.tap(card, "Full request")
    await until(lambda: "737" in str(slack.workspace.modals), within_s=3)


@pytest.mark.parametrize(("who", "shown"), [("approver", "737"), ("member", "can open it")])
async def test_the_modal_opens_while_look_ups_are_rate_limited_and_is_filled_by_their_answer(
    bot, team, slack, payment, who, shown
):
    person = getattr(team, who)
    rate_limit(slack, "usergroups.users.list", 10)
    await bot.restart()  # So that it knows nothing of the group.
    assert await person.tap(payment[1], "Full request")  # Acknowledged within Slack's 3 s.
    assert "737" not in words(slack.workspace.modals[person.id])
    filled = words(await person.modal())
    assert (shown in filled, "737" in filled) == (True, who == "approver")


async def test_a_standby_opens_the_modal_and_the_next_leader_fills_it(bot, team, slack, payment, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(app.App, "_lead", lambda _app: asyncio.Event().wait())
        await bot.restart()
    assert await team.approver.tap(payment[1], "Full request")
    assert words(slack.workspace.modals[team.approver.id]) == "Opening…"
    await bot.restart()
    assert "737" in words(await team.approver.modal())
