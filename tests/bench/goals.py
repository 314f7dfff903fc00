"""Goals for `tests.bench.context`, from what a project's own authors wrote of their changes.

    python -m tests.bench.goals log FOLDER LOG SINCE
    python -m tests.bench.goals patches FOLDER PATCHES
    python -m tests.bench.goals releases FOLDER CHANGELOG RELEASES [PREFIX]

FOLDER is the project before the changes. LOG is the output of `git log --stat`, read back to the
commit whose subject is SINCE. PATCHES is a quilt series. RELEASES has each release unpacked in a
folder named for its version, and PREFIX is what FOLDER puts before the paths in those.
"""

import json
import re
import sys
from email import message_from_string
from itertools import pairwise
from pathlib import Path

from jujucore.code.categories import Category, category_of

MOST_FILES = 3
LEAST_WORDS = 4
MOST_GOALS = 200


def from_log(log, since):
    changes = []
    for commit in re.split(r"(?m)^commit \w{40}.*\n", read(log))[1:]:
        subject = " ".join(commit.split("\n\n")[1].split())
        if subject == since:
            return changes[::-1]
        changes.append((subject, re.findall(r"(?m)^ (\S+) +\| ", commit)))
    raise SystemExit(f"No commit has the subject {since}")


def from_patches(folder):
    for name in re.findall(r"(?m)^[^#\s]\S*", read(Path(folder, "series"))):
        text = read(Path(folder, name))
        head = message_from_string(text)
        subject = re.sub(r"^\[.*?\]", "", head["Subject"] or head["Description"] or "")
        yield " ".join(subject.split()), re.findall(r"(?m)^\+\+\+ [^/\s]+/(\S+)", text)


def from_releases(changelog, releases, prefix=""):
    """The first paragraph of each release's notes, and the files that differ from the last."""
    _, *parts = re.split(r"(?m)^(?:#+ \[?)?(\d+\.\d+\.\d+)\b.*\n", read(changelog))
    notes = list(zip(parts[::2], parts[1::2], strict=True))[::-1]
    for (earlier, _), (version, text) in pairwise(notes):
        old, new = Path(releases, earlier), Path(releases, version)
        if old.is_dir() and new.is_dir():
            prose = re.sub(r"(?m)^(?:#.*|-+)$|\[[^\]]*\]\(http[^)]*\)|:\w+:(?=`)", "", text)
            names = [each.relative_to(new) for each in sorted(new.rglob("*")) if each.is_file()]
            changed = [
                f"{prefix}{name}"
                for name in names
                if not (old / name).is_file()
                or read(old / name).replace(earlier, version) != read(new / name)
            ]
            yield " ".join(prose.strip().split("\n\n")[0].split()), changed


def read(path):
    return Path(path).read_text(errors="replace")


def main(kind, folder, *arguments):
    changes = {"log": from_log, "patches": from_patches, "releases": from_releases}[kind]
    goals = {}
    for goal, changed in changes(*arguments):
        files = [each for each in changed if category_of(each) is Category.SOURCE]
        is_there = all(Path(folder, each).is_file() for each in files)
        if is_there and 0 < len(files) <= MOST_FILES and len(goal.split()) >= LEAST_WORDS:
            goals.setdefault(goal, files)
    for goal in list(goals)[:MOST_GOALS]:
        print(json.dumps({"goal": goal, "files": goals[goal]}))


if __name__ == "__main__":
    main(*sys.argv[1:])
