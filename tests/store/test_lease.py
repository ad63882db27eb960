import asyncio
import time

import pytest
from yarl import URL

from bot.store import lease
from bot.store.database import Database, StoreError
from tests.support.databases import execute, needs_postgres, postgres

pytestmark = needs_postgres


@pytest.fixture
async def url(monkeypatch):
    for name, seconds in {
        "POLL_S": 0.05,
        "CONFIRM_WITHIN_S": 0.8,
        "TAKE_OVER_AFTER_S": 0.1,
        "VANISHED_AFTER_S": 2,
    }.items():
        monkeypatch.setattr(lease, name, seconds)
    async with postgres() as url:
        yield url


async def test_a_leader_that_has_lost_its_lock_can_write_nothing(url):
    database = Database(url)
    async with lease.PostgresLease.acquire(database, lambda: None) as held:
        ours = "datname = current_database() AND pid <> pg_backend_pid()"
        await execute(url, f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE {ours}")
        await asyncio.wait_for(held.until_in_doubt(), 10)
        with pytest.raises(StoreError):
            async with held.transaction() as connection:
                await connection.exec_driver_sql("SELECT 1")
    await database.close()


async def test_a_leader_whose_host_is_cut_off_stops_before_a_standby_starts(url):
    cut, server, writers = asyncio.Event(), URL(url), []

    async def relay(reader, writer):
        writers.append(writer)
        while (data := await reader.read(65536)) and not cut.is_set():
            writer.write(data)

    async def connect(reader, writer):
        upstream_reader, upstream_writer = await asyncio.open_connection(server.host, server.port)
        await asyncio.gather(relay(reader, upstream_writer), relay(upstream_reader, writer))

    async def stand_by():
        async with lease.PostgresLease.acquire(standby, lambda: None):
            return time.monotonic()

    async with await asyncio.start_server(connect, "127.0.0.1") as network:
        leader, standby = Database(str(server.with_port(network.sockets[0].getsockname()[1]))), Database(url)
        async with asyncio.timeout(20):
            async with lease.PostgresLease.acquire(leader, lambda: None) as held:
                taking_over = asyncio.create_task(stand_by())
                cut.set()
                await held.until_in_doubt()
            stopped_at = time.monotonic()
            assert stopped_at < await taking_over
        for writer in writers:
            writer.close()
    await asyncio.gather(leader.close(), standby.close())
