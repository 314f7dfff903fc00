"""Fixtures for `tests/` and `fuzz/`. No test sees the real home folder or state."""

import gc
import os
from collections import Counter

import pytest
from hypothesis import HealthCheck, settings

from jujucore import Installation, Toolbox, Trust
from tests.forked import ForkingProject
from tests.support import Clock, Project, Tools

_ALWAYS = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", max_examples=100, derandomize=True, **_ALWAYS)
settings.register_profile("long", max_examples=5000, derandomize=False, **_ALWAYS)
settings.load_profile(os.environ.get("JUJU_FUZZ", "quick"))
# Imports make many objects and little garbage, and the usual pace would keep walking through them.
gc.set_threshold(50_000, 10, 10)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    folder = tmp_path / "home"
    folder.mkdir()
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("JUJU_CONFIG_DIR", str(tmp_path / "state"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    for name in (
        "XDG_CONFIG_HOME",
        "GIT_CONFIG_GLOBAL",
        "NO_COLOR",
        "PYTHONDONTWRITEBYTECODE",
        "CLAUDE_CONFIG_DIR",
        "CODEX_HOME",
        "GEMINI_CLI_HOME",
    ):
        monkeypatch.delenv(name, raising=False)
    return folder


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture(scope="session", autouse=True)
def empty_store(tmp_path_factory):
    with Installation(tmp_path_factory.mktemp("state")) as installation:
        Project.empty_store = installation.store.path


@pytest.fixture
def project(tmp_path, clock):
    with ForkingProject(tmp_path, clock) as made:
        yield made


@pytest.fixture
def ws(project):
    return project.open()


@pytest.fixture
def tools(ws):
    """A client that never has to ask."""
    return Tools(Toolbox(ws, trust=Trust.TRUSTED))


@pytest.fixture
def tally(record_property):
    """Counts things, which the run's summary then gives."""
    return record_property


def pytest_collection_finish():
    gc.freeze()


def pytest_xdist_auto_num_workers():
    """One more than there are cores, since many tests wait for a process."""
    return (os.cpu_count() or 1) + 1


def pytest_terminal_summary(terminalreporter):
    totals = Counter()
    for report in terminalreporter.stats.get("passed", ()):
        for name, number in report.user_properties:
            totals[name] += number
    for name, number in sorted(totals.items()):
        terminalreporter.write_line(f"{number:,} {name}")
