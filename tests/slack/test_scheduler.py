import asyncio
from types import SimpleNamespace

import looptime
from hypothesis import given
from hypothesis import strategies as st

from bot.background import Background
from bot.sandbox.slack.rates import Rates
from bot.slack.budget import Priority
from bot.slack.outbox.writer import Destination, Writer
from bot.slack.scheduler import Claim, Scheduler

EDIT = "chat.update"
methods = st.sampled_from([EDIT, "chat.appendStream", "chat.stopStream", "chat.postMessage"])
bursts = st.lists(st.tuples(st.floats(0, 120), methods, st.sampled_from(Priority), st.integers(1, 70)), max_size=8)


def on_virtual_time(work):
    def make_loop():
        return looptime.patch_event_loop(asyncio.new_event_loop(), noop_cycles=0)

    with asyncio.Runner(loop_factory=make_loop) as runner:
        return runner.run(work)


def now():
    return asyncio.get_running_loop().time()


async def granted_at(scheduler, method, priority, after_s=0):
    await asyncio.sleep(after_s)
    await scheduler.ask([Claim(method, "C1", priority, now())])
    return now()


@given(bursts)
def test_every_claim_is_granted_and_none_over_budget(planned):
    async def work():
        scheduler, slack = Scheduler(), Rates()

        async def call(after_s, method, priority):
            return slack.retry_after(method, "C1", await granted_at(scheduler, method, priority, after_s))

        calls = [call(*burst) for *burst, count in planned for _ in range(count)]
        return await asyncio.wait_for(asyncio.gather(*calls), 3600)

    assert set(on_virtual_time(work())) <= {0}


@given(st.floats(0, 20), st.integers(1, 80))
def test_calls_that_leave_late_do_not_push_a_later_minute_over_budget(late_s, late_calls):
    async def work():
        scheduler, slack = Scheduler(), Rates()

        async def call(number):
            await granted_at(scheduler, EDIT, Priority.PROMPT)
            await asyncio.sleep(late_s if number < late_calls else 0)
            scheduler.sending(EDIT)
            return slack.retry_after(EDIT, "C1", now())

        return await asyncio.gather(*map(call, range(160)))

    assert set(on_virtual_time(work())) == {0}


def test_the_latest_visitor_goes_first_and_other_spare_work_waits_in_order():
    async def work():
        scheduler, order = Scheduler(), []
        scheduler.assume_spent()

        async def claim(priority, after_s):
            await granted_at(scheduler, "users.info", priority, after_s)
            order.append((priority.name, after_s))

        await asyncio.gather(*(claim(each, at) for each in (Priority.SPARE, Priority.VISITOR) for at in (1, 2)))
        return order

    assert on_virtual_time(work()) == [("VISITOR", 2), ("VISITOR", 1), ("SPARE", 1), ("SPARE", 2)]


@given(st.integers(1, 40), st.floats(0, 200), st.sampled_from([EDIT, "chat.postMessage"]))
def test_under_endless_live_text_a_card_goes_at_once_and_cosmetics_do_not_starve(replies, at, method):
    async def work():
        scheduler = Scheduler()

        async def stream():
            while True:
                await granted_at(scheduler, method, Priority.LIVE)

        streams = [asyncio.create_task(stream()) for _ in range(replies)]
        waits = await asyncio.gather(
            *(granted_at(scheduler, method, priority, at) for priority in (Priority.URGENT, Priority.COSMETIC))
        )
        assert not any(task.done() for task in streams)
        return [granted - at for granted in waits]

    card_s, cosmetic_s = on_virtual_time(work())
    assert card_s < 0.01
    assert cosmetic_s < 150


@given(st.lists(st.tuples(st.floats(0, 3), st.integers(0, 9)), min_size=1, max_size=150))
def test_only_a_messages_newest_state_is_sent_and_the_last_always_lands(changes):
    class Counter(Writer):
        wanted = shown = 0

        def steps(self):
            return {Claim(EDIT, "C1", Priority.LIVE, 0): self.write} if self.shown != self.wanted else {}

        async def write(self):
            sent = self.wanted
            await asyncio.sleep(0.04)
            self.shown = sent

    async def work():
        owner = SimpleNamespace(about_to_write=lambda: None)
        destination = Destination(SimpleNamespace(scheduler=Scheduler()), *[None] * 3, Background(), owner, *[None] * 3)
        messages = [Counter(destination, lambda: None) for _ in range(10)]
        for pause_s, index in changes:
            await asyncio.sleep(pause_s)
            messages[index].wanted += 1
            messages[index].reconsider()
        await asyncio.sleep(70)  # One write each at most, however many changes there were.
        return [(message.shown, message.idle) for message in messages]

    assert on_virtual_time(work()) == [(sum(index == each for _, index in changes), True) for each in range(10)]


def test_urgent_work_goes_first_then_final_answers_then_the_stalest_text():
    async def work():
        scheduler, order = Scheduler(), []
        scheduler.refused(EDIT, "", 5)
        claims = {
            "cosmetic": (Priority.COSMETIC, -9),
            "fresh": (Priority.LIVE, -1),
            "stale": (Priority.LIVE, -8),
            "final": (Priority.PROMPT, 0),
            "card": (Priority.URGENT, 0),
        }
        for name, (priority, since) in claims.items():
            scheduler.ask([Claim(EDIT, "", priority, since)]).add_done_callback(lambda _, name=name: order.append(name))
        assert await granted_at(scheduler, "chat.delete", Priority.LIVE) == 0
        await asyncio.sleep(4.9)
        assert order == []
        await asyncio.sleep(60)
        return order

    assert on_virtual_time(work()) == ["card", "final", "stale", "fresh", "cosmetic"]


def test_only_a_process_that_resumes_turns_starts_without_a_burst():
    async def work(resumes):
        scheduler = Scheduler()
        if resumes:
            scheduler.assume_spent()
        return sum(
            at < 6 for at in await asyncio.gather(*(granted_at(scheduler, EDIT, Priority.PROMPT) for _ in range(40)))
        )

    assert (on_virtual_time(work(False)), on_virtual_time(work(True))) == (40, 5)


def test_a_stricter_limit_is_learnt_from_one_refusal():
    async def work():
        scheduler, slack, refusals = Scheduler(), Rates(), 0
        slack.share = 0.6
        while now() < 500:
            if wait_s := slack.retry_after(EDIT, "", await granted_at(scheduler, EDIT, Priority.LIVE)):
                scheduler.refused(EDIT, "", wait_s)
                refusals += 1
        return refusals

    assert on_virtual_time(work()) == 1


def test_a_late_process_still_makes_the_preferred_call_if_that_has_budget():
    async def work():
        scheduler = Scheduler()
        preferred = Claim("chat.startStream", "C1", Priority.PROMPT, -5)
        overdue = Claim("chat.postMessage", "C1", Priority.PROMPT, -5, not_before=now() + 1)
        await asyncio.sleep(2)
        return await asyncio.gather(*(scheduler.ask([overdue, preferred]) for _ in range(3))) == [preferred] * 3

    assert on_virtual_time(work())
