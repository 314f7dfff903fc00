import asyncio
from types import SimpleNamespace

import pytest

from tests.web import Site


@pytest.fixture(autouse=True)
def _brisk_uvicorn(monkeypatch):
    """It sleeps in tenths of a second, twice in each test's teardown."""
    brisk = vars(asyncio) | {"sleep": lambda seconds: asyncio.sleep(seconds / 5)}
    monkeypatch.setattr("uvicorn.server.asyncio", SimpleNamespace(**brisk))


@pytest.fixture
def site(project):
    return Site.in_thread(project)
