"""Phones, pictures and usage, in real time."""

import asyncio
import io
import math
import os
import random
import time
from statistics import median

from bot.assistant.client import Assistant
from bot.sandbox.assistant.devices import plain_screen
from bot.sandbox.assistant.script import ask_approval
from bot.sandbox.assistant.server import API_KEY
from bot.sandbox.faults import Fault
from bot.sandbox.slack.workspace import BOT_TOKEN
from bot.slack import files, limits
from bot.slack.api import Slack
from tests.bench.cost import timed
from tests.bench.growth import at_two_sizes
from tests.bench.rig import rig
from tests.support.slack_client import until, words

CAPTURE_S, LIST_S = 0.5, 0.1


def add_phones(assistant, count):
    assistant.faults.plan("devices", Fault(delay_s=LIST_S, times=math.inf))
    return [assistant.devices.add(f"Phone {os.urandom(4).hex()}") for _ in range(count)]


async def _answered(person, command, shown):
    before = len(person.notes)
    await person.command(command)
    await until(lambda: shown in str(person.notes[before:]), explain=lambda: person.notes[before:])


@at_two_sizes(250, "phones")
async def phone_list(phones):
    async with rig() as bench:
        add_phones(bench.assistant, phones)
        member, list_ms, menu_ms = bench.team.member, [], []

        async def menu():
            shown = words(await member.inbox.offers("Show screen"))
            assert f"the other {phones - limits.SELECT_OPTIONS:,}" in shown, shown

        for number in range(5):
            list_ms.append(await timed(_answered(member, "devices", f"{phones:,} phones, {phones:,} running")))
            member = bench.team.hire(f"Asker{number}")  # Whose direct messages hold no menu yet.
            menu_ms.append(await timed(asyncio.gather(member.dm("screen"), menu())))
    return {"the list of phones": median(list_ms), "the menu of phones": median(menu_ms)}


@at_two_sizes(1, "MB, among 250 phones")
async def picture(size_mb):
    """Beside the least that it could take: a capture and an upload, with no bot around them."""
    async with rig() as bench:
        devices, approver = bench.assistant.devices, bench.team.approver
        phone, *_ = add_phones(bench.assistant, 250 * size_mb)
        content = plain_screen(phone) + os.urandom(size_mb * 2**20)
        devices.screen = lambda _device: content
        bench.assistant.faults.plan("capture", Fault(delay_s=CAPTURE_S, times=math.inf))
        bench.assistant.will(ask_approval("payments.send", deviceId=phone.id))
        card, shared = await (await bench.team.member.mention("pay")).card(), asyncio.Queue()
        bench.slack.workspace.on_write = lambda message: "files" in message.extras and shared.put_nowait(message)
        slack, assistant = (
            Slack(f"{bench.slack.workspace.url}/api/", BOT_TOKEN),
            Assistant(f"{bench.assistant.url}/v1/", API_KEY),
        )

        async def bare():
            (file := io.BytesIO()).write((await assistant.devices.capture(phone.id)).content)
            file_id = await files.upload(slack, "screen.png", file)
            await files.share(slack, file_id, approver.direct_channel, None, check_first=False)

        tapped_ms, bare_ms = [], []
        for _ in range(7):
            tapped_ms.append(await timed(asyncio.gather(approver.tap(card, "Show screen"), shared.get())))
            bare_ms.append(await timed(asyncio.gather(bare(), shared.get())))
        await slack.close()
        await assistant.close()
        assert list(bench.slack.workspace.files.values()) == [content] * 14
    return {"tap to picture": median(tapped_ms), "a bare capture and upload": median(bare_ms)}


@at_two_sizes(10_000, "turns")
async def usage(count):
    """All of the turns are in this month, by 300 people in 50 channels."""
    async with rig(MONTHLY_BUDGET="100000") as bench:
        member, approver, pick, now = bench.team.member, bench.team.approver, random.Random(1).choice, time.time()
        people = [member.id, *(f"U0PERSON{number:03}" for number in range(299))]
        channels = [f"C0ROOM{number:03}" for number in range(50)]
        turns = [(f"turn{number}", now, pick(channels), pick(people)) for number in range(count)]
        await bench.bot.kill()
        with bench.opened_store() as store:
            store.executemany("INSERT INTO turns VALUES (?1, 'turn', ?2, ?1, ?3, ?1, ?4, 120000, ?2, 0)", turns)
            store.executemany(
                "INSERT INTO audit (turn, at, task, person, askers, team, event, detail, card, choice, place, action, "
                "shown) VALUES (?1, ?2, ?3 || ':1.5', ?4, json_array(?4), 'T1', 'turn', 'completed', "
                "'', '', '', '', '')",
                turns,
            )
        await bench.bot.start()
        await bench.goes_quiet()

        own_ms = median([await timed(_answered(member, "usage", "By channel")) for _ in range(5)])
        all_ms = median([await timed(_answered(approver, "usage", f"in {count:,} turns")) for _ in range(5)])
        audit_ms = await timed(_answered(approver, "audit", "audit trail"))
        assert f"{count:,} entries" in approver.inbox.text, approver.notes[-1]
    return {"one's own usage": own_ms, "everyone's usage": all_ms, "the month's audit as CSV": audit_ms}


ALL = [phone_list, picture, usage]
