"""Everything but lag: acks, taps, CPU, memory and start-up. Each function returns its finding."""

import asyncio
import time
from statistics import median, quantiles

from bot.runtime.copies import COPIES_AT_ONCE
from bot.sandbox.assistant.script import Gate, ask_approval, say
from bot.workers.files_in import FILE_BYTES
from tests.bench.rig import rig
from tests.support.launch import launcher
from tests.support.process import ROOT, command
from tests.support.slack_client import BOT, until


async def timed(work):
    started_at = time.monotonic()
    await work
    return (time.monotonic() - started_at) * 1000


async def acks():
    findings = []
    for socket_mode in (True, False):
        for spread_s in (1, 0):
            async with rig(socket_mode=socket_mode) as bench:
                await (await bench.team.member.mention("warm up")).ends()
                people = [bench.team.hire(f"Asker{number}") for number in range(20)]

                async def one(number, bench=bench, people=people, spread_s=spread_s):
                    await asyncio.sleep(spread_s * number / 200)
                    message = people[number % 20].write(f"{BOT} go", bench.team.channel(f"C0ROOM0{number % 40:02d}"))
                    event = message.wire() | {"channel": message.channel, "channel_type": "channel"}
                    return await timed(bench.slack.delivery.event(event))

                p99 = quantiles(await asyncio.gather(*map(one, range(200))), n=100)[98]
                findings.append(
                    f"{'Socket Mode' if socket_mode else 'HTTP'}, "
                    f"{'within 1 s' if spread_s else 'at one instant'}: {p99:.0f} ms"
                )
    return "p99 of 200 new tasks. " + "; ".join(findings)


async def _tap_ms(bench, card):
    arrived, reply = asyncio.Event(), bench.assistant._reply
    bench.assistant._reply = lambda *answer: arrived.set() or reply(*answer)
    try:
        return await timed(asyncio.gather(bench.team.approver.tap(card, "Allow once"), arrived.wait()))
    finally:
        del bench.assistant._reply


