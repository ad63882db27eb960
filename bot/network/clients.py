"""The two HTTP libraries, with their own reading of the environment (and of ~/.netrc) replaced by ours."""

import aiohttp
import httpx
from yarl import URL

from bot.network import certificates, failures
from bot.network.proxies import Proxy, UnusableProxy, proxy_for


def session() -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(ssl=certificates.context()),
        timeout=aiohttp.ClientTimeout(total=20),
        middlewares=[_route],
    )


def transport(limits: httpx.Limits) -> httpx.AsyncBaseTransport:
    return _RoutingTransport(limits)


async def _route(request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
    """Runs for each hop of a redirect, since each host may have a route of its own."""
    with failures.logged(request.url):
        try:
            proxy = proxy_for(request.url)
        except UnusableProxy as error:
            raise aiohttp.ClientConnectionError from error
        request.update_proxy(proxy.url if proxy else None, None, proxy.headers if proxy else None)
        if proxy and not request.is_ssl():  # With no tunnel, the proxy reads the request itself.
            request.headers.update(proxy.headers)
        return await send(request)


class _RoutingTransport(httpx.AsyncBaseTransport):
    def __init__(self, limits: httpx.Limits) -> None:
        self._limits = limits
        self._pools: dict[Proxy | None, httpx.AsyncHTTPTransport] = {}

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        url, proxy = URL(str(request.url)), None
        with failures.logged(url):
            try:
                proxy = proxy_for(url)
                return await self._pool(proxy).handle_async_request(request)
            except UnusableProxy as error:
                raise httpx.ConnectError("unusable proxy") from error
            except httpx.ConnectError as error:
                if proxy:
                    raise failures.ProxyNotReached("no connection through the proxy") from error
                raise

    async def aclose(self) -> None:
        for pool in self._pools.values():
            await pool.aclose()

    def _pool(self, proxy: Proxy | None) -> httpx.AsyncHTTPTransport:
        if proxy not in self._pools:
            tls, through = certificates.context(), None
            if proxy:
                to_the_proxy = tls if proxy.url.scheme == "https" else None
                through = httpx.Proxy(str(proxy.url), headers=proxy.headers, ssl_context=to_the_proxy)
            self._pools[proxy] = httpx.AsyncHTTPTransport(verify=tls, limits=self._limits, proxy=through)
        return self._pools[proxy]
