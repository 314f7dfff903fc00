"""Whatever is done to a project, in whatever order, any point of it comes back exactly."""

import shutil
import tempfile
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule

from jujucore import Delete, JujuError, Move, Write
from jujucore.edits.steps import same_content
from tests.lived_in import PURGE, sh, state
from tests.support import IS_LONG_RUN, Project

NAMES = st.sampled_from(["a", "d", "d/a", "d/e/b", "out/c", ".env", ".gitignore", "n m"])
TEXTS = st.sampled_from(
    ["", "1\n", "1\n2\n3\n4\n5\n", "0\n2\n3\n4\n5\n", "1\n2\n3\n4\n6\n", "out\n", "d\n"]
)
ON_FILES = st.builds(
    str.format,
    st.sampled_from(
        [
            *("mkdir -p \"$(dirname '{0}')\"; printf '{2}' >'{0}'", "printf '{2}' >>'{0}'"),
            *("rm -rf '{0}'", "mv '{0}' '{1}'", "cp -a '{0}' '{1}'", "mkdir -p '{0}'"),
            *("ln -sfn '{0}' '{1}'", "ln -f '{0}' '{1}'", "chmod 750 '{0}'", "touch '{0}'"),
            "head -c 300000 /dev/urandom >'{0}'",
        ]
    ),
    NAMES,
    NAMES,
    TEXTS,
)
ON_GIT = st.sampled_from(
    [
        *("git add -A", "git add -A; git commit -m x", "git commit --amend --allow-empty -m y"),
        *("git reset --hard HEAD~", "git clean -fdx", "git stash -u", "git stash pop"),
        *("git switch -c side", "git switch main", "git branch -D side", "git merge side"),
        *(PURGE, "rm -rf .git", "git init -b main", "git init -b main d", "git status"),
    ]
)
SCRIPTS = st.lists(ON_FILES | ON_GIT, min_size=1, max_size=3).map("; ".join)
EDITS = (
    st.builds(Write, NAMES, TEXTS)
    | st.builds(Move, NAMES, NAMES)
    | st.builds(Delete, NAMES, recursive=st.just(True))
)
ANY = st.integers(0, 50)
REFUSALS = {"FILE_CHANGED", "NOT_FOUND", "INVALID_INPUT", "PATH_DENIED", "ALREADY_EXISTS"}


class Timeline(RuleBasedStateMachine):
    @initialize(watch=st.booleans())
    def start(self, watch):
        self.project = project = Project(Path(tempfile.mkdtemp()))
        project.write({".gitignore": "out\n", "a": "1\n2\n3\n4\n5\n", "out/c": "data"})
        sh(project, "git init -qb main --template=; git add -A; git commit -qm start")
        #: Two of them, which learn of each other's points only through the store.
        self.both = [project.open(sandbox="off", watch=watch) for _ in range(2)]
        self.states = {}
        self.remember()

    def teardown(self):
        if hasattr(self, "project"):
            try:
                for point_id in list(self.states)[:: -max(len(self.states) // 3, 1)]:
                    self.rewind_to(point_id)
                self.check_that_the_steps_join()
            finally:
                self.project.close()
                shutil.rmtree(self.project.base)

    @property
    def ws(self):
        self.both.reverse()
        return self.both[0]

    def remember(self):
        point_id, now = self.ws.timeline.mark().point_id, state(self.project)
        assert self.states.setdefault(point_id, now) == now

    def rewind_to(self, point_id):
        assert self.ws.timeline.rewind(point_id).not_restored == ()
        assert state(self.project) == self.states[point_id]

    def check_that_the_steps_join(self):
        by_path = {}
        for _, step in self.ws.changes.stored.journal.steps_between(0):
            by_path.setdefault(step.path, []).append(step)
        # An index that git has only refreshed makes no step.
        for path in (path for path in by_path if not path.endswith("/index")):
            assert all(same_content(a.after, b.before) for a, b in pairwise(by_path[path])), path

    def tolerantly(self, script):
        ceiling = f"GIT_CEILING_DIRECTORIES={self.project.base}"
        identity = "GIT_AUTHOR_NAME=a GIT_COMMITTER_NAME=a EMAIL=a@example.com"
        return f"set +e; export {ceiling} {identity}; {script}; true"

    @rule(edit=EDITS)
    def edit(self, edit):
        with refusals():
            self.ws.changes.make([edit])
        self.remember()

    @rule(script=SCRIPTS)
    def command(self, script):
        assert self.ws.jobs.run(self.tolerantly(script)).succeeded
        self.remember()

    @rule(script=SCRIPTS)
    def outside(self, script):
        sh(self.project, self.tolerantly(script))

    @rule(which=st.none() | ANY, merge=st.booleans())
    def undo(self, which, merge):
        self.remember()
        points, before = self.ws.timeline.points(), state(self.project)
        point = None if which is None else points[which % len(points)]
        with refusals() as refused:
            self.ws.timeline.undo(point and (point.turn_id or point.point_id), merge=merge)
        assert not refused or state(self.project) == before
        self.remember()

    @rule(which=ANY)
    def rewind(self, which):
        before = state(self.project)
        done = self.ws.timeline.rewind(target := list(self.states)[which % len(self.states)])
        assert (state(self.project), done.not_restored) == (self.states[target], ())
        assert self.states.setdefault(done.undo_point_id, before) == before


@contextmanager
def refusals():
    refused = []
    try:
        yield refused
    except JujuError as error:
        if error.code not in REFUSALS:
            raise
        refused.append(error)


TestTimeline = Timeline.TestCase
TestTimeline.settings = settings(max_examples=300 if IS_LONG_RUN else 5, stateful_step_count=14)
