"""A project with all that people leave in one, and a way to tell that it is the same again."""

import os
import sqlite3
import subprocess
from contextlib import closing

from tests.support import snapshot

TOKEN = "tok_9fA3kQ7zLm2Xw8Rt"
PURGE = "git reflog expire --expire=now --all; git gc -q --prune=now"
#: What git says of a repository. Its files may differ where this does not.
_GIT_VIEW = (
    "git for-each-ref; git symbolic-ref HEAD; git rev-parse HEAD; git ls-files --stage;"
    " git stash list; git config --local --list; git fsck --no-dangling --connectivity-only"
)
_HISTORY = """
git init -qb main; printf '.env\\ndata/\\n*.db\\nbin/\\nnode_modules/\\n' >.gitignore
mkdir src; echo 1 >src/app.py; echo 1 >src/lib.py; git add -A; git commit -qm one
git switch -qc idea; echo 1 >src/idea.py; git add -A; git commit -qm idea; git switch -q main
echo 2 >>src/app.py; git commit -qam two
echo stashed >src/lib.py; git stash -q; echo staged >>src/app.py; git add -u
echo unstaged >>src/app.py; echo draft >draft.txt; ln -s src/app.py link; mkdir -m 700 empty
mkdir -p data vendor/tool; echo a,b >data/rows.csv
cd vendor/tool; git init -qb main; echo 1 >main.c; git add -A; git commit -qm unpushed
"""
_IDENTITY = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "Owner"), ("EMAIL", "owner@example.com"))
}


def sh(project, script, cwd="."):
    """Run a script as a person would in their own shell, with JUJU knowing nothing of it."""
    argv, env = ["bash", "-ec", script], os.environ | _IDENTITY
    done = subprocess.run(argv, cwd=project.root / cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def in_a_turn(project, ws, script):
    with ws.timeline.turn(script) as turn:
        sh(project, script)
    return turn.turn_id


def build(project):
    sh(project, _HISTORY)
    project.write({".env": f"API_TOKEN={TOKEN}\n"})
    with closing(sqlite3.connect(project.root / "dev.db")) as db:
        db.executescript("CREATE TABLE t (a); INSERT INTO t VALUES (zeroblob(600000))")


def state(project):
    """Every entry outside `.git`, and what git says of every repository."""
    found = {}
    for path, entry in snapshot(project.root).items():
        above, _, name = path.rpartition("/")
        if name == ".git":
            found[path] = sh(project, f"set +e; exec 2>&1; {_GIT_VIEW}; true", above)
        elif ".git" not in above.split("/"):
            found[path] = entry
    return found


def is_stored_in_the_clear(project, text):
    files = (path for path in project.state.rglob("*") if path.is_file())
    return any(text.encode() in path.read_bytes() for path in files)


def story(ws, path=None):
    """The causes of the points after the first, oldest first, each with the paths it changed."""
    points = [each for each in ws.timeline.points(path) if "first saw" not in each.label]
    return [
        (each.cause, *(file.path for file in ws.timeline.changes_of(each.point_id)))
        for each in reversed(points)
    ]
