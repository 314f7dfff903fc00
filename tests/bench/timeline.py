"""What the timeline costs on Django with its `.git`, beside a shadow git repository."""

import json
import os
import shutil
import sqlite3
import statistics
import subprocess
import sys
import time
from contextlib import closing

from jujucore import Installation, Workspace, Write
from tests.bench import downloads
from tests.bench.contenders import Juju
from tests.bench.peers import EDITED, HEADINGS, Row, editing, race
from tests.bench.support import scratch
from tests.support import JUJU

MB = 10**6
MEMORY = """
import os, resource
from jujucore import Workspace
def peak():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
with Workspace.open(".") as ws:
    ws.timeline.mark()
    before = peak()
    os.rename("../large", "large")
    point = ws.timeline.mark().point_id
    assert not ws.timeline.check().linked, "it was not copied"
    os.remove("large")
    assert not ws.timeline.rewind(point).not_restored
    print(before, peak())
"""


class Shadow:
    """What other tools do: commit everything into a git directory of their own."""

    def __init__(self, project, name):
        self._git = ["git", f"--git-dir={project.base / name}", f"--work-tree={project.root}"]
        self._git += [
            "-c",
            "user.name=Bench",
            "-c",
            "user.email=bench@example.com",
            "-c",
            "gc.auto=0",
        ]
        self._run("init", "-q")

    def commit(self, _=None):
        self._run("add", "-A")
        self._run("commit", "-qm", "Point")

    def _run(self, *arguments):
        subprocess.run([*self._git, *arguments], check=True)


def timed(work):
    began = time.perf_counter()
    work()
    return (time.perf_counter() - began) * 1000


