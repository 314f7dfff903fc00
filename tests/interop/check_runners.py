"""Every case of `tests.runs`, with the real runner. To remake the samples from these runs:

JUJU_RECORD=1 make interop ARGS="-k runners"
"""

import json
import os
import platform
import re
import sys
import tempfile
from pathlib import Path

import pytest

from jujucore.verify.evidence import Judge
from tests.runs import CASES, SAMPLES, check
from tests.support import needs

MODULES = Path(__file__).with_name("node_modules")
RUSTUP_HOME = os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))
PROGRAMS = {"pytest": "python3", "unittest": "python3", "go": "go", "cargo": "cargo"}


@pytest.mark.parametrize("name", CASES)
def test_a_real_run(project, monkeypatch, name):
    installed = Path(needs(PROGRAMS.get(name.partition("/")[0], "node"))).parent.parent
    project.write(CASES[name].files)
    if "package.json" in CASES[name].files:
        (project.root / "node_modules").symlink_to(MODULES)
    # Or Go would build its library anew for each case.
    (go_cache := Path(tempfile.gettempdir(), "juju-interop-go")).mkdir(exist_ok=True)
    monkeypatch.setenv("GOCACHE", str(go_cache))
    monkeypatch.setenv("RUSTUP_HOME", RUSTUP_HOME)
    if os.environ.get("JUJU_RECORD"):
        record(monkeypatch, name, project, installed)
    ws = project.open(
        job_path=(str(Path(sys.executable).parent),),
        pass_env=("GOCACHE",),
        sandbox_writable=(str(MODULES), str(go_cache)),
        sandbox_readable=(RUSTUP_HOME, str(installed)),
    )
    found = ws.verify.run()
    assert found.tasks[0].exit_code != 127, found.tasks[0].output
    check(CASES[name], found.tasks[0])
    assert found.status == CASES[name].status, found


def record(monkeypatch, name, project, installed):
    places = {
        project.root: "/project",
        os.path.relpath(MODULES, project.root): "node_modules",
        MODULES: "/project/node_modules",
        project.base: "/home",
        **dict.fromkeys([sys.prefix, sys.base_prefix, RUSTUP_HOME], "/usr"),
        **({installed: "/usr"} if len(installed.parts) > 2 else {}),
        f'hostname="{platform.node()}"': 'hostname="host"',
    }
    verdict = Judge.verdict

    def scrubbed(text):
        for place, plain in places.items():
            text = text.replace(str(place), plain)
        return re.sub(r"verify_[0-9a-f]{12}", "verify", text)

    def recording(self, task, job, asked_for, left, **options):
        asked_for, left = list(asked_for), list(left)
        sample = {
            "exitCode": job.exit_code,
            "stdout": scrubbed(job.stdout),
            "stderr": scrubbed(job.stderr),
            "askedFor": {file: scrubbed(raw.decode()) for file, raw in asked_for},
            "left": {file: scrubbed(raw.decode()) for file, raw in left},
        }
        (path := SAMPLES / f"{name}.json").parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(sample, indent=1, ensure_ascii=False) + "\n")
        return verdict(self, task, job, asked_for, left, **options)

    monkeypatch.setattr(Judge, "verdict", recording)
