"""Large sessions, many cards, a large account and a distant database. Each takes the checkout to measure."""

import asyncio
import math
import resource
import time
from statistics import median

from bot.assistant.client import MOST_HISTORY_BYTES
from bot.core.rules.asking import MOST_UNSENT_CHARS, MOST_WAITING
from bot.handlers.limits import MESSAGE_CHARS
from bot.sandbox.assistant.script import Gate, ask_approval, say
from bot.sandbox.faults import Fault
from tests.bench.rig import rig_of
from tests.support import databases
from tests.support.bulk import add_past_turns, add_sessions, screenshot
from tests.support.company import hire
from tests.support.relay import relayed
from tests.support.slack_client import until

MB = 2**20


async def _another_turn(bench, thread):
    done = thread.text.count("Done in")
    await bench.team.member.reply(thread, "again")
    await until(lambda: thread.text.count("Done in") > done, 120, thread.__str__)


async def raise_cards(bench, count):
    bench.assistant.improvise = lambda _prompt: [ask_approval("payments.send", amount=1), Gate()]
    people, threads = [bench.team.hire(f"Asker{number}") for number in range(20)], []
    for number in range(count):
        threads.append(await people[number % 20].mention("pay", bench.team.channel(f"C0ROOM{number:03d}")))
        await threads[-1].card()
    return threads


