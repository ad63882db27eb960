"""`devices`, `screen` and Show screen."""

import asyncio

import pytest

from bot.sandbox.assistant.devices import STREAM_TOKEN, STREAM_URL, plain_screen
from bot.sandbox.assistant.script import Gate, ask_approval, say
from bot.sandbox.faults import Fault
from tests.support.slack_client import BOT, labels, until, words


@pytest.fixture
def pixel(assistant):
    return assistant.devices.add("Pixel 8")


@pytest.fixture
def galaxy(assistant):
    return assistant.devices.add("Galaxy S24")


def pictures(person):
    return [message for message in person.inbox.messages if "files" in message.extras]


async def picture(slack, person, number=1):
    """Its caption and its bytes."""
    message = (await until(lambda: pictures(person)[number - 1 :], explain=lambda: person.notes))[0]
    return message.text, slack.workspace.files[message.extras["files"][0]["id"]]


def options(picker):
    return {option["text"]["text"]: option["value"] for option in picker.blocks[1]["element"]["options"]}


def looks(bot):
    return bot.query("SELECT event, person, place, detail FROM audit WHERE choice = 'screen' ORDER BY id")


async def test_devices_lists_the_phones_privately_and_spends_no_turn(bot, team, assistant):
    await team.member.command("devices")
    assert "has no phones" in await team.member.private_note()
    assistant.devices.add("<!channel> lab", "stopped", "ios")
    assistant.devices.add("Pixel 8")
    thread = await team.member.mention("Devices?")
    await team.member.command("devices")
    for _ in range(2):
        assert (await team.member.private_note()).splitlines() == [
            "*2 phones, 1 running*",
            "🟢 Pixel 8 · ready · Android",
            "⚪ &lt;!channel&gt; lab · stopped · iOS",
        ]
    await (guest := team.hire("Guest", is_restricted=True)).command("devices")
    assert "not on the list" in await guest.private_note()
    assert (thread.messages, assistant.sessions, assistant.calls["capture"]) == ([], {}, 0)


async def test_250_phones_over_several_pages_are_all_listed_and_each_can_be_had(team, slack, assistant):
    assistant.devices.largest_page = 40
    phones = [assistant.devices.add(f"Phone {number:03} in the rack by the window") for number in range(250)]
    await team.member.command("devices")
    listed = await team.member.private_note() + await team.member.private_note()
    assert (all(phone.name in listed for phone in phones), assistant.calls["devices"]) == (True, 7)
    await team.member.dm("screen")
    picker = await team.member.inbox.offers("Show screen")
    assert (len(options(picker)), "the other 150" in words(picker)) == (100, True)
    await team.member.dm("screen: phone 249")
    assert (await picture(slack, team.member))[1] == plain_screen(phones[249])


async def test_a_picture_goes_only_to_whoever_asked_and_is_audited_and_not_kept(bot, team, slack, pixel, galaxy, logs):
    thread = await team.member.mention("screen: PIX")
    caption, content = await picture(slack, team.member)
    assert (caption.startswith("📱 Pixel 8 · <!date^"), content) == (True, plain_screen(pixel))
    assert "by direct message" in await team.member.private_note()
    await bot.rests()
    assert [each for each in slack.workspace.messages.values() if "files" in each.extras] == pictures(team.member)
    assert (thread.messages, looks(bot)) == ([], [("screen", team.member.id, "thread", f"Pixel 8 ({pixel.id})")])
    assert bot.query("SELECT key FROM documents WHERE key LIKE 'said:%'") == []
    kept = b"".join(file.read_bytes() for file in bot.store.parent.glob("bot.db*"))
    everything = kept + repr([logs, slack.workspace.messages, slack.workspace.private_notes]).encode()
    assert [secret for secret in (STREAM_TOKEN.encode(), STREAM_URL.encode(), content) if secret in everything] == []


async def test_with_no_name_it_is_the_only_running_phone_and_then_the_threads_last(bot, team, slack, assistant, pixel):
    other = assistant.devices.add("Pixel 8 Pro", "stopped")
    thread = await team.member.mention("screen")
    assert "only phone that is running. Mobilerun doesn't say" in (await picture(slack, team.member))[0]
    other.state = "ready"
    await bot.rests()
    await bot.restart()
    await team.member.reply(thread, f"{BOT} screen")
    assert "last phone" in (await picture(slack, team.member, 2))[0]
    await team.member.command("screen: `pixel 8`")
    await picture(slack, team.member, 3)
    assert assistant.devices.captured == [pixel] * 3
    pixel.state = "stopped"
    await team.member.reply(thread, f"{BOT} screen")
    assert list(options(await team.member.inbox.shows("last phone has stopped"))) == ["Pixel 8 Pro"]
    assert len(assistant.devices.captured) == 3


