"""Fresh PostgreSQL databases, on the server that TEST_POSTGRES_URL names."""

import os
import secrets
from contextlib import asynccontextmanager

import asyncpg
import pytest
from yarl import URL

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


async def execute(url, statement):
    connection = await asyncpg.connect(url)
    try:
        return await connection.fetch(statement)
    finally:
        await connection.close()
