"""The benchmarks: python -m tests.bench [name ...]"""

import argparse
import asyncio
import gc

from tests.bench import cost, lag


async def main():
    costs = {measure.__name__: measure for measure in cost.ALL}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=["lag", *costs], help=f"any of: lag, {', '.join(costs)}")
    parser.add_argument("--rows", type=int, nargs="+", help="only these rows of the lag table, from 0")
    parser.add_argument("--alone", action="store_true", help="without the baselines")
    options = parser.parse_args()
    for name in options.names:
        if name == "lag":
            await lag.report(options.rows, () if options.alone else ("helper", "loop"))
        else:
            print(f"{name}: {await costs[name]()}", flush=True)


gc.freeze()  # Or the pauses of the stand-ins would be measured as the bot's.
asyncio.run(main())