async def large_session(checkout):
    found = []
    for past_turns in (0, 40):
        async with rig_of(checkout) as bench:
            await (thread := await bench.team.member.mention("go")).ends()
            [session] = bench.assistant.sessions.values()
            cpu_s, received = 0, bench.mobilerun.bytes_received
            for _ in range(5):
                del session.turns[1:]  # So that each turn follows a large one.
                add_past_turns(bench.assistant, session, past_turns, 60 * MB // 40)
                before = bench.cpu_s
                await _another_turn(bench, thread)
                await asyncio.sleep(0.5)
                cpu_s += bench.cpu_s - before
            read_mb = (bench.mobilerun.bytes_received - received) / 5 / MB
            found.append(f"{cpu_s / 5 * 1000:.0f} ms of CPU, {read_mb:.1f} MB read, peak {bench.peak_mb:.0f} MB")
    return f"a small turn in a new session: {found[0]}; after 40 turns of 1.5 MB: {found[1]}"


async def long_turn(checkout):
    read_mb, speed = [], 60
    for steps in (10, 100):
        async with rig_of(checkout, speed=speed) as bench:
            bench.assistant.will(*[screenshot(100_000, takes_s=20 / speed)] * steps, say("Done."))
            await (await bench.team.member.mention("go")).ends(within_s=200)
            read_mb.append(bench.mobilerun.bytes_received / MB)
    short, long = read_mb
    return f"10 steps of 20 s and 100 KB read {short:.1f} MB, and 100 read {long:.1f} MB: {long / short:.1f}×"


async def restart(checkout):
    """The 20 MB are in the running turn itself, so no shorter page can avoid them."""
    async with databases.postgres() as url, rig_of(checkout, DATABASE_URL=url) as bench:
        await bench.bot.serving("leader")
        threads = await raise_cards(bench, 30)
        await asyncio.sleep(2)
        await bench.bot.kill()
        for turn in bench.assistant.running:
            for _ in range(40):
                await screenshot(MB // 2)(turn)
        calls = bench.assistant.calls
        calls.clear()
        bench.assistant.cut()
        await bench.bot.start()
        await until(lambda: calls["history"] >= 30, 120)
        await bench.goes_quiet()
        await bench.team.approver.tap(await threads[-1].card(), "Allow once")
        await until(lambda: bench.assistant.decisions)
        lost = bench.bot.log.read_text().count("not leading")
        return f"30 open cards in turns of 20 MB: peak {bench.peak_mb:.0f} MB, the lock lost {lost} times"


async def _calls_in(bench, seconds, speed):
    before = bench.assistant.calls.total()
    await asyncio.sleep(seconds / speed)
    return bench.assistant.calls.total() - before


async def open_cards(checkout):
    async with rig_of(checkout, speed=(speed := 30)) as bench:
        await raise_cards(bench, 200)
        return f"200 open cards: {await _calls_in(bench, 900, speed) * 4} calls an hour, with streams connected"


async def outage(checkout):
    async with rig_of(checkout, speed=(speed := 6)) as bench:
        await raise_cards(bench, 200)
        for call in ("history", "attach", "list"):
            bench.assistant.faults.plan(call, Fault(503, times=math.inf))
        bench.assistant.cut()
        at_first, later = await _calls_in(bench, 60, speed), await _calls_in(bench, 120, speed) / 2
        return f"200 open cards, Mobilerun down: {at_first} calls in the first minute, then {later:.0f} a minute"


async def large_account(checkout):
    """All of the process's CPU is counted, that of the turns too."""
    async with rig_of(checkout, speed=(speed := 12)) as bench:
        add_sessions(bench.assistant, 50_000)
        await (await bench.team.member.mention("go")).ends()
        await asyncio.sleep(3)
        cpu_s, lists, started_at = bench.cpu_s, bench.assistant.calls["list"], time.monotonic()
        for _ in range(12):
            await asyncio.gather((await bench.team.member.mention("go")).ends(), asyncio.sleep(30 / speed))
        seconds = (time.monotonic() - started_at) * speed
        return (
            f"50,000 sessions and a turn every 30 s: {bench.assistant.calls['list'] - lists} lists in {seconds:.0f} s, "
            f"{(bench.cpu_s - cpu_s) / seconds:.1%} of a core, peak {bench.peak_mb:.0f} MB"
        )


async def crowded_home(checkout):
    async def cpu_ms_for_a_card():
        await bench.goes_quiet(600)
        before = bench.cpu_s
        for _ in range(5):
            bench.assistant.will(ask_approval("payments.send"))
            await (await bench.team.member.mention("pay")).card()
            await bench.goes_quiet(600)
        return (bench.cpu_s - before) / 5 * 1000

    async with rig_of(checkout) as bench:
        await (await bench.team.member.mention("go")).ends()
        alone_ms, members = await cpu_ms_for_a_card(), hire(bench.team, "Staff", 2000)
        for member in members:
            await member.open_home()
        await until(lambda: len(bench.slack.workspace.homes) == len(members), 240)
        crowded_ms = await cpu_ms_for_a_card()
        return f"one card takes {alone_ms:.0f} ms of CPU, and {crowded_ms:.0f} ms once 2,000 members have opened Home"


async def round_trips(checkout):
    async with (
        databases.postgres() as url,
        relayed(url) as database,
        rig_of(checkout, DATABASE_URL=database.url) as bench,
    ):
        await bench.bot.serving("leader")
        database.round_trip_s, words, taps = 0.03, [], []

        async def count(action, reached, into):
            await asyncio.sleep(1.5)
            before, started_at = database.round_trips, time.monotonic()
            result = await action()
            trips, at = await reached
            into.append((trips - before, (at - started_at) * 1000))
            return result

        def note(reached):
            if not reached.done():
                reached.set_result((database.round_trips, time.monotonic()))

        for _ in range(6):
            first_words, decided = asyncio.Future(), asyncio.Future()
            bench.assistant.will(say("Paying now.", gate := Gate()), ask_approval("payments.send"))
            bench.slack.workspace.on_write = lambda message, seen=first_words: message.markdown and note(seen)
            bench.assistant.faults.plan("decide", Fault(when=lambda _call, seen=decided: not note(seen)))
            thread = await count(lambda: bench.team.member.mention("pay"), first_words, words)
            gate.open()
            card = await thread.card()
            await count(lambda card=card: bench.team.approver.tap(card, "Allow once"), decided, taps)
            await thread.ends()

    def summary(found):
        trips, times_ms = zip(*found[1:], strict=True)
        return f"{median(trips)} round trips and {median(times_ms):.0f} ms ({found[0][0]} just after a start)"

    return f"PostgreSQL 30 ms away. First words: {summary(words)}; a tap: {summary(taps)}"


async def _fill_a_prompt(bench, taken, one_more, refusal):
    """Behind a running turn, `taken` must all wait and then go whole, and `one_more` must be refused."""
    member, prompts = bench.team.member, bench.assistant.prompts
    bench.assistant.will(say("Working.", gate := Gate()))
    await (thread := await member.mention("go")).shows("Working.")
    sent = len(prompts)
    for text in [*taken, one_more]:
        await member.reply(thread, text)
    assert refusal in (note := await member.private_note()), note
    gate.open()
    await until(lambda: thread.text.count("Done in") == 2, explain=thread.__str__)
    [prompt] = prompts[sent:]
    assert [text in prompt for text in [*taken, one_more]] == [True] * len(taken) + [False]


async def _past_the_limits_of_a_prompt(bench):
    longest = [letter * MESSAGE_CHARS for letter in "語éß"]
    rest = "ø" * (MOST_UNSENT_CHARS - 3 * MESSAGE_CHARS)
    many = [f"step {number:02}" for number in range(MOST_WAITING)]
    await _fill_a_prompt(bench, longest[:1], "x" * (MESSAGE_CHARS + 1), "30,001 characters, and I take up to 30,000")
    await _fill_a_prompt(bench, [*longest, rest], "one more", "may hold 100,000 characters together")
    await _fill_a_prompt(bench, many, "one more", "50 messages are already waiting")


async def past_the_limits(checkout):
    cap_mb = 600
    async with rig_of(checkout) as bench:
        resource.prlimit(bench.bot.process.pid, resource.RLIMIT_DATA, (cap_mb * MB, cap_mb * MB))
        await _past_the_limits_of_a_prompt(bench)
        prompts_mb = bench.peak_mb
        await (thread := await bench.team.member.mention("go")).ends()
        *_, session = bench.assistant.sessions.values()
        add_past_turns(bench.assistant, session, 1, MOST_HISTORY_BYTES - MB)
        await _another_turn(bench, thread)
        add_past_turns(bench.assistant, session, 1, 3 * MOST_HISTORY_BYTES)
        await bench.team.member.reply(thread, "again")
        await thread.shows("more than I can read")
        add_sessions(bench.assistant, 250_000)
        await until(lambda: "session list is too large" in bench.bot.log.read_text())
        await (await bench.team.member.mention("go")).ends()
        return (
            f"under a cap of {cap_mb} MB, a prompt at each limit is sent, and more is refused with a message: peak "
            f"{prompts_mb:.0f} MB. A page of 99 MB is read, and one of 300 MB and a list of 250,000 are refused with a "
            f"message: peak {bench.peak_mb:.0f} MB"
        )


COMPARED = [large_session, long_turn, restart, open_cards, outage, large_account, crowded_home, round_trips]
ALL = [*COMPARED, past_the_limits]
