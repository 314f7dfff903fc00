"""Rules of the house that import-linter cannot see."""

import re
import subprocess
import sys

import pytest

import jujucore
from jujucore.errors import EXPLANATIONS, ErrorCode
from tests.support import REPOSITORY

CORE = REPOSITORY / "src" / "jujucore"


@pytest.mark.parametrize(
    ("pattern", "allowed"),
    [
        (r"\bprint\(|sys\.std(out|err)", ("lfs_filter.py",)),
        (r"os\.environ|getenv|expanduser|Path\.home", ("config",)),
        (r"\.splitlines\(", ()),
    ],
)
def test_the_core_keeps_away_from(pattern, allowed):
    sources = [path for path in CORE.rglob("*.py") if not {*path.parts[-2:]} & {*allowed}]
    assert len(sources) > 50
    assert [path.name for path in sources if re.search(pattern, path.read_text())] == []


def test_a_read_from_the_command_line_loads_nothing_heavy(project):
    project.write({"a": "a"})
    project.open()
    argv = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "jujucli",
        "call",
        "read_files",
        "--paths",
        "a",
    ]
    done = subprocess.run(argv, cwd=project.root, capture_output=True, text=True, check=True)
    loaded = {line.split("|")[-1].strip() for line in done.stderr.split("\n")}
    assert "jujucore.files.reading" in loaded
    assert not loaded & {"anyio", "mcp", "rapidfuzz", "regex", "sqlite_utils", "starlette"}
    assert not loaded & {"jujucore.edits.steps", "jujucore.jobs.service"}


def test_a_feature_that_is_off_is_never_loaded(project):
    project.open()
    script = """
import sys
from jujucore import Toolbox, Workspace
tools = Toolbox(Workspace.open(), surface="compact")
assert tools.list() and tools.call("juju_read", {"action": "list_files"}).ok
print(*sys.modules)
"""
    argv = [sys.executable, "-c", script]
    done = subprocess.run(argv, cwd=project.root, capture_output=True, text=True, check=True)
    optional = r"PIL|numpy|playwright|mss|bs4|jujucore\.(web|desktop|automation\.(sched|portf))"
    optional += r"|jujucore\.media\.(?!results)"
    assert "jujucore.tools.families.git" in done.stdout
    assert not [name for name in done.stdout.split() if re.match(optional, name)]


def test_every_error_code_is_explained():
    assert set(EXPLANATIONS) == set(ErrorCode)


def test_every_public_name_exists():
    assert all(hasattr(jujucore, name) for name in jujucore.__all__)


def test_every_tool_is_listed_without_the_extras(project):
    project.configure('features = ["web", "browser", "media", "desktop", "semantic"]')
    script = """
import sys
extras = "PIL huggingface_hub jeepney mss numpy onnxruntime playwright tokenizers"
sys.modules.update(dict.fromkeys(extras.split()))
from jujucore import Toolbox, Workspace
print(*(tool["name"] for tool in Toolbox(Workspace.open()).list()))
"""
    argv = [sys.executable, "-c", script]
    done = subprocess.run(argv, cwd=project.root, capture_output=True, text=True, check=True)
    assert {"browser_open", "desktop_capture"} <= set(done.stdout.split())
