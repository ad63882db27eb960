"""One error for whatever either database's driver raises."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from sqlalchemy.exc import SQLAlchemyError


class StoreError(Exception):
    """The store could not be read or written. The text names the cause and holds no data."""


@asynccontextmanager
async def store_errors() -> AsyncIterator[None]:
    try:
        yield
    except SQLAlchemyError as error:
        raise StoreError(str(getattr(error, "orig", type(error).__name__)).splitlines()[0]) from error
    except OSError as error:
        raise StoreError(error.strerror or type(error).__name__) from error
