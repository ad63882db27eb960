"""A company's network on loopback: a proxy, and TLS with the company's own certificates."""

import asyncio
import socket
import ssl
from base64 import b64encode
from contextlib import AsyncExitStack, suppress

import trustme
from yarl import URL

PASSWORD, ENCODED_PASSWORD = "hush/ü@1", "hush%2F%C3%BC%401"


class CompanyNetwork(AsyncExitStack):
    """Every name under .test is this machine. `direct` and `proxied` say by which route each was reached."""

    def __init__(self, folder, monkeypatch):
        super().__init__()
        self.direct, self.proxied = set(), set()
        self.authority = folder / "company.pem"
        self._issuer, self._writers = trustme.CA(organization_name="Company", organization_unit_name="IT"), []
        self._issuer.cert_pem.write_to_path(self.authority)
        resolve = socket.getaddrinfo

        def resolve_to_loopback(host, *rest, **named):
            name = host.decode() if isinstance(host, bytes) else host
            if name.endswith(".test"):
                self.direct.add(name)
            return resolve("127.0.0.1", *rest, **named)

        monkeypatch.setattr(socket, "getaddrinfo", resolve_to_loopback)
        self.callback(lambda: [writer.transport.abort() for writer in self._writers if not writer.is_closing()])

    async def behind_tls(self, name, url):
        """A new address for the server at `url`."""

        async def pass_on(reader, writer):
            await self._join(reader, writer, URL(url).port)

        return f"https://{name}:{await self._listen(pass_on, name)}"

    async def proxy(self, scheme="http", password=ENCODED_PASSWORD):
        port = await self._listen(self._proxy, "127.0.0.1" if scheme == "https" else None)
        return f"{scheme}://bot:{password}@127.0.0.1:{port}"

    async def _proxy(self, reader, writer):
        head = await reader.readuntil(b"\r\n\r\n")
        method, target, _ = head.decode().split(" ", 2)
        if b"Proxy-Authorization: Basic " + b64encode(f"bot:{PASSWORD}".encode()) not in head:
            writer.write(b"HTTP/1.1 407 Proxy Authentication Required\r\nContent-Length: 0\r\n\r\n")
            return writer.close()
        url = URL(f"//{target}" if method == "CONNECT" else target)
        self.proxied.add(url.host)
        if method == "CONNECT":
            writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        return await self._join(reader, writer, url.port, b"" if method == "CONNECT" else head)

    async def _listen(self, handle, certified_as):
        tls = None
        if certified_as:
            self._issuer.issue_cert(certified_as).configure_cert(tls := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER))
        server = await asyncio.start_server(handle, "127.0.0.1", 0, ssl=tls)
        self.callback(server.close)
        return server.sockets[0].getsockname()[1]

    async def _join(self, reader, writer, port, already_read=b""):
        async def copy(source, sink):
            with suppress(OSError):
                while data := await source.read(2**16):
                    sink.write(data)
            sink.close()

        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port)
        self._writers += [writer, far_writer]
        far_writer.write(already_read)
        await asyncio.gather(copy(reader, far_writer), copy(far_reader, writer))
