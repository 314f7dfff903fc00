"""Every recorded case, with the real runner. Maven, Gradle, NUnit, PHP and Ruby are Debian's:

maven libsurefire-java libmaven-compiler-plugin-java libmaven-resources-plugin-java junit4 gradle
nunit-console libnunit-cil-dev mono-mcs composer phpunit ruby-bundler ruby-rspec rake cmake

To remake the samples from these runs:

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
from tests.runs import SAMPLES, check
from tests.support import needs
from tests.toolchain_runs import CASES

MODULES = Path(__file__).with_name("node_modules")
RUSTUP_HOME = os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))
PYTHON = ("pytest", "unittest", "django")
FROM_NPM = ("jest", "vitest", "mocha", "turbo", "lerna", "nx", "yarn", "concurrently")


@pytest.mark.parametrize("name", CASES)
def test_a_real_run(project, monkeypatch, name):
    if (tool := name.partition("/")[0]) == "django":
        pytest.importorskip("django")
    program = "python3" if tool in PYTHON else "node" if tool in FROM_NPM else tool
    installed = Path(needs(program)).parent.parent
    project.write(CASES[name].files)
    if "package.json" in CASES[name].files:
        (project.root / "node_modules").symlink_to(MODULES)
    # Or Go would build its library anew for each case. Gradle and .NET need a home to write in.
    (cache := Path(tempfile.gettempdir(), "juju-interop")).mkdir(exist_ok=True)
    variables = {n: str(cache / n) for n in ("GOCACHE", "GRADLE_USER_HOME", "DOTNET_CLI_HOME")}
    variables |= dict.fromkeys(("DOTNET_CLI_TELEMETRY_OPTOUT", "TURBO_TELEMETRY_DISABLED"), "1")
    for variable, value in variables.items():
        monkeypatch.setenv(variable, value)
    monkeypatch.setenv("RUSTUP_HOME", RUSTUP_HOME)
    if os.environ.get("JUJU_RECORD"):
        record(monkeypatch, name, project, installed)
    ws = project.open(
        job_path=(str(Path(sys.executable).parent), str(MODULES / ".bin")),
        pass_env=tuple(variables),
        sandbox_writable=(str(MODULES), str(cache)),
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
        f'computerName="{platform.node()}"': 'computerName="host"',
        f"@{platform.node()} ": "@host ",
        f"_{platform.node()}_": "_host_",
        **dict.fromkeys([sys.prefix, sys.base_prefix, RUSTUP_HOME], "/usr"),
        **({installed: "/usr"} if len(installed.parts) > 2 else {}),
        f'hostname="{platform.node()}"': 'hostname="host"',
    }
    verdict = Judge.verdict

    def scrubbed(text):
        for place, plain in places.items():
            text = text.replace(str(place), plain)
        text = re.sub(r"(?s)<properties>.*?</properties>", "", text)  # Java's, of the machine.
        return re.sub(r"verify_[0-9a-f]{12}", "verify", text)

    def recording(self, task, job, asked_for, left, **options):
        asked_for, left = list(asked_for), list(left)
        sample = {
            "exitCode": job.exit_code,
            "stdout": scrubbed(job.stdout),
            "stderr": scrubbed(job.stderr),
            "askedFor": {scrubbed(file): scrubbed(raw.decode()) for file, raw in asked_for},
            "left": {file: scrubbed(raw.decode()) for file, raw in left},
        }
        (path := SAMPLES / f"{name}.json").parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(sample, indent=1, ensure_ascii=False) + "\n")
        return verdict(self, task, job, asked_for, left, **options)

    monkeypatch.setattr(Judge, "verdict", recording)
