import os

import pytest


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    """These tests use the vendors' SDKs bare, which would send even loopback traffic to the machine's proxy."""
    for name in [name for name in os.environ if name.upper().endswith("_PROXY")]:
        monkeypatch.delenv(name)