async def approvals():
    others = [f"U0OTHER{number}001" for number in range(9)]
    async with rig(APPROVERS=",".join(["U0APPROVER1", *others])) as bench:
        approvers = [bench.team.approver, *(bench.team.hire(f"Other{number}") for number in range(9))]
        copies_ms, taps_ms = [], []
        for _ in range(COPIES_AT_ONCE // len(approvers)):  # Later cards would get fewer copies.
            bench.assistant.will(ask_approval("payments.send"))
            card = await (await bench.team.member.mention("pay")).card()
            copies_ms.append(await timed(asyncio.gather(*(person.inbox.card() for person in approvers))))
            taps_ms.append(await _tap_ms(bench, card))
            await until(lambda: not any(person.inbox.buttons for person in approvers))
            await asyncio.sleep(3)
    return (
        f"ten copies posted at most {max(copies_ms):.0f} ms after the card; median tap to Mobilerun "
        f"{median(taps_ms):.0f} ms"
    )


async def open_turns():
    async with rig() as bench:
        talk = [say(" ".join(["word"] * 1200), every_s=0.125)]
        bench.assistant.improvise = lambda prompt: (
            talk if prompt == "talk" else [ask_approval("payments.send", amount=1), Gate()]
        )
        people, threads = [bench.team.hire(f"Asker{number}") for number in range(10)], []
        for number in range(500):
            channel = bench.team.channel(f"C0ROOM{number % 100:03d}")
            threads.append(await people[number % 10].mention("talk" if number >= 490 else "pay", channel))
            await asyncio.sleep(0.04)
        cards = [await thread.card() for thread in threads[:490]]
        await asyncio.sleep(40)
        before = bench.cpu_s
        await asyncio.sleep(60)
        share = (bench.cpu_s - before) / 60
        taps_ms = [await _tap_ms(bench, card) for card in cards[:15]]
        return (
            f"490 on cards and 10 streaming: {bench.memory_mb:.0f} MB, {share:.1%} of a core, median tap "
            f"{median(taps_ms):.0f} ms"
        )


async def long_replies():
    cpu_s = []
    for words in (2000, 20_000):
        async with rig() as bench:
            await (await bench.team.member.mention("warm up")).ends()
            bench.assistant.will(say("\n\n".join([" ".join(["measure"] * 20)] * (words // 20)), every_s=0.004))
            before = bench.cpu_s
            await (await bench.team.member.mention("talk")).ends(within_s=200)
            cpu_s.append(bench.cpu_s - before)
    return f"2,000 words {cpu_s[0]:.2f} s of CPU, 20,000 words {cpu_s[1]:.2f} s: {cpu_s[1] / cpu_s[0]:.1f}×"


async def finished_turns():
    async with rig(launcher(lift=1000)) as bench:
        bench.slack.rates.share, bench.slack.latency_s, memory = 1000, 0, []
        people = [bench.team.hire(f"Asker{number}") for number in range(200)]

        async def work(worker):
            for number in range(worker, 2000, 10):
                await (await people[number % 200].mention("go", bench.team.channel(f"C0ROOM00{worker}"))).ends()
                bench.assistant.sessions.pop(next(iter(bench.assistant.sessions))) if len(
                    bench.assistant.sessions
                ) > 500 else None

        for _ in range(6):
            await asyncio.gather(*map(work, range(10)))
            memory.append(f"{bench.memory_mb:.0f}")
    return f"after each 2,000 of 12,000, with Slack's limits lifted: {', '.join(memory)} MB"


async def context():
    findings = []
    for length in (5, 2000):
        async with rig() as bench:
            times_ms = []
            for _ in range(5):
                thread = bench.team.thread(bench.team.member.write("the root"))
                for number in range(length - 1):
                    bench.team.approver.write(f"remark {number} " * 10, thread.channel, thread.ts)
                first_words = asyncio.Event()
                bench.slack.workspace.on_write = lambda message, seen=first_words: message.markdown and seen.set()
                times_ms.append(
                    await timed(asyncio.gather(bench.team.member.reply(thread, f"{BOT} go"), first_words.wait()))
                )
                await asyncio.sleep(3)
            findings.append(f"{length:,} messages {median(times_ms):.0f} ms")
    return "mention to first words, median, in a thread of " + " and of ".join(findings)


async def files():
    findings = []
    for size in (FILE_BYTES // 10, FILE_BYTES):
        async with rig() as bench:
            await (await bench.team.member.mention("warm up")).ends()
            before_mb = peak_mb = bench.memory_mb
            attached, before_s = bench.team.member.attach("big.bin", bytes(size)), bench.cpu_s
            thread = await bench.team.member.mention("look", files=[attached])
            while "Done in" not in thread.text:
                peak_mb = max(peak_mb, bench.memory_mb)
                await asyncio.sleep(0.01)
            assert [len(file.content) for file in bench.assistant.files.stored.values()] == [size]
            cpu_ms = (bench.cpu_s - before_s) * 1000
            findings.append(f"{size // 2**20} MB takes {cpu_ms:.0f} ms of CPU and {peak_mb - before_mb:.0f} MB more")
    return "an attachment of " + "; one of ".join(findings)


async def start_up():
    help_ms = median([await timed(command("--help", cwd=ROOT)) for _ in range(5)])
    async with rig() as bench:
        await bench.stop_with_finished_tasks(100_000)
        starts_ms = []
        for _ in range(3):
            await bench.bot.kill()
            starts_ms.append(await timed(bench.bot.start()))
        answer_ms = await timed((await bench.team.member.mention("go")).ends())
    return (
        f"`--help` {help_ms:.0f} ms; healthy {median(starts_ms):.0f} ms after start with 100,000 "
        f"finished tasks, first answer {answer_ms:.0f} ms later"
    )


ALL = [acks, approvals, open_turns, long_replies, finished_turns, context, files, start_up]
