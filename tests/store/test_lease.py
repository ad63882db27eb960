import asyncio
import json
import time

import asyncpg
import pytest
import structlog
from yarl import URL

from bot.problems import SetupError
from bot.store import lease, task_json
from bot.store.database import Database
from bot.store.errors import StoreError
from tests.support.databases import execute, needs_postgres, postgres, postgres_of_the_first_release
from tests.support.slack_client import until

pytestmark = needs_postgres


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    for name, seconds in {
        "POLL_S": 0.05,
        "CONFIRM_WITHIN_S": 0.8,
        "TAKE_OVER_AFTER_S": 0.1,
        "VANISHED_AFTER_S": 2,
    }.items():
        monkeypatch.setattr(lease, name, seconds)


@pytest.fixture
async def url():
    async with postgres() as url:
        yield url


@pytest.fixture
async def old_url():
    async with postgres_of_the_first_release() as url:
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


async def test_nothing_is_migrated_or_marked_while_a_leader_of_the_first_release_holds_its_lock(old_url):
    database, old_leader = Database(old_url), await asyncpg.connect(old_url)
    record = {"key": "C1:1.0", "channel": "C1", "root": "1.0", "title": "kept"}
    await old_leader.execute("INSERT INTO tasks VALUES ('C1:1.0', $1, false, NULL)", json.dumps(record))
    await old_leader.execute(f"SELECT pg_advisory_lock({0x6D725F77})")
    with pytest.raises(SetupError, match="Stop it first"):
        async with lease.while_no_bot_runs(database):
            pass
    with structlog.testing.capture_logs() as logs:
        preparing = asyncio.create_task(database.prepare("T1", "U1"))
        await until(lambda: logs)
    assert await old_leader.fetchval("SELECT version_num FROM alembic_version") == "0001"

    await old_leader.execute("SELECT pg_advisory_unlock_all()")
    await asyncio.wait_for(preparing, 20)
    assert task_json.load(await old_leader.fetchval("SELECT state FROM tasks")).title == "kept"
    # One of its standbys takes the old lock. It can use no task, and does not keep this release from leading.
    await old_leader.execute(f"SELECT pg_advisory_lock({0x6D725F77})")
    with pytest.raises(asyncpg.UndefinedColumnError):
        await old_leader.fetch("SELECT record FROM tasks")
    async with asyncio.timeout(20), lease.PostgresLease.acquire(database, lambda: None):
        await old_leader.close()
    await database.close()
