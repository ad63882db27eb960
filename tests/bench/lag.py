"""Lag: from a word leaving the assistant to its acceptance by Slack."""

import asyncio
import random
import re
import sys
from contextlib import AsyncExitStack
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, median

from bot.clock import monotonic
from bot.sandbox.assistant.script import ask_approval, say, use_tool, wait
from tests.bench.rig import rig
from tests.support.slack_client import labels, until

WORD_S = 0.125
GIVE_UP_S = 240
ROWS_APART_S = 30  # Rows overlap to save time, but not so much that they compete for the CPU.
BASELINES = (sys.executable, str(Path(__file__).with_name("baselines.py")))


@dataclass(frozen=True)
class Work:
    name: str
    replies: int
    words: int
    target_s: float | None = None
    in_dm: bool = False
    reply_mode: str = "auto"
    channels: int = 4
    bursts: int = 1
    share_of_limits: float = 1
    socket_mode: bool = True

    @property
    def limit_s(self):
        """The mean lag at which the budgets are spent evenly for ever: half the gap between writes."""
        calls_a_minute = 50 if self.reply_mode == "edits" else 100 if self.in_dm and self.replies == 1 else 150
        return self.replies * 60 / (calls_a_minute * self.share_of_limits) / 2


WORKS = [
    Work("1 reply in a channel, 240 words, edits alone", 1, 240, 0.6, reply_mode="edits"),
    Work("1 reply in a DM, 240 words", 1, 240, 0.27, in_dm=True),
    Work("5 replies, 960 words", 5, 960, 1.25),
    Work("20 replies, 240 words", 20, 240, 2.4),
    Work("20 replies, 960 words", 20, 960, 5),
    Work("40 replies, 240 words", 40, 240, 7),
    Work("12 replies, 4 bursts of 60 words, tool pauses", 12, 240, bursts=4),
    Work("20 replies, 240 words, one channel", 20, 240, channels=1),
    Work("10 replies, 960 words, 60% of the limits", 10, 960, share_of_limits=0.6),
    Work("8 replies in DMs, 480 words", 8, 480, in_dm=True),
    Work("5 replies, 240 words, over HTTP", 5, 240, socket_mode=False),
]


class Reply:
    def __init__(self, work, number):
        dice = random.Random(number)
        self.words = [f"w{index:04d}" + "x" * dice.randint(1, 3) for index in range(work.words)]
        self.left_at, self.lags, self.steps = [], [], []
        for start in range(0, work.words, size := work.words // work.bursts):
            burst = enumerate(self.words[start : start + size], 1)
            text = "".join(word + ("\n\n" if count % 15 == 0 else " ") for count, word in burst).strip()
            self.steps += [use_tool("tap", wait(dice.uniform(5, 25)))] if start else []
            self.steps.append(say(text, every_s=WORD_S, on_delta=lambda _delta: self.left_at.append(monotonic())))

    def accepted(self, message):
        if found := re.findall(r"w(\d{4})x", message.markdown[-40:]):
            self.lags += [monotonic() - at for at in self.left_at[len(self.lags) : int(found[-1]) + 1]]


async def measure(work, baselines, after_s):
    """Ours and the baselines side by side, each in a sandbox of its own."""
    await asyncio.sleep(after_s)
    async with AsyncExitStack() as stack:
        ours = await stack.enter_async_context(rig(socket_mode=work.socket_mode, REPLY_MODE=work.reply_mode))
        theirs = [await stack.enter_async_context(rig((*BASELINES, name))) for name in baselines]
        return await asyncio.gather(*(_drive(work, bench, with_card=bench is ours) for bench in (ours, *theirs)))


async def _drive(work, bench, *, with_card):
    replies, threads, by_root = [Reply(work, number) for number in range(work.replies)], [], {}
    bench.slack.rates.share = work.share_of_limits
    bench.slack.workspace.on_write = lambda message: (
        message.thread_ts in by_root and by_root[message.thread_ts].accepted(message)
    )
    bench.assistant.improvise = lambda prompt: replies[int(prompt.split()[-1])].steps
    started_at = monotonic()
    for number, reply in enumerate(replies):
        await asyncio.sleep(started_at + number / 2 - monotonic())
        person, channel = bench.team.hire(f"Asker{number}"), bench.team.channel(f"C0ROOM00{number % work.channels}")
        threads.append(await (person.dm(str(number)) if work.in_dm else person.mention(str(number), channel)))
        by_root[threads[-1].ts] = reply
    card_s = await _card_at_the_peak(bench) if with_card else None
    await until(
        lambda: all(len(reply.lags) == work.words for reply in replies) or monotonic() - started_at > GIVE_UP_S, 900
    )
    for reply in replies:  # A word that has not arrived counts as arriving now, which flatters whoever lost it.
        reply.lags += [monotonic() - at for at in reply.left_at[len(reply.lags) :]]
    return {
        "mean": mean(lag for reply in replies for lag in reply.lags),
        "first": median(reply.lags[0] for reply in replies),
        "last": median(reply.lags[-1] for reply in replies),
        "messages": mean(len(thread.reply) for thread in threads),
        "whole": all(
            " ".join(thread.reply).split() == reply.words for thread, reply in zip(threads, replies, strict=True)
        ),
        "429s": bench.slack.rate_limited.total(),
        "card": card_s,
    }


async def _card_at_the_peak(bench):
    raised_at = []

    async def note_the_time(_turn):
        raised_at.append(monotonic())

    await asyncio.sleep(2)
    bench.assistant.will(say("About to pay."), note_the_time, ask_approval("payments.send"))
    thread = await bench.team.member.mention("pay", "C0ROOM000")
    await until(lambda: any("Reject" in labels(message) for message in thread.messages))
    return monotonic() - raised_at[0]


async def report(only=None, baselines=("helper", "loop")):
    works = [work for index, work in enumerate(WORKS) if not only or index in only]
    rows = await asyncio.gather(*(measure(work, baselines, index * ROWS_APART_S) for index, work in enumerate(works)))
    columns = ["Work", "Mean lag", "Target", "Lag / limit", *(f"{name.title()} / ours" for name in baselines)]
    columns += ["First words", "Last words", "Card", "Messages", "429s"]
    print("| " + " | ".join(columns) + " |\n" + "|---" * len(columns) + "|")
    for work, (ours, *theirs) in zip(works, rows, strict=True):
        assert ours["whole"], f"{work.name}: a reply is not whole"
        cells = [
            work.name,
            f"{ours['mean']:.2f} s",
            f"{work.target_s} s" if work.target_s else "",
            f"{ours['mean'] / work.limit_s:.2f}",
        ]
        cells += [
            f"{'' if peer['whole'] else 'over '}{peer['mean'] / ours['mean']:.1f}× ({peer['mean']:.2f} s)"
            for peer in theirs
        ]
        cells += [
            *(f"{ours[name]:.2f} s" for name in ("first", "last", "card")),
            f"{ours['messages']:.1f}",
            str(ours["429s"]),
        ]
        print("| " + " | ".join(cells) + " |")
