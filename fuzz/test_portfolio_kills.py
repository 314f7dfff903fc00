"""A portfolio of three repositories, killed at each of its moves, ends as if it had not been.

A move is a rename in a workspace, or either side of a write of its state or of a job's end.
"""

import json
import signal
import subprocess
import sys
from itertools import count

import pytest

from jujucore import Host, Workspace
from tests.support import IS_LONG_RUN, Project

NAMES = ("lib", "one", "two")
#: No rollback removes an installed folder, so its log counts the runs.
TASKS = {
    "generate": "echo made >> made.txt; mkdir -p node_modules; echo ran >> node_modules/runs.log",
    "commit": "git add -A && git commit -qm Change",
    "check": "grep -q new a.txt",
}
FILES = {
    "a.txt": "old\n",
    "b.txt": "old\n",
    ".gitignore": "*.log\n",
    ".juju.json": json.dumps({"tasks": TASKS}),
}
SHARDS = 4

DOOMED = """
import itertools, os, sys
from jujucore import Host, Workspace
from jujucore.automation.portfolios.records import PortfolioRecords
from jujucore.jobs.recording import JobRecording
from jujucore.fs import OsDisk
moves = itertools.count(1)
def move():
    if next(moves) == int(sys.argv[1]):
        os.kill(os.getpid(), 9)
def watch(cls, name, before, after):
    real = getattr(cls, name)
    def watched(*arguments, **options):
        before and move()
        result = real(*arguments, **options)
        after and move()
        return result
    setattr(cls, name, watched)
watch(PortfolioRecords, "update", True, True)
watch(OsDisk, "rename", False, True)
watch(JobRecording, "end", True, True)
with Host(Workspace.open("lib", config_dir="../state")) as host:
    host.portfolios.run(host.portfolios.read("all.json"))
"""


def steps_for(ending):
    def step(op, name, after, **fields):
        return {"id": f"{op}-{name}", "op": op, "workspace": name, "after": after, **fields}

    def patch(name, after):
        word = "wrong" if (name, ending) == ("two", "rolled_back") else "new"
        text = "".join(f"--- {f}\n+++ {f}\n@@\n-old\n+{word}\n" for f in ("a.txt", "b.txt"))
        return step("patch", name, after, patch=text)

    steps = [patch("lib", []), step("task", "lib", ["patch-lib"], task="project:generate")]
    steps += [patch(name, ["task-lib"]) for name in NAMES[1:]]
    last = ["patch-one", "patch-two"]
    for name in NAMES if ending == "succeeded" else ():
        steps.append(step("task", name, last, id=f"commit-{name}", task="project:commit"))
        last = [f"commit-{name}"]
    steps += [step("verify", name, last, tasks=["project:check"]) for name in NAMES]
    checks = [f"verify-{name}" for name in NAMES]
    return [*steps, {"id": "release", "op": "release", "after": checks, "tasks": ["project:check"]}]


def answer(project, host, portfolio):
    """As an owner would, by looking at the files."""
    for name in NAMES:
        with host.workspace.beside(project.root / name) as ws:
            ws.changes.recover("finish")
    for step in (step for step in portfolio.steps if step.status == "uncertain"):
        if step.id == "task-lib":
            is_done = (project.root / "lib/node_modules/runs.log").exists()
        else:
            is_done = not project.git("status", "-s", cwd=step.id.removeprefix("commit-"))
        host.portfolios.settle(portfolio.portfolio_id, "keep" if is_done else "repeat")
    host.portfolios.resume(portfolio.portfolio_id)


def survives(base, ending, move):
    """False if the portfolio has fewer moves."""
    base.mkdir()
    project = Project(base)
    for name in NAMES:
        project.git_init(FILES, cwd=name)
    before = {path: text for path, text in project.files().items() if "/.git/" not in path}
    project.write({"all.json": json.dumps({"onFailure": "rollback", "steps": steps_for(ending)})})
    done = subprocess.run([sys.executable, "-c", DOOMED, str(move)], cwd=project.root, timeout=60)
    assert done.returncode in (0, -signal.SIGKILL)

    with Host(Workspace.open(project.root / "lib", config_dir=project.state)) as host:
        (found,) = host.portfolios.list()
        finished = [step for step in found.steps if step.status == "succeeded"]
        if (found := host.portfolios.wait(found.portfolio_id, 30_000)).status == "paused":
            answer(project, host, found)
            found = host.portfolios.wait(found.portfolio_id, 30_000)
    assert found.status == ending, (move, found)
    assert all(step in found.steps for step in finished)
    expected = {**before, "lib/node_modules/runs.log": b"ran\n"}
    if ending == "succeeded":
        expected |= {f"{name}/{file}.txt": b"new\n" for name in NAMES for file in "ab"}
        expected["lib/made.txt"] = b"made\n"
        heads = [project.git("rev-parse", "HEAD", cwd=name).decode().strip() for name in NAMES]
        assert [r.manifest.commit for r in found.step("release").manifest.repositories] == heads
    files = project.files()
    assert {p: files[p] for p in files if "/.git/" not in p and p != "all.json"} == expected, move
    return done.returncode != 0


@pytest.mark.parametrize(("ending", "move"), [("rolled_back", 7)])
def test_a_killed_portfolio_ends_right(tmp_path, ending, move):
    assert survives(tmp_path / "run", ending, move)


@pytest.mark.skipif(not IS_LONG_RUN, reason="for `make fuzz`")
@pytest.mark.parametrize("shard", range(SHARDS))
@pytest.mark.parametrize("ending", ["succeeded", "rolled_back"])
def test_it_does_so_wherever_it_is_killed(tmp_path, tally, ending, shard):
    for kills, move in enumerate(count(1 + shard, SHARDS)):
        if not survives(tmp_path / str(move), ending, move):
            assert kills > 5
            tally(f"kills of a portfolio that then ended as {ending}", kills)
            return
