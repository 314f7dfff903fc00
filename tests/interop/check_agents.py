"""What four real coding agents do with their own tools is recorded, and can be rewound."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.interop.agents import AGENTS
from tests.support import REPOSITORY, needs


@pytest.mark.parametrize("name", AGENTS)
def test_a_turn_is_recorded_and_rewound(name, tmp_path, home, monkeypatch):
    path = f"{Path(__file__).with_name('node_modules')}/.bin:{os.environ['PATH']}:/usr/sbin"
    monkeypatch.setenv("PATH", path)
    for program in (AGENTS[name].argv[0], "ip", "tmux"):
        needs(program)
    isolated = [needs("unshare"), "--net", *([] if os.geteuid() == 0 else ["--map-root-user"])]
    env = {"PATH": path, "HOME": str(home), "JUJU_CONFIG_DIR": str(tmp_path / "state")}
    env |= {"LANG": "C.UTF-8", "SHELL": "/bin/bash"}
    argv = [*isolated, sys.executable, "-m", "tests.interop.agents", name, tmp_path]
    assert subprocess.run(argv, cwd=REPOSITORY, env=env, timeout=400).returncode == 0
