"""A loopback relay in front of a server, which counts what passes and can put the server far away."""

import asyncio
from contextlib import asynccontextmanager, suppress

from yarl import URL


class Relay:
    def __init__(self, server):
        self.url = ""
        self.round_trip_s = 0
        self.round_trips = 0
        """How often a client has spoken after hearing from the server."""
        self.bytes_received = 0
        self.connections = set()
        self._server = server

    def cut(self):
        """As a server that shuts down. A connection is forgotten once its client has hung up too."""
        for client in self.connections:
            client.write_eof()

    async def serve(self, from_client, client):
        from_server, server = await asyncio.open_connection(self._server.host, self._server.port)
        answered = True

        async def answer():
            nonlocal answered
            with suppress(ConnectionError):
                while data := await from_server.read(2**16):
                    answered = True
                    self.bytes_received += len(data)
                    client.write(data)
                    await client.drain()
            client.close()

        self.connections.add(client)
        answering = asyncio.create_task(answer())
        try:
            with suppress(ConnectionError):
                while data := await from_client.read(2**16):
                    if answered:
                        self.round_trips, answered = self.round_trips + 1, False
                        await asyncio.sleep(self.round_trip_s)
                    server.write(data)
        finally:
            answering.cancel()
            server.close()
            client.close()
            self.connections.discard(client)


@asynccontextmanager
async def relayed(url):
    relay = Relay(URL(url))
    async with await asyncio.start_server(relay.serve, "127.0.0.1") as listening:
        relay.url = str(URL(url).with_host("127.0.0.1").with_port(listening.sockets[0].getsockname()[1]))
        yield relay
