"""Nothing is done that a crash could make the bot forget. The store refuses one write, and the effect must wait."""

import asyncio
from contextlib import asynccontextmanager

import pytest

from bot.sandbox.assistant.script import Gate, ask_approval, emit, say
from bot.sandbox.faults import Fault
from tests.support.slack_client import BOT, until, words


@pytest.fixture
def refusing(bot, logs, time):
    @asynccontextmanager
    async def refuse(table, rows, effect):
        # In a thread, since the bot may hold the store's lock, and needs this loop to release it.
        await asyncio.to_thread(
            bot.query,
            f"CREATE TRIGGER refuse BEFORE INSERT ON {table} WHEN {rows} BEGIN SELECT RAISE(ABORT, 'full'); END",
        )
        yield
        await until(lambda: any("store failed" in entry["event"] for entry in logs))
        await time.passes(5)
        assert not effect()
        await asyncio.to_thread(bot.query, "DROP TRIGGER refuse")
        await until(effect)
        logs[:] = [entry for entry in logs if "store failed" not in entry["event"]]

    return refuse


@pytest.fixture
async def payment(team, assistant):
    assistant.will(ask_approval("payments.send", cvv="hunter2"))
    thread = await team.member.mention("pay")
    await team.approver.inbox.card()
    return thread, await thread.card()


async def test_a_send_is_stored_first(team, assistant, refusing):
    async with refusing("tasks", "NEW.state LIKE '%maybe_sent%'", lambda: assistant.calls["send"]):
        thread = await team.member.mention("pay")
    await thread.ends()
    assert assistant.prompts == ["pay"]


async def test_a_sessions_title_is_stored_first(team, assistant, refusing):
    async with refusing("tasks", "json_extract(NEW.state, '$.title') != ''", lambda: assistant.calls["create"]):
        await team.member.mention("pay")


@pytest.mark.parametrize("method", ["chat.postMessage", "reactions.add"])
async def test_a_write_to_slack_is_stored_first(team, slack, refusing, method):
    async with refusing("tasks", "TRUE", lambda: slack.calls[method]):
        await team.member.mention("pay")


async def test_a_direct_note_is_stored_first(team, time, payment, refusing):
    async with refusing("documents", "NEW.key != 'catch-up'", lambda: "🔔" in team.approver.inbox.text):
        time.skip(700)


async def test_an_alert_is_stored_before_operators_are_told(team, assistant, refusing):
    async with refusing("documents", "NEW.key = 'alerts'", lambda: "needs an operator" in team.approver.inbox.text):
        assistant.faults.plan("send", Fault(402))
        await team.member.mention("pay")


async def test_a_picture_is_on_record_before_it_is_shared(team, slack, assistant, refusing):
    assistant.devices.add("Pixel")
    async with refusing("audit", "NEW.event = 'screen'", lambda: slack.calls["files.completeUploadExternal"]):
        await team.member.mention("screen")


async def test_an_edit_is_stored_first(team, assistant, payment, refusing):
    [turn] = assistant.running
    async with refusing("tasks", "TRUE", lambda: "Resolved outside" in words(payment[1])):
        assistant.resolve(*turn.cards, "once")


async def test_an_upload_is_stored_first(team, assistant, refusing):
    def uploaded():
        return any(file.content for file in assistant.files.stored.values())

    async with refusing("tasks", "json_array_length(NEW.state, '$.uploads') > 0", uploaded):
        await team.member.mention("pay", files=[team.member.attach("bill.txt", b"120")])


async def test_deleting_an_upload_is_stored_first(bot, team, assistant, refusing):
    thread = await team.member.mention("pay", files=[team.member.attach("bill.txt", b"120")])
    await bot.rests()
    async with refusing(
        "tasks", "NOT json_extract(NEW.state, '$.uploads[0].confirmed')", lambda: assistant.calls["delete"]
    ):
        await team.member.reply(thread, f"{BOT} archive")


async def test_a_file_share_is_stored_first(team, slack, assistant, refusing):
    url = assistant.files.add("receipt.txt", b"paid")
    assistant.will(emit({"type": "file", "url": url, "mediaType": "text/plain"}, in_history=True), Gate())
    sharing = """json_extract(NEW.state, '$.send.turn.files."0"') IS NOT NULL"""
    async with refusing("tasks", sharing, lambda: slack.calls["files.completeUploadExternal"]):
        await team.member.mention("go")


async def test_a_delivery_is_stored_first(team, assistant, payment, refusing):
    async with refusing("tasks", "NEW.state LIKE '%maybe_delivered%'", lambda: assistant.calls["decide"]):
        await team.approver.tap(payment[1], "Allow once")
    await payment[0].ends()
    assert assistant.decisions == ["once"]


@pytest.mark.parametrize("meanwhile", ["stop", "two minutes"])
async def test_an_allow_does_not_go_if_it_became_void_while_it_was_being_stored(
    bot, team, assistant, time, logs, payment, refusing, meanwhile
):
    thread, card = payment
    async with refusing("tasks", "NEW.state LIKE '%maybe_delivered%'", lambda: ("undelivered",) in bot.trail("event")):
        await team.approver.tap(card, "Allow once")
        await until(lambda: any("store failed" in entry["event"] for entry in logs))
        await (team.member.reply(thread, "stop") if meanwhile == "stop" else time.passes(121))
    assert assistant.decisions == []


async def test_a_request_does_not_go_if_it_was_stopped_while_it_was_being_stored(team, assistant, logs, bot, refusing):
    async with refusing("tasks", "NEW.state LIKE '%maybe_sent%'", lambda: ("stopped",) in bot.trail("event")):
        thread = await team.member.mention("pay")
        await until(lambda: any("store failed" in entry["event"] for entry in logs))
        await team.member.reply(thread, "stop")
    await thread.shows("won't get")
    assert assistant.prompts == []


async def test_a_look_at_the_full_request_is_on_record_first(team, slack, payment, refusing):
    async with refusing("audit", "NEW.event = 'viewed'", lambda: "hunter2" in str(slack.workspace.modals)):
        await team.approver.tap(payment[1], "Full request")


async def test_a_job_starts_only_from_what_is_stored(team, assistant, refusing):
    assistant.will(say("Paying", Gate()))
    thread = await team.member.mention("pay")
    await thread.shows("Paying")
    async with refusing("audit", "NEW.event = 'stopped'", lambda: assistant.calls["abort"]):
        await team.member.reply(thread, "stop")


@pytest.mark.parametrize("socket_mode", [True, False], ids=["socket", "http"])
async def test_nothing_is_acknowledged_unless_it_is_stored(bot, team, slack, logs, payment, socket_mode):
    await bot.restart(socket_mode=socket_mode)
    await asyncio.to_thread(
        bot.query, "CREATE TRIGGER refuse BEFORE INSERT ON events BEGIN SELECT RAISE(ABORT, 'full'); END"
    )
    message = team.member.write("go", team.member.direct_channel).wire() | {"channel": team.member.direct_channel}
    events = [message, message | {"type": "app_mention"}, {"type": "app_home_opened", "user": "U1", "tab": "home"}]
    acknowledged = await asyncio.gather(
        team.approver.tap(payment[1], "Allow once"),
        team.approver.tap(payment[1], "Full request"),
        team.member.command("pay"),
        *(slack.delivery.once("events_api", {"type": "event_callback", "event": event}) for event in events),
    )
    assert acknowledged == [False] * 6
    logs[:] = [entry for entry in logs if "could not be stored" not in entry["event"]]
