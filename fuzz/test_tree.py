"""After anything that happens on disk, a tree kept in memory equals a fresh walk."""

import os
import shutil
import tempfile
from contextlib import closing, suppress
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule

from jujucore import WorkspaceFS
from jujucore.fs import Kind
from jujucore.tree import Tree
from tests.support import IS_LONG_RUN, Project

FOLDERS = st.sampled_from([".", "a", "b", "a/a", "a/b", "b/a", "a/a/a", "node_modules", "../out"])
NAMES = st.sampled_from(["a", "b", "x", "y.log", ".env", "pyvenv.cfg"])
PATHS = st.builds("{}/{}".format, FOLDERS, NAMES)
RULES = st.lists(st.sampled_from(["*.log", "!y.log", "a", "/b/", "x", "!a", "a/*"]), max_size=2)
RULE_FILES = st.builds("{}/{}".format, FOLDERS, st.sampled_from([".gitignore", ".jujuignore"]))


class Disk(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.base = tempfile.TemporaryDirectory()
        self.project = Project(Path(self.base.name))
        self.root, self.fs = self.project.root, WorkspaceFS(self.project.root)
        self.trees = [Tree(self.fs), Tree(self.fs, watch=False)]
        self.last = [({}, tree.snapshot()) for tree in self.trees]
        self.has_overflowed, self.once_linked, self.linked_into = False, set(), set()

    def teardown(self):
        with self.base, closing(self.fs), closing(self.trees[0]), closing(self.trees[1]):
            self.look()

    def attempt(self, work, *paths):
        with suppress(OSError):
            (self.root / paths[-1]).parent.mkdir(parents=True, exist_ok=True)
            work(*(self.root / path for path in paths))

    @initialize(files=st.lists(PATHS, max_size=8))
    def start(self, files):
        for path in files:
            self.attempt(Path.touch, path)
        self.look()

    @rule(path=PATHS, text=st.sampled_from("12"))
    def write(self, path, text):
        self.attempt(lambda at: at.write_text(text), path)

    @rule(path=RULE_FILES | st.just(".git/info/exclude"), rules=RULES)
    def write_rules(self, path, rules):
        self.attempt(lambda at: at.write_text("\n".join(rules)), path)

    @rule(globs=st.sampled_from(["[]", '["x"]', '["a/b"]']))
    def name_secrets(self, globs):
        self.project.write({".juju.json": f'{{"secretGlobs": {globs}}}'})

    @rule(path=PATHS | RULE_FILES)
    def remove(self, path):
        self.attempt(lambda at: shutil.rmtree(at) if at.is_dir() else at.unlink(), path)

    @rule(old=PATHS, new=PATHS)
    def rename(self, old, new):
        # A name outside the tree for a file inside it is beyond any watch.
        if not ("out/" in old + new and self.has_links()):
            self.attempt(os.rename, old, new)

    @rule(old=PATHS, new=PATHS)
    def link(self, old, new):
        if (self.root / old).is_file() and self.is_visible(old):
            self.once_linked.add((self.root / old).stat().st_ino)
            if self.is_visible(folder := os.path.dirname(new)):
                self.linked_into.add(folder)
                self.attempt(os.link, old, new)

    @rule(path=PATHS)
    def symlink(self, path):
        self.attempt(lambda at: at.symlink_to("nowhere"), path)

    @rule(path=PATHS, mode=st.sampled_from([0o700, 0o755]))
    def chmod(self, path, mode):
        self.attempt(lambda at: at.chmod(mode), path)

    @rule(command=st.sampled_from(["init -q", "add -f .", "read-tree --empty"]))
    def git(self, command):
        with suppress(Exception):
            self.project.git(*command.split())

    @precondition(lambda self: not self.has_overflowed)
    @rule(rarely=st.integers(0, 19))
    def overflow(self, rarely):
        if rarely == 7:
            self.has_overflowed = True
            self.project.write({"p": "", "q": ""})
            most = Path("/proc/sys/fs/inotify/max_queued_events")
            for _ in range(min(int(most.read_text()), 20_000) // 2 + 1 if most.exists() else 0):
                os.utime(f"{self.root}/p")
                os.utime(f"{self.root}/q")

    @rule()
    def look(self):
        # Only a scan finds a link whose folder went out of sight before it could be looked at.
        if not all(map(self.is_visible, self.linked_into)):
            self.trees[0].rescan()
        self.linked_into.clear()
        walk = Tree(self.fs).walk()
        stats = {path: self.fs.peek(path) for path, _ in walk}
        contents = {
            p: (self.root / p).read_bytes() for p, s in stats.items() if s.kind is Kind.FILE
        }
        for number, tree in enumerate(self.trees):
            (old_contents, old), new = self.last[number], tree.snapshot()
            assert self.comparable(new.stats) == self.comparable(stats)
            assert (new.ignored, new.hidden) == (
                tuple(sorted(walk.ignored)),
                tuple(sorted(walk.hidden)),
            )
            assert {
                path for path, _ in contents.items() ^ old_contents.items()
            } <= new.changed_since(old)
            self.last[number] = contents, new

    def comparable(self, stats):
        """A hard link that comes and goes unwritten changes only a ctime, with no event there."""
        linked = {
            p: s._replace(ctime_ns=0) for p, s in stats.items() if s.inode in self.once_linked
        }
        return stats | linked

    def has_links(self):
        return any(path.is_file() and path.stat().st_nlink > 1 for path in self.root.rglob("*"))

    def is_visible(self, path):
        return os.path.normpath(path) in {".", *(found for found, _ in Tree(self.fs).walk())}


TestDisk = Disk.TestCase
TestDisk.settings = settings(max_examples=600 if IS_LONG_RUN else 20, stateful_step_count=30)


@pytest.mark.parametrize("name", [".env", "pyvenv.cfg"])
@pytest.mark.parametrize("others", [[], ["a/x"]])
def test_a_link_with_a_name_that_is_left_out_is_noticed(others, name):
    disk = Disk()
    disk.start(["b", *others])
    disk.remove("a/a")
    disk.link("b", f"a/{name}")
    links = disk.trees[0].snapshot().stats["b"].links
    disk.teardown()
    assert links == 2
