"""Runs the real `run` command under conditions that no user should be able to set."""

import argparse
import asyncio
import gc
import secrets
import sys
from pathlib import Path

from bot.cli.main import app


def launcher(**options):
    return (sys.executable, __file__, *(f"--{name}={value}" for name, value in options.items() if value))


def run_faster(speed, epoch):
    from bot import clock
    from tests.support.time_travel import speed_up

    class Policy(asyncio.DefaultEventLoopPolicy):
        def new_event_loop(self):
            loop = super().new_event_loop()
            clock.now = speed_up(loop, speed, epoch)
            return loop

    asyncio.set_event_loop_policy(Policy())


def lift_rate_limits(times):
    from bot.handlers import limits as admission
    from bot.slack import budget, limits

    limits.CALLS_PER_MINUTE.update({method: calls * times for method, calls in limits.CALLS_PER_MINUTE.items()})
    budget.Bucket._REFILL_S /= times
    admission.START_EVERY_S /= times


def remove(safeguard):
    from bot.core import participants
    from bot.core.rules import sending
    from bot.runtime.catch_up.reader import Reader
    from bot.slack import events

    if safeguard == "deduplication":
        events.MessagePosted.identity = property(lambda _said: secrets.token_hex())
        participants.Participants.has_handled = lambda _participants, _ts: False
    elif safeguard == "history-check":
        answered = sending.SendAnswered
        sending.SendAnswered = lambda arrived, **_how: answered("yes" if arrived == "yes" else "no")
    elif safeguard == "catch-up":
        Reader.posted = lambda *_arguments: []


if __name__ == "__main__":
    gc.disable()  # `run` turns it on after its imports. The functions above import late, so it is off for theirs too.
    sys.path.insert(0, str(Path(__file__).parents[2]))
    parser = argparse.ArgumentParser()
    for name, kind in {"speed": float, "epoch": float, "lift": int, "without": str}.items():
        parser.add_argument(f"--{name}", type=kind)
    options = parser.parse_args()
    if options.speed:
        run_faster(options.speed, options.epoch)
    if options.lift:
        lift_rate_limits(options.lift)
    remove(options.without)
    app(["run"])
