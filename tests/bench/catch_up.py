"""Two hours away from a large workspace, and then ten seconds. The app runs in this process, on virtual time."""

import math
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
import structlog

from bot import manifest
from bot.sandbox import serving
from bot.sandbox.assistant.script import ask_approval
from bot.sandbox.faults import Fault
from tests.scenarios.conftest import Bot
from tests.support.slack_client import BOT, Team, until
from tests.support.time_travel import VirtualTime


async def catch_up():
    return "".join([f"\n{await _catch_up(conversations)}" for conversations in (20, 200, 2000)])


async def _catch_up(conversations):
    with pytest.MonkeyPatch.context() as patch, TemporaryDirectory() as folder, structlog.testing.capture_logs():
        time = VirtualTime(patch)
        async with serving.sandbox(manifest.load(), time.now) as sandbox:
            bot = Bot(sandbox, Path(folder))
            await bot.start()
            try:
                return await _measure(bot, sandbox.slack, sandbox.assistant, time, conversations)
            finally:
                await bot.stop()


async def _measure(bot, slack, assistant, time, conversations):
    changed_threads, card_count = 2 * conversations, conversations // 4
    slack.latency_s, assistant.parallel_limit, team = 0.04, math.inf, Team(slack)
    people = [team.hire(f"Asker{number}") for number in range(conversations // 10)]
    channels = [team.channel(f"C0ROOM{number:03d}") for number in range(conversations - len(slack.workspace.channels))]
    cards = {}
    for number in range(card_count):
        assistant.will(ask_approval("payments.send"))
        thread = await people[number % len(people)].mention("pay", channels[number])
        cards[thread] = await thread.card()
    await time.passes(70)

    await bot.stop()
    time.skip(3600)
    for thread in cards:
        team.approver.write("looking at it", thread.channel, thread.ts)
    missed = []
    for number in range(changed_threads - card_count):
        missed.append(thread := team.thread(team.member.write("an alert", channels[number % len(channels)])))
        people[number % len(people)].write(f"{BOT} look into this", thread.channel, thread.ts)
    time.skip(3600)

    async def seconds_until(condition, since):
        await until(condition, 3 * 3600)
        return time.now() - since

    async def tap(card):
        tapped_at, decided = time.now(), len(assistant.decisions)
        await team.approver.tap(card, "Allow once")
        return await seconds_until(lambda: len(assistant.decisions) > decided, tapped_at)

    async def live_request():
        thread, asked_at, sent = team.thread(team.member.write("news")), time.now(), len(assistant.prompts)
        await team.member.reply(thread, f"{BOT} go")
        return await seconds_until(lambda: len(assistant.prompts) > sent, asked_at)

    def all_offered():
        return all("Start now" in thread.buttons for thread in missed)

    unread = {thread.ts for thread in cards}
    slack.faults.plan("conversations.replies", Fault(when=lambda call: unread.discard(call["ts"])))
    started_at, open_cards = time.now(), list(cards.values())
    await bot.start()
    first_tap_s = await tap(open_cards.pop())
    cards_s = await seconds_until(lambda: not unread, started_at)
    await time.passes(0.6 * conversations)
    busy_s = await live_request()
    assert not all_offered(), "the live request came after catching up had ended"
    await seconds_until(all_offered, started_at)
    await bot.caught_up()
    all_s = time.now() - started_at
    await time.passes(70)
    quiet_s, limited = await live_request(), slack.rate_limited.total()

    await bot.stop()
    await time.passes(10)
    await bot.start()
    second_tap_s = await tap(open_cards.pop())
    return (
        f"{conversations} conversations, {changed_threads} changed threads and {card_count} open cards, after two "
        f"hours: a tap at once is delivered in {first_tap_s:.1f} s, all cards are safe in {cards_s:.0f} s, and all is "
        f"caught up in {all_s / 60:.1f} minutes, with {limited} 429s. A live request meanwhile is "
        f"sent in {busy_s:.2f} s, and afterwards in {quiet_s:.2f} s. After ten seconds away, a tap takes "
        f"{second_tap_s:.1f} s, with {slack.rate_limited.total() - limited} 429s"
    )


ALL = [catch_up]
