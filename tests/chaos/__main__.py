"""The long chaos run: python -m tests.chaos --turns 1000"""

import argparse
import asyncio
import sys
from contextlib import nullcontext
from tempfile import mkdtemp

from tests.chaos.storm import Weather, blow
from tests.support.databases import postgres


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--speed", type=float, default=8, help="lower it on a busy machine, or leaders lose their lock")
    parser.add_argument("--kills-between-gaps", type=int, default=Weather.kills_between_gaps)
    parser.add_argument("--http", dest="socket_mode", action="store_false")
    parser.add_argument("--reply-mode", choices=["auto", "edits"], default="auto")
    parser.add_argument("--replicas", type=int, default=1, help="more than one needs TEST_POSTGRES_URL")
    parser.add_argument("--without", choices=["deduplication", "history-check", "catch-up"], help="to see the run fail")
    options, folder = parser.parse_args(), mkdtemp(prefix="chaos-")
    async with postgres() if options.replicas > 1 else nullcontext() as url:
        storm, found = await blow(Weather(**vars(options), database_url=url), folder)
    print(f"{len(storm.assistant.prompts)} turns, {len(storm.authorised_taps)} cards; endured {dict(storm.endured)}")
    print(f"{len(storm.witness.unprovable)} decisions could not be proved, and may be shown as unconfirmed")
    print(f"{len(found)} violations", *found[:30], f"Logs are in {folder}", sep="\n")
    return bool(found)


sys.exit(asyncio.run(main()))
