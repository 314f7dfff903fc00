import codecs

import pytest

from jujucore import Toolbox
from jujucore.config.settings import LanguageServer


def commands(ws):
    return {task.task_id: task.command for task in ws.project.summary().tasks}


def test_manifests_are_read_and_never_run(project, ws):
    project.write(
        {
            "package.json": codecs.BOM_UTF8
            + b'{"name": "web", "scripts": {"test": "x", "a b": "y"}}',
            "pnpm-lock.yaml": "",
            "pyproject.toml": '[project]\r\nname = "lib"\r\nversion = "2"\r\n[tool.pytest]\r\n',
            "setup.py": "open('ran', 'w')",
            "Makefile": "X := $(shell touch ran)\n.PHONY: lint\nlint: a\n%.o: %.c\n",
            ".juju.json": '{"tasks": {"smoke": "./smoke.sh"}}',
            "src/a.ts": "",
            "src/b.tsx": "",
        }
    )
    summary = ws.project.summary()
    assert summary.languages == {"typescript": 2, "python": 1}
    assert [(m.name, m.version) for m in summary.manifests][:2] == [("lib", "2"), ("web", None)]
    assert commands(ws) == {
        "project:smoke": "./smoke.sh",
        "python:pytest": "python3 -m pytest",
        "npm:test": "pnpm run test",
        "npm:a b": "pnpm run 'a b'",
        "make:lint": "make lint",
    }
    assert not (project.root / "ran").exists()


def test_a_recipes_digest_follows_its_definition(project, ws):
    digests = set()
    for scripts in ('"test": "a"', '"test": "b"', '"test": "b", "pretest": "c"'):
        project.write({"package.json": f'{{"scripts": {{{scripts}}}}}'})
        digests.add(ws.project.summary().tasks[0].recipe_digest)
    assert len(digests) == 3


CASE = "import unittest\nclass T(unittest.TestCase):\n    def test(self): pass\n"


@pytest.mark.parametrize(
    "names",
    [
        ["tests/test_a.py"],
        ["tests/unit/test_a.py", "tests/end to end/test_a.py", "test/test_b.py"],
        ["tests/__init__.py", "tests/test_a.py", "tests/deep/test_b.py"],
        ["tests/test_a.py", "tests/b_test.py"],
        ["b_test.py"],
        ["src/pkg/__init__.py", "src/pkg/tests/__init__.py", "src/pkg/tests/test_a.py"],
    ],
)
def test_the_unittest_task_really_runs_every_test(project, ws, names):
    files = {name: "" if "__init__" in name else CASE for name in names}
    project.write(files | {"scripts/load_test.py": "raise SystemExit(3)"})
    command = ws.project.task("python:unittest").command_with(["-v"])
    job = ws.jobs.run(command)
    assert (job.succeeded, job.stderr.count("... ok")) == (True, sum(map(bool, files.values())))
    project.write({names[-1]: CASE.replace("pass", "self.fail()")})
    assert not ws.jobs.run(command).succeeded


@pytest.mark.parametrize("test", ["def test(): pass", "class TestA:\n    def test(self): pass"])
def test_one_test_that_unittest_would_pass_over_means_pytest(project, ws, test):
    project.write({f"tests/test_{n}.py": CASE for n in range(6)})
    project.write({"tests/test_z.py": f"from unittest.mock import Mock\n{test}\n"})
    assert list(commands(ws)) == ["python:pytest"]


@pytest.mark.parametrize("text", ["{", "[]", b"\xff"])
def test_a_broken_manifest_is_a_warning(project, ws, text):
    project.write({"package.json": text})
    assert "package.json" in ws.project.summary().warnings[0]


def test_git_state_is_read_from_its_files(project, ws):
    def state():
        git = ws.project.summary().git
        return git and (git.branch, git.head)

    assert state() is None
    project.git("init", "-q", "-b", "topic/a")
    assert state() == ("topic/a", None)
    project.git("commit", "-q", "--allow-empty", "-m", "start")
    head = project.git("rev-parse", "HEAD").decode().strip()
    assert state() == ("topic/a", head)
    project.git("pack-refs", "--all")
    assert state() == ("topic/a", head)
    project.git("checkout", "-q", "--detach")
    assert state() == (None, head)


def test_instructions_come_nearest_first(project, tools):
    names = ["a/b/CLAUDE.md", "a/AGENTS.md", "AGENTS.md", ".cursor/rules/x.mdc"]
    project.write({name: name for name in [*names, "other/AGENTS.md"]})
    (project.root / "CLAUDE.md").symlink_to("AGENTS.md")
    files = tools.ok("read_instructions", path="a/b/new.py")["files"]
    assert [file["content"] for file in files] == names
    assert tools.ok("project_overview")["instructions"] == names[2:]


def test_the_environment_gives_names_and_no_values(tools, monkeypatch):
    monkeypatch.setenv("LOGNAME", "MARK")
    data = tools.ok("environment_info")
    assert "LOGNAME" in data["variables"]
    assert "MARK" not in str(data)


def test_tests_import_the_code_in_src_and_not_an_installed_copy(project, ws):
    """`this` is in the standard library, and stands for a copy that is installed."""
    case = CASE.replace("pass", "__import__('this').ours")
    project.write({"src/this/__init__.py": "ours = 1", "tests/test_a.py": case})
    assert ws.verify.run().status == "passed"
    project.write({".venv/pyvenv.cfg": ""})
    assert commands(ws) == {"python:unittest": "python -m unittest discover -s tests"}


def test_the_overview_says_what_is_not_installed(project, tools):
    manifest = '{"scripts": {"test": "tap"}, "devDependencies": {"tap": "1"}}'
    project.write({"package.json": manifest, "yarn.lock": "", "a.js": ""})
    server, packages = tools.call("project_overview").warnings
    assert "`yarn install`" in packages
    assert "`juju setup typescript`" in server
    project.write({"node_modules/tap/a.js": ""})
    registered = {"ts": LanguageServer(command=("/bin/sh",), extensions=("ts",))}
    assert (
        Toolbox(project.open(language_servers=registered)).call("project_overview").warnings == ()
    )
