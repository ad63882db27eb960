"""Rows of the table of features at their usual size and at ten times that."""

import functools


def row(name, usual, unit, small_ms, large_ms):
    times = f"{small_ms:,.1f} | {large_ms:,.1f} | {large_ms / small_ms:.1f}×"
    return f"| {name.replace('_', ' ')} | {usual:,} {unit} | {times} |"


def at_two_sizes(usual, unit):
    """Makes a benchmark of a function that takes a size, and returns milliseconds by name."""

    def benchmark(measure):
        @functools.wraps(measure)
        async def both():
            small, large = await measure(usual), await measure(10 * usual)
            return "".join(f"\n{row(name, usual, unit, small[name], large[name])}" for name in small)

        return both

    return benchmark
