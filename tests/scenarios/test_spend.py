"""What turns cost, `usage`, `MONTHLY_BUDGET`, and the audit trail by direct message."""

import csv
import io
import math

import pytest

from bot.runtime.month import Month
from bot.sandbox.assistant.script import Gate, ask_approval, say
from bot.sandbox.faults import Fault
from tests.support.slack_client import BOT, until, words

A_LIST_LATER_S = 21


def costs(cents):
    async def step(turn):
        turn.cost_cents = cents

    return step


def ledger(bot):
    """In cents."""
    return bot.query("SELECT askers, micros / 10000 FROM turns ORDER BY at")


async def counted(bot, *cents):
    await until(lambda: [cost for _, cost in ledger(bot)] == list(cents), explain=lambda: ledger(bot))


async def sheet(slack, person):
    [message] = await until(lambda: [each for each in person.inbox.messages if "files" in each.extras])
    content = slack.workspace.files[message.extras["files"][0]["id"]]
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))


async def test_status_adds_up_the_threads_sessions_across_new_and_archive(bot, team, assistant):
    thread = await team.member.mention("first")
    for number, (command, cents) in enumerate([("new", 30), ("archive", 200), ("status", None)], 1):
        await until(lambda number=number: thread.text.count("Done in") == number)
        await team.member.reply(thread, f"{BOT} {command}")
        if cents:
            assistant.will(costs(cents))
            await team.member.reply(thread, "more")
    await thread.shows("Cost so far: $2.42")
    await counted(bot, 12, 30, 200)


@pytest.mark.parametrize("lost", ["list", "update"])
async def test_an_archived_sessions_last_turn_is_counted_if_either_answer_comes(bot, team, assistant, lost):
    thread = await team.member.mention("first")
    await thread.ends()
    assistant.faults.plan(lost, Fault(503, takes_effect=True, times=math.inf))
    await team.member.reply(thread, f"{BOT} archive")
    await counted(bot, 12)


async def test_turns_that_follow_at_once_each_get_their_own_cost_and_asker(bot, team, assistant):
    assistant.will(gate := Gate(), costs(50))
    assistant.will(costs(7))
    thread = await team.member.mention("first")
    await thread.offers("Stop")
    await team.approver.reply(thread, f"{BOT} second")
    await thread.offers("Stop and send this")
    gate.open()
    await counted(bot, 50, 7)
    assert [askers for askers, _ in ledger(bot)] == [team.member.id, team.approver.id]


async def test_no_turn_waits_for_the_list_and_nothing_is_lost_or_doubled_by_restarts(bot, team, assistant, time):
    assistant.will(gate := Gate(), costs(40))
    thread = await team.member.mention("first")
    await counted(bot, 12)
    assistant.faults.plan("list", Fault(503, times=math.inf))
    await bot.restart()
    gate.open()
    await thread.ends()
    await team.member.reply(thread, "second")
    await until(lambda: thread.text.count("Done in") == 2, 10)
    await team.member.reply(thread, f"{BOT} status")
    await thread.shows("Cost so far: at least $0.12")
    assistant.faults.clear()
    for _ in range(2):
        await bot.restart()
        await time.passes(A_LIST_LATER_S)
        assert bot.query("SELECT sum(micros), count(*), min(estimated) FROM turns") == [(520_000, 2, 1)]
    assert bot.query("SELECT count(*) FROM audit WHERE event = 'turn'") == [(2,)]


async def test_a_late_cost_goes_to_its_turn_and_one_long_after_to_nobody(bot, team, assistant, time):
    await team.member.mention("first")
    await bot.rests()
    await counted(bot, 12)
    [turn] = next(iter(assistant.sessions.values())).turns
    turn.cost_cents = 20
    await counted(bot, 20)
    time.skip(600)
    turn.cost_cents = 25
    await counted(bot, 20, 5)
    await team.approver.command("usage")
    assert "Outside Slack: $0.05 in 0 turns" in await team.approver.private_note()


async def test_usage_shows_a_person_their_own_month_and_an_operator_everyones(bot, team, assistant, time):
    operator = team.hire("Operator")
    await bot.restart(OPERATORS=operator.id, MONTHLY_BUDGET="$10")
    for cents, ask in [(100, team.member.mention), (50, team.member.dm), (225, team.approver.mention)]:
        assistant.will(costs(cents))
        await (await ask("go")).ends()
    await counted(bot, 100, 50, 225)
    await team.member.command("usage")
    assert (await team.member.private_note()).splitlines()[:-1] == [
        f"*Your usage in {Month.current().name}*",
        "*$1.50 in 2 turns*",
        "",
        "*By channel*",
        "<#C0GENERAL>: $1.00 in 1 turn",
        "Direct messages: $0.50 in 1 turn",
    ]
    await team.approver.mention("usage")
    assert "*$2.25 in 1 turn*" in await team.approver.private_note()
    await operator.command("usage")
    assert (await operator.private_note()).splitlines()[1:-1] == [
        "*$3.75 in 3 turns* · 37% of the budget of $10.00",
        "",
        "*By person*",
        f"<@{team.approver.id}>: $2.25 in 1 turn",
        f"<@{team.member.id}>: $1.50 in 2 turns",
        "",
        "*By channel*",
        "<#C0GENERAL>: $3.25 in 2 turns",
        "Direct messages: $0.50 in 1 turn",
    ]
    time.skip(Month.current().end - time.now())
    for command, told in [("usage", "$0.00 in 0 turns"), ("usage last month", "$3.75"), ("usage 2027-13", "is not")]:
        await operator.command(command)
        assert told in await operator.private_note()
    await (guest := team.hire("Guest", is_restricted=True)).command("usage")
    assert ("not on the list" in await guest.private_note(), len(assistant.prompts)) == (True, 3)


