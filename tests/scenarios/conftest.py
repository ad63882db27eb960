"""The real app in this process, over loopback, on virtual time."""

import asyncio
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, closing

import pytest
import structlog
from sqlalchemy import event

from bot import app
from bot.cli.demo import GivenSettings
from bot.sandbox.slack.workspace import BOT_USER, TEAM
from bot.store import engines
from bot.store.database import Database
from tests.support.slack_client import until
from tests.support.time_travel import VirtualTime


class Bot:
    def __init__(self, sandbox, folder):
        self.store = folder / "bot.db"
        self.settings = {"DATABASE_URL": f"sqlite:///{self.store}"}
        self._sandbox, self._folder, self._stack = sandbox, folder, AsyncExitStack()

    async def start(self, *, socket_mode=True, policy=None, **settings):
        if policy:
            (self._folder / "policy.toml").write_text(policy)
            settings["POLICY_FILE"] = str(self._folder / "policy.toml")
        self.settings |= settings
        self._started_at = self._sandbox.slack.workspace.now()
        given = GivenSettings.of(self._sandbox.settings(socket_mode=socket_mode) | self.settings)
        self.app = await self._stack.enter_async_context(app.running(given))
        self.url = f"http://127.0.0.1:{self.app.port}"
        delivery = self._sandbox.slack.delivery
        delivery.request_urls = [] if socket_mode else [f"{self.url}/slack/events"]
        await until(lambda: delivery.request_urls or delivery.sockets)

    async def stop(self):
        await self._stack.aclose()
        await until(lambda: not self._sandbox.slack.delivery.sockets)

    async def restart(self, **changes):
        await self.stop()
        await self.start(**changes)

    def query(self, statement):
        with closing(sqlite3.connect(self.store)) as connection, connection:
            return connection.execute(statement).fetchall()

    async def execute(self, statement):
        """For a write while the bot runs: blocking the loop would keep the bot from releasing its own lock."""
        await asyncio.to_thread(self.query, statement)

    def trail(self, *columns):
        """What people did and saw. The entry that ends each turn is left out."""
        return self.query(f"SELECT {', '.join(columns)} FROM audit WHERE event != 'turn' ORDER BY id")

    async def rests(self):
        work = "SELECT 1 FROM tasks WHERE open UNION SELECT 1 FROM events WHERE payload IS NOT NULL"
        with closing(sqlite3.connect(self.store)) as store:
            await until(lambda: not store.execute(work).fetchall(), 300)

    async def caught_up(self):
        """Until it has read and handled all that was written before it started."""
        progress = "SELECT json_extract(body, '$.heard_up_to') FROM documents WHERE key = 'catch-up'"
        await until(lambda: any(up_to >= self._started_at for (up_to,) in self.query(progress)), 1800)


@pytest.fixture
async def time(monkeypatch):
    return VirtualTime(monkeypatch)


@pytest.fixture
def now(time):
    return time.now


@pytest.fixture
def logs():
    with structlog.testing.capture_logs([structlog.processors.format_exc_info]) as entries:
        yield entries


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("scenario")


@pytest.fixture(scope="session")
def engine(folder):
    """Every scenario's store has the same path and engine, so that each SQL statement is compiled once."""
    engine = engines.sqlite(folder / "bot.db")
    # No scenario cuts the power, so none need wait for the disk.
    event.listen(engine.sync_engine, "connect", lambda connection, _: connection.execute("PRAGMA synchronous=OFF"))
    return engine


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    """Migrated once, and not for each test."""

    async def create(database):
        await database.prepare(TEAM, BOT_USER)
        await database.close()

    path = tmp_path_factory.mktemp("empty") / "bot.db"
    with ThreadPoolExecutor() as thread:  # `asyncio.run` would unset this thread's loop.
        thread.submit(asyncio.run, create(Database(path))).result()
    return path


@pytest.fixture(autouse=True)
async def bot(sandbox, folder, engine, logs, empty_store, monkeypatch):
    shutil.rmtree(folder)
    folder.mkdir()
    bot = Bot(sandbox, folder)
    shutil.copy(empty_store, bot.store)
    monkeypatch.setattr(engines, "sqlite", {bot.store: engine}.__getitem__)
    await bot.start()
    yield bot
    await bot.stop()
    assert [
        entry for entry in logs if entry["log_level"] == "error" or ("exception" in entry and not entry.get("code"))
    ] == []
    assert sandbox.slack.rate_limited == {}
