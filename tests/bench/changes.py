"""How changes, diffs and the log scale. Each figure is a ratio of medians within this run."""

import os
import random
import subprocess
from itertools import count
from pathlib import Path

from jujucore import ReplaceInFiles, Write
from jujucore.text.diffs import unified
from tests.bench.support import compare, scratch
from tests.support import JUJU


def changeset_size():
    def rewriter(project, files):
        project.write({f"d{n % 10}/f{n}.py": f"name = {n}\nround = 0\n" * 20 for n in range(files)})
        changes, rounds = project.open().changes, count()
        return lambda: changes.make(
            [ReplaceInFiles(f"round = {(n := next(rounds))}", f"round = {n + 1}")]
        )

    with scratch() as large, scratch() as small:
        compare("1,000 files / 100 files", 12, rewriter(large, 1000), rewriter(small, 100))


def long_diffs():
    chance = random.Random(0)
    library = sorted(Path(os.__file__).parent.glob("*.py"))
    code = [line for path in library for line in path.read_text().split("\n")][:20_000]
    repeated = [str(chance.randrange(20)) for _ in code]

    def changed(lines, share):
        return [f"{line}!" if chance.random() < share else line for line in lines]

    cases = {
        "code, 1% changed": (code, changed(code, 0.01)),
        "code, half changed": (code, changed(code, 0.5)),
        "code, shuffled": (code, chance.sample(code, len(code))),
        "20 distinct lines, 1% changed": (repeated, changed(repeated, 0.01)),
    }
    for name, sides in cases.items():
        old, new = ("\n".join(side) + "\n" for side in sides)
        with scratch() as project:
            project.write({"old": old, "new": new})
            argv = ["git", "diff", "--no-index", project.root / "old", project.root / "new"]
            compare(
                f"diff of 20,000 lines ({name}) / git",
                10,
                lambda old=old, new=new: unified(old, new, "old", "new"),
                lambda argv=argv: subprocess.run(argv, capture_output=True),
            )


def long_log():
    def lister(project, changesets, *arguments):
        ws = project.open()
        ws.changes.make([Write("a", str(changesets))])
        store = ws.installation.store
        # Copies of a real changeset, as making each would take an hour.
        store.write(
            "WITH RECURSIVE n(i) AS (SELECT 3 UNION ALL SELECT i + 1 FROM n WHERE i < ?)"
            " INSERT INTO changesets SELECT i, 'cs_' || i, workspace_id, principal, source, status,"
            " undoes, created_at, cause, author, label, turn_id || i, turn_label, job_id,"
            " rewinds_to FROM n, changesets WHERE source = 'direct'",
            changesets,
        )
        store.write(
            "INSERT INTO changeset_steps SELECT seq, path, step, area"
            " FROM changesets, changeset_steps WHERE seq > 2"
        )
        environment = {**os.environ, "JUJU_CONFIG_DIR": str(project.state)}
        argv = [JUJU, "log", "--root", project.root, *arguments]
        return lambda: subprocess.run(argv, env=environment, capture_output=True, check=True)

    for arguments in ([], ["a"]):
        with scratch() as large, scratch() as small:
            title = f"{' '.join(['juju log', *arguments])}, 100,000 changesets / 20"
            compare(title, 1.5, lister(large, 100_000, *arguments), lister(small, 20, *arguments))


if __name__ == "__main__":
    changeset_size()
    long_diffs()
    long_log()