@pytest.mark.parametrize("command", ["screen", "screen: pixel"])
async def test_among_several_the_person_picks_and_no_picture_is_taken_before(team, slack, assistant, pixel, command):
    twin = assistant.devices.add("Pixel 8")
    await team.member.command(command)
    picker = await team.member.inbox.offers("Show screen")
    assert "Pick the phone" in await team.member.private_note()
    await team.member.tap(picker, "Show screen")
    assert "Choose a phone first" in await team.member.private_note()
    await team.member.tap(picker, "Show screen", {"pick:0": options(picker)[f"Pixel 8 ({twin.id[:8]})"]})
    assert ((await picture(slack, team.member))[1], assistant.devices.captured) == (plain_screen(twin), [twin])


async def test_show_screen_on_a_card_shows_its_phone_anywhere_and_leaves_it_open(
    bot, team, slack, assistant, pixel, galaxy
):
    assistant.will(ask_approval("payments.send", deviceId=galaxy.id))
    thread = await team.member.mention("pay")
    card, copy = await thread.card(), await team.approver.inbox.card()
    await team.member.reply(thread, f"{BOT} screen: pixel")
    await picture(slack, team.member)
    await team.approver.open_home()
    for number, surface in enumerate([card, copy, await team.approver.home("Show screen")], 1):
        await team.approver.tap(surface, "Show screen")
        caption, content = await picture(slack, team.approver, number)
        assert ("the phone that the request names" in caption, content) == (True, plain_screen(galaxy))
    assert [place for _, _, place, _ in looks(bot)] == ["thread", "thread", "dm", "home"]
    assert [len(block["elements"]) for block in card.blocks if block["type"] == "actions"] == [2, 3]
    as_it_was = {"blocks": card.blocks}
    await team.approver.tap(card, "Allow once")
    await thread.ends()
    await team.approver.tap(as_it_was, "Show screen")
    await team.approver.inbox.shows("already closed")
    assert (assistant.decisions, len(assistant.devices.captured)) == (["once"], 4)


async def test_a_card_that_names_a_missing_phone_never_shows_another(team, assistant, pixel):
    assistant.will(ask_approval("payments.send", device="Pixel"))
    await team.approver.tap(await (await team.member.mention("pay")).card(), "Show screen")
    assert "no phone that matches “Pixel”" in await team.approver.private_note()
    assert assistant.calls["capture"] == 0


async def test_the_status_line_shows_the_phone_that_a_card_last_named(team, slack, assistant, pixel, galaxy):
    assistant.will(ask_approval("apps.install", target={"device_id": pixel.id}), Gate())
    thread = await team.member.mention("go")
    await team.approver.tap(card := await thread.card(), "Allow once")
    await until(lambda: not labels(card))
    await team.member.tap(await thread.offers("Stop"), "Show screen")
    caption, content = await picture(slack, team.member)
    assert ("doesn't say which phone a task is using" in caption, content) == (True, plain_screen(pixel))


async def test_a_slow_capture_holds_up_no_text_card_decision_or_message(team, assistant, pixel):
    assistant.faults.plan("capture", Fault(delay_s=15, times=2))
    assistant.will(gate := Gate(), say("Paying."), ask_approval("a.b"))
    thread = await team.member.mention("pay")
    await team.approver.tap(await thread.offers("Stop"), "Show screen")
    await team.member.reply(thread, f"{BOT} screen")
    await until(lambda: assistant.calls["capture"] == 2)
    await team.member.reply(thread, f"{BOT} and then this")
    gate.open()
    await team.approver.tap(await thread.card(), "Allow once")
    await until(lambda: len(assistant.prompts) == 2)
    assert pictures(team.member) + pictures(team.approver) == []
    await until(lambda: pictures(team.member) and pictures(team.approver))


