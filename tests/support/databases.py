"""Fresh PostgreSQL databases, on the server that TEST_POSTGRES_URL names."""

import os
import secrets
from contextlib import asynccontextmanager

import asyncpg
import pytest
from alembic import command, config
from yarl import URL

from bot.store.database import MIGRATIONS, Database

SERVER = os.environ.get("TEST_POSTGRES_URL")
needs_postgres = pytest.mark.skipif(not SERVER, reason="TEST_POSTGRES_URL names no PostgreSQL server")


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
