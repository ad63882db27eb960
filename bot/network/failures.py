"""Why a connection failed, in words that are safe to log and to show. An error's own text may quote an address."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager

import aiohttp
import httpx
import structlog
from cachetools import TTLCache
from yarl import URL

from bot.network.proxies import UnusableProxy

_logged_lately: TTLCache[tuple[str | None, str], bool] = TTLCache(maxsize=100, ttl=60)

log = structlog.get_logger()


class ProxyNotReached(httpx.ConnectError):
    """httpx does not say whether it was the proxy or the host that it could not connect to."""


def describe(error: BaseException) -> str:
    return advice(error) or type(error).__name__


def advice(error: BaseException) -> str | None:
    """What the operator can do, if a certificate or the proxy is the cause."""
    causes = list(_causes(error))
    for cause in reversed(causes):
        if isinstance(cause, ssl.SSLCertVerificationError):
            return (
                f"a certificate is not trusted: {getattr(cause, 'verify_message', 'unknown reason').rstrip('.')}. "
                "If your network inspects TLS, set SSL_CERT_FILE to a PEM file with its authority's certificate"
            )
    for cause in causes:
        if isinstance(cause, UnusableProxy):
            return str(cause)
        if isinstance(cause, aiohttp.ClientHttpProxyError):
            return _refusal(str(cause.status))
        if isinstance(cause, httpx.ProxyError):
            return _refusal(str(cause)[:3])
        if isinstance(cause, aiohttp.ClientProxyConnectionError | ProxyNotReached):
            return "no connection could be made through the proxy. Check HTTPS_PROXY"
    return None


@contextmanager
def logged(url: URL) -> Iterator[None]:
    """Callers retry, or fail quietly, so the cause is logged here: once a minute for each host."""
    try:
        yield
    except Exception as error:
        if (reason := advice(error)) and (url.host, reason) not in _logged_lately:
            _logged_lately[url.host, reason] = True
            log.warning("a connection failed", host=url.host, reason=reason)
        raise


def _refusal(status: str) -> str:
    if status == "407":
        return "the proxy answered 407. Check the user and password in HTTPS_PROXY"
    return f"the proxy answered {status}. Have it allow this host, or list the host in NO_PROXY"


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__
