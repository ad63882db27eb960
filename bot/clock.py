"""Time, in one place so that tests can run it faster."""

import asyncio
import random
import time
from collections.abc import Iterator


def now() -> float:
    """Seconds since the epoch, for anything that is stored."""
    return time.time()


def monotonic() -> float:
    return asyncio.get_running_loop().time()


def backoff(first_s: float = 0.5, longest_s: float = 30) -> Iterator[float]:
    """Doubling pauses, jittered so that threads that failed together do not retry together."""
    pause = first_s
    while True:
        yield pause * random.uniform(0.75, 1)
        pause = min(pause * 2, longest_s)