async def test_only_approvers_and_full_members_who_may_ask_see_a_screen(bot, team, slack, assistant, pixel):
    guest, auditor = (team.hire(name, is_restricted=True) for name in ("Guest", "Auditor"))
    unlisted = team.hire("Unlisted")
    rule = f'[[rule]]\naction = "a.b"\napprovers = ["{auditor.id}"]'
    await bot.restart(policy=rule, ALLOWED_USERS=f"{team.member.id} {guest.id}", ALLOWED_CHANNELS="C0GENERAL")
    assistant.will(ask_approval("a.b", deviceId=pixel.id))
    card = await (await team.member.mention("go")).card()
    for person, told in [(guest, "only approvers and full members"), (unlisted, "not on the list")]:
        await person.tap(card, "Show screen")
        assert told in await person.private_note()
    await team.member.dm("screen: pixel")
    assert "not set up to take tasks here" in await team.member.private_note()
    assert assistant.calls["capture"] == 0
    await auditor.tap(card, "Show screen")
    await picture(slack, auditor)
    assert [(event, person, detail) for event, person, _, detail in looks(bot)] == [
        ("refused", guest.id, f"no right to see a screen: {pixel.id}"),
        ("refused", unlisted.id, f"not an allowed user: {pixel.id}"),
        ("refused", team.member.id, "not an allowed channel: pixel"),
        ("screen", auditor.id, f"Pixel 8 ({pixel.id})"),
    ]


async def test_each_failure_gets_a_clear_note_and_an_entry(bot, team, slack, assistant, pixel, logs):
    assistant.devices.add("Old", "stopped")
    denied = {"code": "api_key_scope_denied"}
    cases = [
        ("old", None, None, "Old isn't running (its state is “stopped”)"),
        ("nokia", None, None, "no phone that matches “nokia”"),
        ("pixel", "devices", Fault(403, denied), "must give it that scope"),
        ("pixel", "capture", Fault(403, denied), "must give it that scope"),
        ("pixel", "capture", Fault(401), "refused the bot's API key"),
        ("pixel", "capture", Fault(200), "was no picture"),
        ("pixel", "capture", Fault(500, {"detail": "device offline"}), "device offline"),
        ("pixel", "devices", Fault(200, {"items": 3}), "Try again"),
    ]
    for name, call, fault, told in cases:
        if fault:
            assistant.faults.plan(call, fault)
        await team.member.command(f"screen: {name}")
        assert told in await team.member.private_note()
    slack.faults.plan(
        "files.getUploadURLExternal", Fault(200, {"ok": False, "error": "storage_limit_reached"}, times=2)
    )
    await team.member.command("screen")
    assert "storage_limit_reached" in await team.member.private_note()
    pixel.state = "rebooting"
    await team.member.command("screen")
    assert "No phone is running" in await team.member.private_note()
    await bot.rests()
    assert ([event for event, *_ in looks(bot)], pictures(team.member)) == (["refused"] * (len(cases) + 2), [])
    logs.clear()  # The full storage is logged as an error, with its fix.


async def test_too_many_pictures_and_a_request_from_long_ago_are_refused(team, assistant, pixel, monkeypatch):
    monkeypatch.setattr("bot.handlers.limits.PICTURES_PER_MINUTE", 2)
    late = team.approver.write(f"{BOT} screen")
    for _ in range(3):
        await team.member.command("screen")
    await until(lambda: "up to 2 pictures a minute" in str(team.member.notes))
    await asyncio.sleep(125)
    await team.approver.announce(late)
    assert "took no picture" in await team.approver.private_note()
    assert len(assistant.devices.captured) == 2


@pytest.mark.parametrize("shared", [False, True])
async def test_a_restart_while_sharing_takes_shares_and_records_one_picture(bot, team, slack, assistant, pixel, shared):
    slack.faults.plan("files.completeUploadExternal", fault := Fault(503, takes_effect=shared, delay_s=20))
    await team.member.mention("screen")
    await until(lambda: not fault.times)
    await bot.restart()
    await bot.rests()
    assert (len(pictures(team.member)), len(assistant.devices.captured), len(looks(bot))) == (1, 1, 1)


async def test_a_card_that_names_several_phones_offers_only_those(team, assistant, pixel, galaxy):
    assistant.devices.add("Another")
    assistant.will(ask_approval("apps.install", deviceIds=[pixel.id, galaxy.id]))
    await team.member.tap(await (await team.member.mention("install")).card(), "Show screen")
    assert list(options(await team.member.inbox.shows("names more than one phone"))) == ["Galaxy S24", "Pixel 8"]
    assert assistant.calls["capture"] == 0


async def test_too_many_phones_and_too_large_a_picture_are_refused(team, assistant, pixel, galaxy, monkeypatch):
    monkeypatch.setattr("bot.assistant.devices.MOST_PAGES", 1)
    monkeypatch.setattr("bot.assistant.devices.PICTURE_MB", 1)
    assistant.devices.largest_page, assistant.devices.screen = 1, lambda phone: plain_screen(phone) + bytes(2**20)
    for command, told in [("devices", "and there are more"), ("screen: galaxy", "was over 1 MB")]:
        await team.member.command(command)
        assert told in await team.member.private_note()
