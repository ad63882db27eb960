"""Which proxy, if any, carries a request. Each library would read these variables in its own way."""

import os
from base64 import b64encode
from dataclasses import dataclass, field
from ipaddress import ip_address
from urllib.parse import unquote_to_bytes
from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

from yarl import URL

VARIABLES = ("HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "NO_PROXY")


class UnusableProxy(Exception):
    """Names the variable and never its value, which may hold a password."""


@dataclass(frozen=True)
class Proxy:
    variable: str
    url: URL  # Without credentials, so that no library's error can quote them.
    authorization: str | None = field(repr=False)

    @property
    def headers(self) -> dict[str, str]:
        return {"Proxy-Authorization": self.authorization} if self.authorization else {}


def proxy_for(url: URL) -> Proxy | None:
    exempt = ",".join(entry.replace("*.", ".") for entry in _read("NO_PROXY").replace(",", " ").split())
    if _is_this_machine(url.host or "") or proxy_bypass_environment(f"{url.raw_host}:{url.port}", {"no": exempt}):
        return None
    for variable in ("HTTPS_PROXY" if url.scheme in ("https", "wss") else "HTTP_PROXY", "ALL_PROXY"):
        if value := _read(variable):
            return _parse(variable, value)
    return None


def _read(variable: str) -> str:
    """Lower case wins, as it does for curl."""
    return os.environ.get(variable.lower(), "").strip() or os.environ.get(variable, "").strip()


def _is_this_machine(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _parse(variable: str, value: str) -> Proxy:
    if value.lower().startswith(("socks:", "socks4:", "socks4a:", "socks5:", "socks5h:")):
        raise UnusableProxy(
            f"{variable} names a SOCKS proxy, which is not supported. "
            f"Set HTTPS_PROXY to an http:// or https:// proxy, or unset {variable}"
        )
    try:
        url = URL(value if "://" in value else f"http://{value}")
    except ValueError:
        url = URL()
    # With a bare / ? or # in the password, part of the credentials would be taken for the host.
    if url.scheme not in ("http", "https") or not url.host or url.path_qs != "/" or url.fragment:
        raise UnusableProxy(
            f"{variable} should be http://host:port or http://user:password@host:port, "
            "with any of / ? # @ in the password percent-encoded"
        )
    credentials = unquote_to_bytes(f"{url.raw_user or ''}:{url.raw_password or ''}")
    return Proxy(variable, url.origin(), f"Basic {b64encode(credentials).decode()}" if credentials != b":" else None)
