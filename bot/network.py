"""How every outgoing connection is made."""

import aiohttp


def session() -> aiohttp.ClientSession:
    return aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=20))


def describe(error: BaseException) -> str:
    """Why a connection failed, in words that are safe to log and to show."""
    return type(error).__name__
