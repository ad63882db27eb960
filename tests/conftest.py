import copy
import gc
import time

import pytest
from hypothesis import HealthCheck, settings

from bot import manifest
from bot.sandbox import serving
from tests.support.slack_client import Team

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
MANIFEST = manifest.load()


def pytest_sessionstart():
    gc.set_threshold(50_000)


def pytest_collection_finish():
    """As in `run`, the garbage collector is spared the libraries' objects, which last for ever."""
    gc.freeze()


@pytest.fixture
def now():
    return time.time


@pytest.fixture
async def sandbox(now):
    async with serving.sandbox(copy.deepcopy(MANIFEST), now) as sandbox:
        yield sandbox
    assert sandbox.slack.mistakes + sandbox.assistant.mistakes == []


@pytest.fixture
def slack(sandbox):
    return sandbox.slack


@pytest.fixture
def assistant(sandbox):
    return sandbox.assistant


@pytest.fixture
def team(slack):
    return Team(slack)
