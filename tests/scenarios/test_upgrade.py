"""Stores that earlier releases wrote, from tests/store/formats."""

import asyncio
import json
import sqlite3
import stat
from contextlib import closing

import pytest

from bot.sandbox.assistant.script import Gate, say
from bot.sandbox.assistant.session import OpenCard, Session, Turn
from bot.sandbox.slack.workspace import Message
from tests.support.databases import FORMATS, write_recorded_store
from tests.support.slack_client import BOT, labels, until, words


async def put_back(bot, name):
    await bot.stop()
    for path in bot.store.parent.glob("bot.db*"):
        path.unlink()
    write_recorded_store(bot.store, name)


def resume(assistant, turn, gate):
    """The turn goes on from where the recording ends: with its open card if it has one, and else at the gate."""

    async def rest_of_the_step(turn):
        part = turn.parts[-1]
        if part["type"] == "text":
            await gate(turn)
            part["state"] = "done"
            turn.emit({"type": "text-end", "id": "0"})
        else:
            card = OpenCard(part, asyncio.get_running_loop().create_future())
            turn.cards[part["input"].get("permissionID") or part["input"]["questionID"]] = card
            await card.reply
            turn.emit({"type": "tool-output-available", "toolCallId": part["toolCallId"], "output": {}})

    assistant.running.add(turn)
    assistant.play(turn, [rest_of_the_step, say("Finished.")])


@pytest.fixture
async def upgraded(bot, team, slack, assistant, time):
    """Both services as they stood when 0.1.0 stopped, and the bot started on its store. Gives threads by request."""
    await put_back(bot, "0001-busy")
    world, gate = json.loads((FORMATS / "0001-busy.json").read_text(encoding="utf-8")), Gate()
    time.skip(world["now"] - time.now())
    for message in (Message(**fields) for fields in world["messages"]):
        slack.workspace.channels[message.channel] = None
        slack.workspace.messages[message.channel, message.ts] = message
        slack.workspace.threads[message.channel, message.thread_ts].append(message)
    slack.workspace.reactions.update({(channel, ts): names for channel, ts, names in world["reactions"]})
    for fields in world["sessions"]:
        session = assistant.sessions[fields["id"]] = Session(fields["title"], id=fields["id"])
        for recorded in fields["turns"]:
            session.turns.append(turn := Turn(recorded["prompt"], assistant.quirks))
            vars(turn).update(recorded)
            if not turn.outcome:
                resume(assistant, turn, gate)
    assistant.parallel_limit, second = 3, team.hire("Second")
    await bot.start(
        APPROVERS=f"{team.approver.id},{second.id}", policy='[[rule]]\naction = "devices.reset"\napprovals = 2'
    )
    roots = [message for message in slack.workspace.messages.values() if message.user == team.member.id]
    return {root.text.partition(" ")[2]: team.thread(root) for root in roots if not root.thread_ts}, gate


async def test_a_busy_store_of_the_first_release_resumes_whole_and_its_buttons_work(
    bot, team, slack, assistant, upgraded
):
    threads, gate = upgraded
    await threads["decided"].ends()
    assert (assistant.decisions, threads["decided"].reply) == (["once"], ["Paying.", "Finished."])
    assert assistant.prompts == []

    await team.approver.tap(await threads["endorsed"].card(), "Allow once")
    await threads["endorsed"].shows(f"*Allowed once* by <@U0SECOND001> and <@{team.approver.id}>")
    await until(lambda: len(assistant.prompts) == 3)
    assert assistant.prompts == ["queued 1", "queued 2", "commanded"]

    await team.member.tap(await threads["asking"].card(), "Submit", {"pick:0": "2"})
    await threads["asking"].shows("→ Friday")
    await team.member.tap(await threads["held"].offers("Send again"), "Send again")
    await threads["held"].ends()
    await team.member.tap(await threads["failed"].offers("Continue"), "Continue")
    await threads["failed"].ends()
    gate.open()
    await bot.rests()
    assert [prompt[:12] for prompt in assistant.prompts[3:]] == ["held", "Are you stil", "waiting"]
    assert threads["running"].reply == ["One two\n\nFinished.", "Done."]
    assert len(assistant.sessions) == 9
    assert [words(message) for message in slack.workspace.messages.values() if labels(message)] == []


async def test_the_store_is_copied_before_it_is_migrated(bot, upgraded):
    copy = bot.store.with_name("bot.db.format-0001")
    with closing(sqlite3.connect(copy)) as store:
        assert store.execute("SELECT version_num, count(record) FROM alembic_version, tasks").fetchall() == [
            ("0001", 9)
        ]
    assert stat.S_IMODE(copy.stat().st_mode) == 0o600


async def test_a_decision_that_may_have_been_delivered_before_the_upgrade_ends_unconfirmed(bot, assistant, logs):
    await put_back(bot, "0001")
    await bot.start()
    await until(lambda: ("unconfirmed", "once") in bot.trail("event", "choice"))
    assert (assistant.decisions, bot.trail("event")[:2]) == ([], [("shown",), ("decided",)])
    await bot.rests()
    logs.clear()  # Its thread is not in this workspace.


async def test_what_sessions_cost_before_the_upgrade_is_in_status_but_in_no_month(bot, team, upgraded, time):
    thread = upgraded[0]["failed"]
    await upgraded[0]["decided"].ends()
    await team.member.reply(thread, f"{BOT} status")
    await thread.shows("Cost so far: $0.12")
    upgraded[1].open()
    await team.member.tap(await thread.offers("Continue"), "Continue")
    await thread.ends()
    await time.passes(25)
    costs = bot.query(f"SELECT kind, at > 0, micros FROM turns WHERE task = '{thread.channel}:{thread.ts}' ORDER BY at")
    assert costs == [("earlier", 0, 120_000), ("turn", 1, 120_000)]