async def test_the_budget_warns_once_then_holds_new_requests_and_lets_turns_finish(bot, team, assistant, time):
    await bot.restart(MONTHLY_BUDGET="1")
    assistant.will(costs(79), first := Gate(), costs(80), second := Gate(), costs(100), ask_approval("a.b"))
    running = await team.member.mention("go")
    await counted(bot, 79)
    await time.passes(5)
    assert team.approver.inbox.messages == []
    first.open()
    await team.approver.inbox.shows("80% of this month's")
    second.open()
    await team.approver.inbox.shows("is used up")
    await bot.restart()
    held = await team.member.mention("one more")
    assert "Mobilerun" not in words(await held.shows("budget for the bot is used up"))
    await team.approver.tap(await running.card(), "Allow once")
    await running.ends()
    assert (team.approver.inbox.text.count("MONTHLY_BUDGET"), assistant.prompts) == (2, ["go"])
    await bot.restart(MONTHLY_BUDGET="1.10")
    await team.member.tap(await held.offers("Send again"), "Send again")
    await held.ends()
    await counted(bot, 100, 12)
    await (await team.member.mention("and another")).shows("budget for the bot is used up")
    time.skip(Month.current().end - time.now())
    await (await team.member.mention("in a new month")).ends()


async def test_an_operator_gets_the_months_audit_with_names_links_and_turns(bot, team, slack, assistant, time):
    slack.workspace.users[team.member.id]["real_name"] = "=Ada Lovelace"
    assistant.will(costs(34), ask_approval("payments.send", "Pay"), say("The secret reply."))
    thread = await team.member.mention("a secret request")
    await team.approver.tap(await thread.card(), "Reject")
    await thread.ends("was rejected")
    await time.passes(A_LIST_LATER_S)
    await team.approver.command(f"audit {Month.current().name}")
    rows = await sheet(slack, team.approver)
    assert " ".join(rows[0]) == (
        "at event person choice place action askers shown detail card task team "
        "person_name asker_names link turn cost_usd cost_estimated"
    )
    assert [(row["event"], row["person_name"], row["cost_usd"], row["cost_estimated"]) for row in rows] == [
        ("shown", "", "", ""),
        ("decided", "Approver", "", ""),
        ("delivered", "Approver", "", ""),
        ("turn", "'=Ada Lovelace", "0.34", ""),
    ]
    assert (rows[-1]["detail"], "secret" in str(rows)) == ("completed; a step was rejected", False)
    link = f"https://sandbox.slack.com/archives/{thread.channel}/p{thread.ts.replace('.', '')}"
    assert {(row["link"], row["asker_names"]) for row in rows} == {(link, "'=Ada Lovelace")}
    assert bot.trail("event", "person", "detail")[-1] == ("exported", team.approver.id, f"{Month.current()}: 4 entries")


async def test_only_an_operator_who_is_a_full_member_gets_the_audit(bot, team, assistant, monkeypatch):
    guest, operator = team.hire("Guest", is_restricted=True), team.hire("Operator")
    await bot.restart(OPERATORS=f"{guest.id} {operator.id}")
    for person in (guest, team.approver):
        await person.command("audit")
        assert "Only an operator who is a full member" in await person.private_note()
    monkeypatch.setattr("bot.handlers.reports.SHEET_MB", 0)
    for command, told in [("audit", "Use `mobilerun-slack audit`"), ("audit 2099-01", "not this month or an earlier")]:
        await operator.command(command)
        assert told in await operator.private_note()
    assert bot.trail("event", "person", "choice") == [
        ("refused", each.id, "audit") for each in (guest, team.approver, operator)
    ]
    await operator.command("audit the checkout")
    await until(lambda: assistant.prompts == ["audit the checkout"])


async def test_a_month_is_read_as_people_type_it(time):
    time.skip(Month(2031, 3).start - time.now() + 1)
    for typed in ("2030-12", "12/2030", "Dec", "december 2030", "12"):
        assert Month.read(typed) == Month(2030, 12)
    assert [Month.read(typed) for typed in ("", "last month", "ma", "2030")] == [
        Month(2031, 3),
        Month(2031, 2),
        None,
        None,
    ]