def size_of(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def marking(root, state):
    def mark(_=None):
        subprocess.run(
            [JUJU, "mark"], cwd=root, env=with_state(state), check=True, capture_output=True
        )

    return mark


def with_state(state):
    return os.environ | {"JUJU_CONFIG_DIR": str(state)}


def first_points(project):
    """Each is a whole `juju mark`, on a store that is empty."""
    for number in range(3):
        Installation(project.base / f"state{number}").close()
    ms = race(
        range(3),
        juju=lambda n: marking(project.root, project.base / f"state{n}")(),
        shadow=lambda n: Shadow(project, f"shadow{n}").commit(),
    )
    yield Row("The first point", ms["juju"], "the shadow's first commit", ms["shadow"], 1)
    stored, files = (size_of(each) / MB for each in (project.base / "state0", project.root))
    yield Row("Stored after it", stored, "the files", files, 0.65, "MB")


def later_points(project):
    shadow, ours, theirs = Shadow(project, "shadow0"), [], []
    with Workspace.open(project.root, config_dir=project.base / "state0") as ws:
        ws.timeline.mark()
        for number in range(15):
            with open(project.root / EDITED, "a") as file:
                file.write(f"# {number}\n")
            ours.append(timed(ws.timeline.recorder.record))
            theirs.append(timed(shadow.commit))
        assert len(ws.timeline.points(EDITED)) == 16
    medians = map(statistics.median, (ours, theirs))
    yield Row(
        "A point after one changed file", next(medians), "the shadow's commit", next(medians), 0.1
    )


def hooks(project):
    """A whole `juju hook` process after one changed file, with the resident recorder running."""
    shadow, env = Shadow(project, "shadow0"), with_state(project.base / "state0")
    tool = {"tool_name": "Bash", "tool_input": {"command": "make"}, "cwd": str(project.root)}

    def fire(name):
        event = json.dumps({"hook_event_name": name, **tool}).encode()
        subprocess.run([JUJU, "hook", "codex"], input=event, env=env, check=True)

    ours, theirs = [], []
    try:
        for number in range(15):
            fire("PreToolUse")
            with open(project.root / EDITED, "a") as file:
                file.write(f"# {number}\n")
            ours.append(timed(lambda: fire("PostToolUse")))
            theirs.append(timed(shadow.commit))
    finally:
        subprocess.run([JUJU, "stop"], cwd=project.root, env=env, capture_output=True)
    medians = map(statistics.median, (ours, theirs))
    yield Row(
        "A whole hook after one changed file",
        next(medians),
        "the shadow's commit",
        next(medians),
        0.75,
    )


def against_the_release(project):
    source, copy = downloads.last_release(), project.base / "copy"
    shutil.copytree(project.root, copy, symlinks=True)

    class Ours(Juju):
        def argv(self):
            return ["env", f"JUJU_CONFIG_DIR={project.base / 'state0'}", *super().argv()]

    class Released(Juju):
        def argv(self):
            variables = [f"JUJU_CONFIG_DIR={project.base / 'released'}", f"PYTHONPATH={source}"]
            return ["env", *variables, *super().argv()]

    with Ours(project.root) as ours, Released(copy) as released:
        assert "rewind" not in {tool["name"] for tool in released.tools}
        race(["true"] * 3, juju=ours.run, released=released.run)
        ms = race(range(60), juju=editing(ours), released=editing(released))
        yield Row("An edit", ms["juju"] / 2, "JUJU 0.1.0", ms["released"] / 2, 1.25)
        ms = race(["true"] * 60, juju=ours.run, released=released.run)
        yield Row("Run `true`", ms["juju"], "JUJU 0.1.0", ms["released"], 1.25)


def at_scale(project):
    """Each of the three has the same newest points, so that `juju timeline` prints as much."""
    ten = project.base / "ten"
    for number in range(10):
        shutil.copytree(project.root, ten / str(number), symlinks=True)
        # Equal files are stored once, which would flatter it.
        for path in (ten / str(number)).rglob("*"):
            if path.is_file() and not path.is_symlink():
                with open(path, "ab") as file:
                    file.write(b"%d" % number)
    places = {"juju": project.root, "files": ten, "points": project.base / "copy"}
    states = {name: project.base / f"state-{name}" for name in places}
    first = {name: timed(marking(places[name], states[name])) for name in places}
    yield Row(
        "The first point of ten times the files", first["files"], "one Django", first["juju"], 12
    )

    opened = {
        n: project.enter_context(Workspace.open(places[n], config_dir=states[n])) for n in places
    }

    def edit(name):
        return lambda number: opened[name].changes.make([Write("new", f"{number}\n")]) and None

    def listing(name):
        argv, env = [JUJU, "timeline"], with_state(states[name])
        return lambda _: (
            subprocess.run(argv, cwd=places[name], env=env, capture_output=True).returncode
        )

    for name in places:
        for number in range(2000 if name == "points" else 200):
            edit(name)(number)
    for work, make, rounds in (("An edit", edit, 60), ("`juju timeline`", listing, 9)):
        ms = race(range(rounds), **{name: make(name) for name in places})
        for name in ("files", "points"):
            yield Row(f"{work}, with ten times the {name}", ms[name], "one", ms["juju"], 1.1)


def one_row(project):
    with closing(sqlite3.connect(project.root / "dev.db", isolation_level=None)) as db:
        db.execute(
            "CREATE TABLE t AS WITH n(i) AS"
            " (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 50000)"
            " SELECT i, randomblob(1000) AS data FROM n"
        )
        marking(project.root, project.state)()
        before = size_of(project.state)
        db.execute("UPDATE t SET data = randomblob(1000) WHERE i = 25000")
    marking(project.root, project.state)()
    added, size = (size_of(project.state) - before) / MB, size_of(project.root) / MB
    yield Row("One changed row of a database", added, "its size", size, 0.05, "MB")


def memory(project):
    """The quota is raised, as a file of this size would otherwise be kept by a link."""
    project.configure("[limits]\nhistoryBytes = 4294967296\n")
    with open(project.base / "large", "wb") as file:
        for _ in range(2000):
            file.write(os.urandom(MB // 2) + bytes(MB // 2))
    argv, env = [sys.executable, "-c", MEMORY], with_state(project.state)
    before, after = map(int, subprocess.check_output(argv, cwd=project.root, env=env).split())
    assert (project.root / "large").stat().st_size == 2000 * MB
    yield Row("More memory for a 2 GB file", (after - before) / MB, "budget", 150, 1, "MB")


def main():
    wanted = sys.argv[1:]
    print(HEADINGS)
    for parts in (
        [first_points, later_points, hooks, against_the_release, at_scale],
        [one_row],
        [memory],
    ):
        with scratch() as project:
            if first_points in parts:
                downloads.django(project.root)
            for row in (
                row
                for part in parts
                if not wanted or part.__name__ in wanted
                for row in part(project)
            ):
                print(row, flush=True)


if __name__ == "__main__":
    main()
