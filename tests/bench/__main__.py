"""The benchmarks: python -m tests.bench [name ...]"""

import argparse
import asyncio
import gc
from pathlib import Path

from tests.bench import catch_up, company, cost, features, lag, operating, phones, scale
from tests.support.process import ROOT


async def main():
    modules = (cost, company, features, phones, operating, scale, catch_up)
    costs = {measure.__name__: measure for module in modules for measure in module.ALL}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=["lag", *costs], help=f"any of: lag, {', '.join(costs)}")
    parser.add_argument("--rows", type=int, nargs="+", help="only these rows of the lag table, from 0")
    parser.add_argument("--alone", action="store_true", help="without the baselines")
    parser.add_argument("--beside", type=Path, help="another checkout, to run the scale benchmarks on as well")
    options = parser.parse_args()
    for name in options.names:
        if name == "lag":
            await lag.report(options.rows, () if options.alone else ("helper", "loop"))
        elif costs[name] in scale.ALL:
            print(f"{name}: {await costs[name](ROOT)}", flush=True)
            if options.beside and costs[name] in scale.COMPARED:
                print(f"{name} in {options.beside}: {await costs[name](options.beside.resolve())}", flush=True)
        else:
            print(f"{name}: {await costs[name]()}", flush=True)


gc.freeze()  # Or the pauses of the stand-ins would be measured as the bot's.
asyncio.run(main())
