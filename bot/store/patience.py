"""Waiting out a store that is down."""

from collections.abc import Awaitable, Callable
from typing import ParamSpec, TypeVar

from tenacity import AsyncRetrying, retry_if_exception_type, wait_exponential_jitter

from bot.store.errors import StoreError

P = ParamSpec("P")
T = TypeVar("T")


async def until_the_store_answers(work: Callable[P, Awaitable[T]], /, *args: P.args, **kwargs: P.kwargs) -> T:
    """Only for work that is harmless to repeat."""
    retrying = AsyncRetrying(retry=retry_if_exception_type(StoreError), wait=wait_exponential_jitter(max=10))
    return await retrying(work, *args, **kwargs)
