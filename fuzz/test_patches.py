"""What `git diff` says of two trees leads from one to the other, and no text breaks the parser."""

import contextlib
import shutil

from hypothesis import assume, given, settings
from hypothesis import strategies as st

from fuzz.scratch import examples, scratch_project
from jujucore import JujuError, Patch
from tests.support import IS_LONG_RUN, snapshot

# Lines that repeat, and lines that look like parts of a patch.
LINES = ["a", "a", "b", "", " ", "\tc", "é", "-- x", "++ y", "@@ -1 +1 @@", "\\ z", "```", "- "]
LINES += ["diff --git a/a b/a", "*** Begin Patch", "*** Update File: a", "a\rb", "a\f", "\ufeffa"]
NAMES = ["a", "b", "a/b", "b/a", "d/e/f", "with space", "año", 'q"\t', "x b/y", "-n"]


@st.composite
def contents(draw):
    endings = st.sampled_from(draw(st.sampled_from([["\n"], ["\n"], ["\r\n"], ["\n", "\r\n"]])))
    lines = st.lists(st.tuples(st.sampled_from(LINES), endings).map("".join), max_size=12)
    return draw(lines), draw(st.sampled_from(["", "", "end"])), draw(st.booleans())


@st.composite
def two_trees(draw):
    old = draw(st.dictionaries(st.sampled_from(NAMES), contents(), max_size=4))
    new = draw(st.dictionaries(st.sampled_from(NAMES), contents(), max_size=2))
    for name, (lines, *_) in old.items():
        added, last, executable = draw(contents())
        start, end = sorted(draw(st.integers(0, len(lines))) for _ in range(2))
        if moved_to := draw(st.sampled_from([name, name, None, draw(st.sampled_from(NAMES))])):
            new[moved_to] = (lines[:start] + added[:3] + lines[end:], last, executable)
    return old, new


def lay_out(project, files):
    for path in project.root.iterdir():
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    for name, (lines, last, executable) in files.items():
        if not any(other.startswith(f"{name}/") for other in files):
            project.write({name: "".join(lines) + last})
            (project.root / name).chmod(0o755 if executable else 0o644)


@settings(max_examples=min(examples(quick=12), 2000))
@given(two_trees(), st.sampled_from(["-U0", "-U1", "-U3"]), st.sampled_from(["-M1%", "-C1%", "-B"]))
def test_a_git_diff_gives_the_new_tree_byte_for_byte_and_rolls_back(trees, context, detection):
    with scratch_project() as project:
        git = ["--git-dir", f"{project.base}/git", "--work-tree", "."]
        project.git(*git, "init", "--template=")
        ids, snapshots = [], []
        for files in reversed(trees):
            lay_out(project, files)
            project.git(*git, "add", "-A")
            ids.insert(0, project.git(*git, "write-tree").strip())
            snapshots.insert(0, snapshot(project.root))
        patch = project.git(*git, "diff", context, detection, *ids).decode()
        assume(patch)

        changes = project.open().changes
        changeset = changes.make([Patch(patch)])
        assert project.snapshot() == snapshots[1], patch
        changes.rollback(changeset.changeset_id)
        assert project.snapshot() == snapshots[0]


PIECES = [
    *("*** Begin Patch", "*** End Patch", "*** End of File", "*** Move to: g", "*** Move to: f"),
    *("*** Add File: g", "*** Update File: f", "*** Delete File: f", "*** Update File: d"),
    *(
        "--- a/f",
        "+++ b/f",
        "--- /dev/null",
        "+++ /dev/null",
        '--- "a/\\377',
        '+++ "b/\\0"',
        "+++ ",
    ),
    *("diff --git a/f b/f", "diff --git a/f b/g", 'diff --git "a', "diff --git ", "index e69de29"),
    *("rename from f", "rename to g", "copy from f", "copy to ", "new file mode 100755"),
    *("deleted file mode 100644", "new mode 1", "@@", "@@ a", "@@ -0,0 +1 @@", "@@ -1,2 +1 @@"),
    *("-a", "-b", "+c", " a", " b", "", "+", "-", "\\ No newline at end of file", "```", "-- "),
]
SKELETONS = ["{}", "--- a/f\n+++ b/f\n{}", "*** Begin Patch\n*** Update File: f\n{}\n*** End Patch"]


def test_any_text_gives_a_plan_or_a_juju_error(project, ws):
    project.write({"f": "a\nb", "d/e": "a\n"})
    before = project.snapshot()

    @settings(max_examples=settings().max_examples * (10 if IS_LONG_RUN else 2))
    @given(
        st.sampled_from(SKELETONS),
        st.lists(st.sampled_from(PIECES) | st.sampled_from(PIECES) | st.text(st.characters())),
        st.sampled_from(["\n", "\n", "\r\n", ""]),
    )
    def check(skeleton, lines, ending):
        with contextlib.suppress(JujuError):
            ws.changes.preview([Patch(skeleton.format(ending.join(lines)))])

    check()
    assert project.snapshot() == before
