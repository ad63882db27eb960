"""A company of 5,000 beside a team of five: two real processes in one run, with Slack's limits on."""

import asyncio
import itertools
import math
import random
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from statistics import mean, quantiles

from bot.clock import monotonic
from bot.sandbox.assistant.script import ask_approval, say
from bot.sandbox.faults import Fault
from bot.slack.directory import RIGHTS_FRESH_S
from tests.bench.lag import Reply, Work
from tests.bench.rig import Rig, rig
from tests.support.company import GROUP, hire, hire_approvers, with_buttons
from tests.support.slack_client import labels, until

CHATTER = "lunch at noon"
PROBES, PROBE_EVERY_S = 40, 6
CARDS, CARD_EVERY_S = 10, 30


@dataclass
class Workplace:
    bench: Rig
    members: list
    approvers: list
    channels: list
    scripts: dict = field(default_factory=dict)
    """By prompt, for requests that overlap and may reach the assistant in either order."""


@asynccontextmanager
async def _workplace(members, channels, approvers):
    async with rig(APPROVERS=GROUP) as bench:
        slack, team = bench.slack, bench.team
        rooms = [team.channel(f"C0ROOM{number:03d}") for number in range(channels)]
        place = Workplace(bench, hire(team, "Staff", members), hire_approvers(team, slack, approvers), rooms)
        for member in place.members:  # They have never written to the bot.
            del slack.workspace.channels[member.direct_channel]
        bench.assistant.improvise = place.scripts.__getitem__
        yield place


async def _raise_open_cards(place, count):
    bench = place.bench
    await asyncio.sleep(RIGHTS_FRESH_S)  # The bot read the group while that was empty.
    for number in range(count):
        bench.assistant.will(ask_approval("payments.send", f"Old bill {number}", amount=number))
        await (await place.members[-1 - number % 20].mention("pay", place.channels[-1 - number])).card()


async def _until_edits_calm_down(place):
    """Until a minute has passed with at most half of the edits that Slack allows."""
    calls, before = place.bench.slack.calls, -math.inf
    while calls["chat.update"] - before > 25:
        before = calls["chat.update"]
        await asyncio.sleep(61)


async def _chatter(place):
    dice = random.Random(1)
    roots = [dice.choice(place.members).write("A topic", channel) for channel in place.channels]
    started_at = monotonic()
    async with asyncio.TaskGroup() as replies:
        for number in itertools.count():
            await asyncio.sleep(started_at + number / 30 - monotonic())
            root = dice.choice(roots)
            replies.create_task(dice.choice(place.members).say(CHATTER, root.channel, root.ts))


async def _probe(place):
    """Seconds from each mention to its first words, and from each tap to Mobilerun."""
    bench, first_words, taps, started_at = place.bench, [], [], monotonic()
    for number in range(PROBES):
        await asyncio.sleep(started_at + number * PROBE_EVERY_S - monotonic())
        written, decided, said = asyncio.Event(), asyncio.Event(), f"Paying {number}."
        bench.slack.workspace.on_write = lambda message, seen=written, said=said: (
            said in message.markdown and seen.set()
        )
        bench.assistant.faults.plan("decide", Fault(when=lambda _call, seen=decided: not seen.set()))
        bench.assistant.will(say(said), ask_approval("payments.send"))
        asker, channel = place.members[number % len(place.members)], place.channels[number % len(place.channels)]
        asked_at = monotonic()
        thread = await asker.mention("pay", channel)
        await written.wait()
        first_words.append(monotonic() - asked_at)
        card = await thread.card()
        await asyncio.sleep(2)
        tapped_at = monotonic()
        await place.approvers[-number % len(place.approvers)].tap(card, "Allow once")
        await decided.wait()
        taps.append(monotonic() - tapped_at)
    return [quantiles(times, n=20, method="inclusive")[-1] for times in (first_words, taps)]


async def _first_words_and_taps(team, company):
    cpu_s, started_at = company.bench.cpu_s, monotonic()
    quiet, busy = await asyncio.gather(_probe(team), _after(PROBE_EVERY_S / 2, _probe(company)))
    ratios = [
        f"{name} {theirs * 1000:.0f} ms against {ours * 1000:.0f} ms ({theirs / ours:.2f}×)"
        for name, ours, theirs in zip(("first words", "taps"), quiet, busy, strict=True)
    ]
    share = (company.bench.cpu_s - cpu_s) / (monotonic() - started_at)
    return f"p95 of {PROBES}: {', '.join(ratios)}, with {share:.1%} of a core"


async def _after(seconds, work):
    await asyncio.sleep(seconds)
    return await work


async def _live_lag(place, seconds):
    """The mean lag of replies of 30 s each, one straight after another."""
    bench, lags = place.bench, []
    for number in range(seconds // 30):
        reply = Reply(Work("", 1, 240), number)
        bench.slack.workspace.on_write = reply.accepted
        place.scripts["talk"] = reply.steps
        await place.members[0].mention("talk", place.channels[0])
        await until(lambda reply=reply: len(reply.lags) == len(reply.words), 600)
        lags += reply.lags
    return mean(lags)


async def _one_card(place, number):
    """How many copies it had, and the seconds from the tap until the tapped two, and then all, have no buttons."""
    await asyncio.sleep(3 + number * CARD_EVERY_S)
    place.scripts["pay"] = [ask_approval("payments.send", title := f"New bill {number}.")]
    card = await (await place.members[1 + number].mention("pay", place.channels[1 + number])).card()
    await asyncio.sleep(5)
    holders = with_buttons(place.approvers, title)
    copy = await holders[-1].inbox.shows(title)
    tapped_at = monotonic()
    await holders[-1].tap(copy, "Allow once")
    await until(lambda: not labels(card) and not labels(copy))
    tapped_s = monotonic() - tapped_at
    await until(lambda: not with_buttons(holders, title), 900)
    return len(holders), tapped_s, monotonic() - tapped_at


async def _a_card_every_30_s(team, company):
    quiet, busy, *cards = await asyncio.gather(
        *(_live_lag(place, CARDS * CARD_EVERY_S) for place in (team, company)),
        *(_one_card(company, number) for number in range(CARDS)),
    )
    copies, tapped_s, all_s = zip(*cards, strict=True)
    return (
        f"copies of each card: {copies}; the thread's card and the tapped copy close within {max(tapped_s):.2f} s, "
        f"and the others after {', '.join(f'{each:.0f}' for each in all_s)} s; live text lags {busy:.2f} s against "
        f"{quiet:.2f} s with no cards ({busy / quiet:.2f}×)"
    )


async def company():
    """Takes about a quarter of an hour, so the open cards' first reminder falls within it."""
    async with _workplace(5, 2, 5) as team, _workplace(5000, 500, 300) as company:
        chatter = asyncio.create_task(_chatter(company))
        await _raise_open_cards(company, 200)
        for measure in (_first_words_and_taps, _a_card_every_30_s):
            await _until_edits_calm_down(company)
            for approver in company.approvers:
                await approver.open_home()
            print(f"company: {await measure(team, company)}", flush=True)
        assert chatter.cancel(), chatter.exception()
        store = company.bench.store
        stored = any(CHATTER.encode() in file.read_bytes() for file in store.parent.glob(f"{store.name}*"))
        reminded = sum("🔔" in approver.inbox.text for approver in company.approvers)
        return (
            f"{company.bench.slack.rate_limited.total()} 429s; chatter is {'STORED' if stored else 'not stored'}; "
            f"{reminded} approvers reminded so far; peak {company.bench.peak_mb:.0f} MB"
        )


ALL = [company]
