"""Fresh PostgreSQL databases, on the server that TEST_POSTGRES_URL names, and the stores of earlier releases."""

import os
import secrets
import sqlite3
from contextlib import asynccontextmanager, closing
from pathlib import Path

import asyncpg
import pytest
from alembic import command, config
from yarl import URL

from bot.store.database import MIGRATIONS, Database

FORMATS = Path(__file__).parents[1] / "store/formats"
SERVER = os.environ.get("TEST_POSTGRES_URL")
needs_postgres = pytest.mark.skipif(not SERVER, reason="TEST_POSTGRES_URL names no PostgreSQL server")


def write_recorded_store(path, name):
    with closing(sqlite3.connect(path)) as store:
        store.executescript((FORMATS / f"{name}.sql").read_text(encoding="utf-8"))


@asynccontextmanager
async def postgres():
    name = f"test_{secrets.token_hex(6)}"
    await execute(SERVER, f"CREATE DATABASE {name}")
    try:
        yield str(URL(SERVER).with_path(name, keep_query=True))
    finally:
        await execute(SERVER, f"DROP DATABASE {name} WITH (FORCE)")


@asynccontextmanager
async def postgres_of_the_first_release():
    def first_format(connection):
        settings = config.Config(attributes={"connection": connection})
        settings.set_main_option("script_location", str(MIGRATIONS))
        command.upgrade(settings, "0001")

    async with postgres() as url:
        database = Database(url)
        async with database.transaction() as connection:
            await connection.run_sync(first_format)
        await database.close()
        yield url


async def execute(url, statement):
    connection = await asyncpg.connect(url)
    try:
        return await connection.fetch(statement)
    finally:
        await connection.close()
