"""Pictures and usage. Each function returns its finding."""

import asyncio
import io
import math
import os
import random
import sqlite3
import time
from contextlib import closing
from statistics import median

from bot.assistant.client import Assistant
from bot.sandbox.assistant.devices import plain_screen
from bot.sandbox.assistant.script import ask_approval
from bot.sandbox.assistant.server import API_KEY
from bot.sandbox.faults import Fault
from bot.sandbox.slack.workspace import BOT_TOKEN
from bot.slack import files
from bot.slack.api import Slack
from tests.bench.cost import timed
from tests.bench.rig import rig
from tests.support.slack_client import until

CAPTURE_S, LIST_S, TURNS = 0.5, 0.1, 100_000


async def picture():
    """Beside the least that it could take: a capture and an upload, with no bot around them."""
    async with rig() as bench:
        devices, approver = bench.assistant.devices, bench.team.approver
        phone, *_ = (devices.add(f"Phone {number}") for number in range(250))
        content = plain_screen(phone) + os.urandom(2**20)
        devices.screen = lambda _device: content
        bench.assistant.faults.plan("capture", Fault(delay_s=CAPTURE_S, times=math.inf))
        bench.assistant.faults.plan("devices", Fault(delay_s=LIST_S, times=math.inf))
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
    return (
        f"tap to picture {median(tapped_ms):.0f} ms, a bare capture and upload {median(bare_ms):.0f} ms: "
        f"{median(tapped_ms) / median(bare_ms):.2f}x (1 MB, 250 phones, a capture takes {CAPTURE_S * 1000:.0f} ms)"
    )


async def usage():
    """All of the turns are in this month, by 300 people in 50 channels."""
    async with rig(MONTHLY_BUDGET="100000") as bench:
        member, approver, pick, now = bench.team.member, bench.team.approver, random.Random(1).choice, time.time()
        people = [member.id, *(f"U0PERSON{number:03}" for number in range(299))]
        channels = [f"C0ROOM{number:03}" for number in range(50)]
        turns = [(f"turn{number}", now, pick(channels), pick(people)) for number in range(TURNS)]
        await bench.bot.kill()
        with closing(sqlite3.connect(bench.bot.settings["DATABASE_URL"].removeprefix("sqlite:///"))) as store, store:
            store.executemany("INSERT INTO turns VALUES (?1, 'turn', ?2, ?1, ?3, ?1, ?4, 120000, ?2, 0)", turns)
            store.executemany(
                "INSERT INTO audit (turn, at, task, person, askers, team, event, detail, card, choice, place, action, "
                "shown) VALUES (?1, ?2, ?3 || ':1.5', ?4, json_array(?4), 'T1', 'turn', 'completed', "
                "'', '', '', '', '')",
                turns,
            )
        await bench.bot.start()
        await bench.goes_quiet()

        async def answered(person, command, shown):
            before = len(person.notes)
            await person.command(command)
            await until(lambda: shown in str(person.notes[before:]), explain=lambda: person.notes[before:])

        own_ms = median([await timed(answered(member, "usage", "By channel")) for _ in range(5)])
        all_ms = median([await timed(answered(approver, "usage", f"in {TURNS:,} turns")) for _ in range(5)])
        audit_ms = await timed(answered(approver, "audit", "audit trail"))
        assert f"{TURNS:,} entries" in approver.inbox.text, approver.notes[-1]
    return (
        f"with {TURNS:,} turns: one's own {own_ms:.0f} ms, everyone's {all_ms:.0f} ms; "
        f"the month's audit as CSV {audit_ms / 1000:.1f} s"
    )


ALL = [picture, usage]
