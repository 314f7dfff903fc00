from itertools import accumulate

import pytest

from jujucore import Patch, Write
from tests.support import refused


def begin(body, header="*** Update File: f\n"):
    return f"*** Begin Patch\n{header}{body}*** End Patch\n"


def diff(body):
    return f"--- a/f\n+++ b/f\n{body}"


TWICE = "def a():\n    x\ndef b():\n    x\n"
SECOND = "def a():\n    x\ndef b():\n    y\n"
NO_NEWLINE = "\\ No newline at end of file\n"

APPLIES = {
    "an addition under its anchor": ("[a]\nx\n[b]\n", begin("@@ [a]\n+k\n"), "[a]\nk\nx\n[b]\n"),
    "an addition with no anchor": ("a\n", begin("@@\n+b\n"), "a\nb\n"),
    "an addition after an open line": ("a", begin("@@\n+b\n"), "a\nb"),
    "stacked anchors": (
        "class A:\n def f():\n  1\nclass B:\n def f():\n  1\n",
        begin("@@ class B:\n@@  def f():\n-  1\n+  2\n"),
        "class A:\n def f():\n  1\nclass B:\n def f():\n  2\n",
    ),
    "an anchor that is cut short": (TWICE, begin("@@ def b\n-    x\n+    y\n"), SECOND),
    "an anchor repeated as context": (
        TWICE,
        begin("@@ def b():\n def b():\n-    x\n+    y\n"),
        SECOND,
    ),
    "the end of the file": (TWICE, begin("@@\n-    x\n+    y\n*** End of File\n"), SECOND),
    "numbers in the other format": (TWICE, begin("@@ -4 +4 @@\n-    x\n+    y\n"), SECOND),
    "a line number": (TWICE, diff("@@ -4 +4 @@\n-    x\n+    y\n"), SECOND),
    "a heading": (TWICE, diff("@@ -9 +9 @@ def b():\n-    x\n+    y\n"), SECOND),
    "numbers that are all off by two": (
        "0\n0\na\nx\nb\nx\n",
        diff("@@ -1 +1 @@\n-a\n+A\n@@ -4 +4 @@\n-x\n+y\n"),
        "0\n0\nA\nx\nb\ny\n",
    ),
    "one new line too many in the counts": (
        "a\nb\nc\nd\n",
        diff("@@ -1,2 +1,4 @@\n a\n+x\n b\n"),
        "a\nx\nb\nc\nd\n",
    ),
    "one old line too many in the counts": (
        "a\nb\nc\nd\ne\n",
        diff("@@ -1,4 +1,2 @@\n a\n-b\n c\n"),
        "a\nc\nd\ne\n",
    ),
    "no first @@": ("a\n", begin("-a\n+b\n"), "b\n"),
    "hunks out of order": ("a\nb\nc\n", begin("@@\n-c\n+C\n@@\n-a\n+A\n"), "A\nb\nC\n"),
    "hunks that share context": (
        "a\nb\nc\n",
        diff("@@\n-a\n+A\n b\n@@\n b\n-c\n+C\n"),
        "A\nb\nC\n",
    ),
    "wrong counts in a fence": (
        "p\nq\n",
        "Here it is:\n```diff\n" + diff("@@ -7,9 +7,1 @@\n p\n+r\n+s\n q\n") + "```\nDone.",
        "p\nr\ns\nq\n",
    ),
    "a heredoc": ("a\n", "apply_patch <<'EOF'\n" + begin("-a\n+b\n") + "EOF\n", "b\n"),
    "indented as a whole": ("a\n", "    --- a/f\n    +++ b/f\n    @@\n    -a\n    +b\n", "b\n"),
    "a fence in the file": ("```\na\n", diff("@@ -1,2 +1,2 @@\n ```\n-a\n+b\n"), "```\nb\n"),
    "blank context with no space": ("a\n\nb\n", diff("@@\n a\n\n-b\n+c\n"), "a\n\nc\n"),
    "a trailing blank line": ("k\n\n", begin("@@\n-k\n+K\n"), "K\n\n"),
    "a blank line that is not there": ("k\n", begin("@@\n-k\n+K\n \n"), "K\n"),
    "no final newline in the patch": ("a\n", diff("@@ -1 +1 @@\n-a\n+b"), "b\n"),
    "no final newline in the file": ("a\nb", begin("@@\n-b\n+B\n"), "a\nB"),
    "an open last line goes": ("a\nb", begin("@@\n a\n-b\n"), "a"),
    "a final newline comes": ("a", diff(f"@@ -1 +1 @@\n-a\n{NO_NEWLINE}+a\n"), "a\n"),
    "a final newline goes": ("a\n", diff(f"@@ -1 +1 @@\n-a\n+a\n{NO_NEWLINE}"), "a"),
    "lines that look like headers": (
        "-- a\nb\n",
        diff("@@ -1,2 +1,2 @@\n--- a\n+++ c\n b\n"),
        "++ c\nb\n",
    ),
    "CRLF in the file": ("x\r\nz\r\n", begin("@@\n x\n+y\n z\n"), "x\r\ny\r\nz\r\n"),
    "CRLF in the file, by number": ("x\r\n", diff("@@ -1,0 +2 @@\n+y\n"), "x\r\ny\r\n"),
    "CRLF in the patch": ("x\nz\n", diff("@@\n x\n+y\n").replace("\n", "\r\n"), "x\ny\nz\n"),
    "mixed endings": ("a\r\nb\nc\r\n", begin("@@\n a\n-b\n+B\n c\n"), "a\r\nB\nc\r\n"),
    "a BOM": ("\ufeffa\n", diff("@@ -1 +1 @@\n-a\n+b\n"), "\ufeffb\n"),
    "a form feed": ("a\fb\nc\n", diff("@@ -2 +2 @@\n-c\n+d\n"), "a\fb\nd\n"),
    "no prefixes, and dates": (
        "a\n",
        "--- f.orig\t2024-01-02 03:04:05 +0000\n+++ f\t2024-01-02 03:04:06 +0000\n@@\n-a\n+b\n",
        "b\n",
    ),
    "two trees": (
        "a\n",
        "diff -ru old/f new/f\n--- old/f\n+++ new/f\n@@ -1 +1 @@\n-a\n+b\n",
        "b\n",
    ),
    "a mail": (
        "a\n",
        "Subject: x\n\n---\n f | 2 +-\n\n" + diff("@@ -1 +1 @@\n-a\n+b\n") + "-- \n2.39.5\n",
        "b\n",
    ),
    "prose with a rule": ("a\n", diff("@@ -1 +1 @@\n-a\n+b\n\nChanges:\n---\nDone"), "b\n"),
    "a closing fence alone": ("a\n", diff("@@\n-a\n+b\n```\n"), "b\n"),
    "a fence that lacks its space": ("a\n```\n b\n", diff("@@\n-a\n+A\n```\n- b\n"), "A\n```\n"),
    "the same, counted, in a fence": (
        "a\n```\n b\n",
        "```diff\n" + diff("@@ -1,3 +1,3 @@\n-a\n+A\n```\n- b\n+ B\n") + "```\n",
        "A\n```\n B\n",
    ),
    "EOF that lacks its space, in a heredoc": (
        "a\nEOF\n b\n",
        "patch <<'EOF'\n" + diff("@@ -1,3 +1,2 @@\n-a\n+A\nEOF\n- b\n") + "EOF\n",
        "A\nEOF\n",
    ),
    "an anchor in a unified diff": (TWICE, diff("@@ ... @@ def b():\n-    x\n+    y\n"), SECOND),
    "stacked anchors in a unified diff": (
        "A\n f\n  1\nB\n f\n  1\n",
        diff("@@ B\n@@ f\n-  1\n+  2\n"),
        "A\n f\n  1\nB\n f\n  2\n",
    ),
    "a change after a hunk of context": (
        TWICE,
        begin("@@\n def a():\n     x\n def b():\n@@\n-    x\n+    y\n"),
        SECOND,
    ),
    "indented under an item": (
        "a\n",
        "1. Do:\n   ```\n   --- f\n   +++ f\n   -a\n   +b\n   ```",
        "b\n",
    ),
    "both kinds of header": ("a\n", begin(diff("@@\n-a\n+b\n")), "b\n"),
    "a decorated name": ("a\n", begin("-a\n+b\n", "*** Update File: `f` ***\n"), "b\n"),
    "an addition under a heading": ("[a]\nx\n", diff("@@ [a]\n+k\n"), "[a]\nk\nx\n"),
    "an addition after a hunk of context": ("a\nb\n", begin("@@\n a\n@@\n+k\n"), "a\nk\nb\n"),
    "an added line that is bare": ("a\nb\n\n", begin("@@ a\n+1\n\n+2\n"), "a\n1\n\n2\nb\n\n"),
    "context with no space": ("import os\n", diff("@@\n+#!\nimport os\n"), "#!\nimport os\n"),
    "an addition at the top among others": (
        "a\nb\n",
        diff("@@ -1 +1 @@\n-b\n+B\n@@ -0,0 +1 @@\n+top\n"),
        "top\na\nB\n",
    ),
    "counts past the file's end": ("a\nb\n", diff("@@ -1,9 +1,9 @@\n-a\n+A\n"), "A\nb\n"),
    "counts a little high": (
        "a\n1\n2\n3\n4\n5\n",
        diff("@@ -1,5 +1,6 @@\n-a\n+A\n 1\n 2\n 3\n"),
        "A\n1\n2\n3\n4\n5\n",
    ),
    "counts too high in a fence": (
        "a\nb\nc\n",
        "```\n" + diff("@@ -1,3 +1,5 @@\n-a\n+A\n b\n```"),
        "A\nb\nc\n",
    ),
    "blank context trimmed": ("a\nb\n\nc\n", diff("@@ -1,3 +1,3 @@\n-a\n+A\n b"), "A\nb\n\nc\n"),
    "one file twice": ("a\n", diff("@@\n-a\n+b\n") + diff("@@\n-b\n+c\n"), "c\n"),
}


@pytest.mark.parametrize("case", APPLIES)
def test_a_patch_changes_its_lines_and_no_others(project, ws, case):
    before, patch, after = APPLIES[case]
    project.write({"f": before})
    changeset = ws.changes.make([Patch(patch)])
    assert (project.files(), changeset.warnings) == ({"f": after.encode()}, ())


CLASSES = "class A:\n def f():\n  x\nclass B:\n def e():\n  x\n  m\n def f():\n  x\nclass C:\n  x\n"
X_TO_Y, M_TO_N = "-  x\n+  y\n", "-  m\n+  n\n"
#: A file, a patch, and the numbers of the lines that are to become `y`.
ORDERED = {
    "the first place that follows": (CLASSES, begin(f"@@\n{M_TO_N}@@\n{X_TO_Y}"), [9]),
    "one after the other": (CLASSES, begin(f"@@\n{M_TO_N}" + f"@@\n{X_TO_Y}" * 2), [9, 11]),
    "the anchor that follows": (CLASSES, begin(f"@@\n{M_TO_N}@@ def f():\n{X_TO_Y}"), [9]),
    "an anchor around both": (CLASSES, begin(f"@@\n{M_TO_N}@@ class B:\n{X_TO_Y}"), [9]),
    "an anchor further up": (CLASSES, begin(f"@@\n{M_TO_N}@@ class A:\n{X_TO_Y}"), [3]),
    "further up in its block": (CLASSES, begin(f"@@\n{M_TO_N}@@ def e():\n{X_TO_Y}"), [6]),
    "an addition": (CLASSES, begin(f"@@\n{M_TO_N}@@ def f():\n+  y\n"), [9]),
    "the only order that works": ("  x\n  m\n  x\n", begin(f"@@\n{X_TO_Y}@@\n{M_TO_N}"), [1]),
    "the same hunk for each place": ("  x\n  x\n", begin(f"@@\n{X_TO_Y}" * 2), [1, 2]),
    "a near fit that follows": ("  x\n  m\n  x \n", begin(f"@@\n{M_TO_N}@@\n{X_TO_Y}"), [3]),
    "the same with no numbers": ("  x\n  m\n  x \n", diff(f"@@\n{M_TO_N}@@\n{X_TO_Y}"), [3]),
    "the same with wrong numbers": (
        "  x\n  m\n  x \n",
        diff(f"@@ -20 +20 @@\n{M_TO_N}@@ -30 +30 @@\n{X_TO_Y}"),
        [3],
    ),
    "numbers out of order": (CLASSES, diff(f"@@ -7 +7 @@\n{M_TO_N}@@ -3 +3 @@\n{X_TO_Y}"), [3]),
}


@pytest.mark.parametrize("case", ORDERED)
def test_a_hunk_is_looked_for_after_the_one_before(project, ws, case):
    before, patch, expected = ORDERED[case]
    project.write({"f": before})
    ws.changes.make([Patch(patch)])
    lines = project.files()["f"].splitlines()
    assert [number for number, line in enumerate(lines, 1) if line == b"  y"] == expected


@pytest.mark.parametrize(
    ("before", "patch", "reason"),
    [
        ("  x\n  x\n  m\n", begin(f"@@\n{M_TO_N}@@\n{X_TO_Y}"), "lines 1, 2"),
        ("  x\n  x\n  m\n", begin(f"@@\n{X_TO_Y}@@\n{M_TO_N}"), "lines 1, 2"),
        ("  m\n  x \n  x\n", begin(f"@@\n{M_TO_N}@@\n{X_TO_Y}"), "points to line 2"),
        (CLASSES, diff(f"@@\n{M_TO_N}@@\n{X_TO_Y}"), "lines 9, 11"),
        ("[a]\nx\nm\nx\n", begin("@@ [a]\n-m\n+n\n@@ [a]\n-x\n+y\n"), "lines 2, 4"),
    ],
)
def test_a_place_that_the_order_does_not_settle_is_refused(project, ws, before, patch, reason):
    project.write({"f": before})
    with refused("PATCH_FAILED", reason):
        ws.changes.make([Patch(patch)])


@pytest.mark.parametrize("has_ids", [True, False])
def test_a_real_diff_that_is_cut_anywhere_is_refused(project, ws, has_ids):
    old = [f"line {n}\n" for n in range(30)]
    project.git_init({"f": "".join(old)})
    new = [*old[:4], "a\n", "b\n", *old[5:10], *old[12:25], "c\n", *old[25:29], "d\n"]
    project.write({"f": "".join(new)})
    lines = project.git("diff").decode().splitlines(keepends=True)
    project.write({"f": "".join(old)})
    lines = lines if has_ids else lines[2:]
    patch, ends = "".join(lines), list(accumulate(map(len, lines)))
    cuts = {end - less for end in ends for less in (0, 1, 4)} - {len(patch), len(patch) - 1}
    if not has_ids:
        # Nothing then shows a cut between two hunks.
        cuts -= {patch.rindex("@@ -"), patch.rindex("@@ -") - 1}
    for cut in cuts:
        with refused("PATCH_FAILED"):
            ws.changes.preview([Patch(patch[:cut])])
    ws.changes.make([Patch(patch)])
    assert project.files()["f"].decode() == "".join(new)


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_a_patch_keeps_the_encoding(project, ws, encoding):
    project.write({"f": "é\nx\n".encode(encoding)})
    ws.changes.make([Patch(diff("@@\n é\n-x\n+y\n"))])
    assert project.files() == {"f": "é\ny\n".encode(encoding)}


@pytest.mark.parametrize(
    ("context", "difference"), [("it\u2019s  ", "trailing white"), ("it's", "style of quotes")]
)
def test_context_may_differ_a_little_and_keeps_its_own_bytes(project, ws, context, difference):
    project.write({"f": "it\u2019s \nx\n"})
    changeset = ws.changes.make([Patch(begin(f"@@\n {context}\n-x\n+y\n"))])
    assert difference in changeset.warnings[0]
    assert project.files() == {"f": "it\u2019s \ny\n".encode()}


FAILS = {
    "prose": ("no hunks here", "no change to a file"),
    "nothing": ("", "no change to a file"),
    "headers alone": (diff("") + diff("@@\n-a\n"), "has no change to it"),
    "context alone": (diff("@@\n     x\n"), "has no change"),
    "a hunk alone": ("@@ -1 +1 @@\n-a\n+b\n", "has no `---`"),
    "cut off": ("*** Begin Patch\n*** Update File: f\n@@\n-a\n", "cut off"),
    "no beginning": ("*** Update File: f\n@@\n-a\n*** End Patch\n", "needs a"),
    "an unknown marker": (begin("*** Rename File: g\n"), "not a known marker"),
    "two places": (begin("@@\n-    x\n+    y\n"), r"f, hunk 1: it fits in 2 places \(lines 2, 4\)"),
    "two places, and a wrong number": (diff("@@ -3 +3 @@\n-    x\n+    y\n"), "2 places"),
    "two loose places": (diff("@@ -2 +2 @@\n-    x \n+    y\n"), "trailing white space, and in 2"),
    "other indentation": (begin("@@\n def b():\n-\tx\n+\ty\n"), "spaces where yours has tabs"),
    "the second hunk": (
        begin("@@\n-def a():\n+def A():\n@@\n-def bee():\n+def c():\n"),
        r"(?s)f, hunk 2: .*nearest text is at line 3.*def b\(\):",
    ),
    "a missing anchor": (begin("@@ def z():\n-    x\n"), "anchor 'def z"),
    "above its anchor": (begin("@@ def b():\n-def a():\n"), "not below its anchor"),
    "applied already": (diff("@@\n def a():\n-    w\n+    x\n"), "already has its new lines"),
    "overlapping hunks": (diff("@@\n-def a():\n+1\n@@\n-def a():\n+2\n"), "the same lines"),
    "past the end": (diff("@@ -9,0 +10 @@\n+z\n"), "only 4 lines"),
    "a new file's bare line": (begin("+a\nb\n", "*** Add File: g\n"), "must begin with"),
    "two names": ("--- a/f\n+++ b/g\n@@\n-def a():\n", "name two files"),
    "a deletion of other lines": ("--- a/f\n+++ /dev/null\n@@ -1 +0,0 @@\n-def a():\n", "not show"),
    "binary": (
        "diff --git a/p.png b/p.png\nindex 1..2 100644\nGIT binary patch\nliteral 1\nIcmZ?\n",
        "p.png is binary",
    ),
    "binary, not shown": ("Binary files a/p.png and b/p.png differ\n", "p.png is binary"),
    "a submodule": ("diff --git a/s b/s\nindex 1..2 160000\n", "submodule"),
    "a new file with no marks": ("--- /dev/null\n+++ b/n\n@@ -0,0 +1 @@\nhi\n", "has no change"),
    "a last line with no mark": (diff("@@ -1 +1,3 @@\n def a():\n+d\ne\n"), "not in the file"),
    "changes after a fence": ("```\n" + diff("@@\n-def a():\n+A\n```\n-def b():\n"), "in no hunk"),
    "changes after the end": (begin("@@\n-def a():\n+A\n") + "@@\n-def b():\n", "is not between"),
    "counted lines with no mark": (
        "--- /dev/null\n+++ b/n\n@@ -0,0 +1,4 @@\n+import os\n\ndef f():\n    return 1\n",
        "counts 'def f.*must begin with",
    ),
    "a new file's fence with no mark": (
        "--- /dev/null\n+++ b/n\n@@\n+Run:\n```\nmake\n```\n",
        "must begin with",
    ),
    "changes with no hunk": ("diff --git a/n b/n\nnew file mode 100644\n+hi\n", "is in no hunk"),
    "half a header": (diff("@@ -1 +1 @@\n-def a():\n+A\n+++ b/n\n@@\n+n\n"), "is in no hunk"),
    "cut off after a header": (
        "diff --git a/n b/n\nnew file mode 100644\nindex 0000000..d00491f\n",
        "cut off",
    ),
    "above its heading": (diff("@@ -7 +7 @@ def b():\n-def a():\n+A\n"), "not below 'def b"),
    "a new file's hunk": (diff("@@ -0,0 +1 @@\n+whole\n"), "f exists, but"),
    "prose or a new line": (diff("@@\n def a():\n+c\n\nd\n"), "'d' could be prose, or"),
    "cut in an addition": (diff("@@ -1,9 +1,30 @@\n-def a():\n+def f(x, "), "says 9 and 30"),
    "cut before an addition at the end": (
        diff("@@ -3,2 +3,3 @@\n-def b():\n+def c():\n     x\n"),
        "cut off",
    ),
    "cut in a deletion": (diff("@@ -1,4 +0,0 @@\n-def a():\n"), "cut off"),
    "cut in a new file": ("--- /dev/null\n+++ b/n\n@@ -0,0 +1,3 @@\n+a\n", "cut off"),
    "cut, and then fenced": (diff("@@ -1 +1,3 @@\n def a():\n+c\n```\n"), "cut off"),
    "cut in a fence": ("```diff\n" + diff("@@\n-def a():\n+def"), "fence is never closed"),
    "cut before a change": (diff("@@\n-def a():\n+A\n@@\n def b():\n"), "cut off"),
    "cut in a header": (diff("@@ -1 +1 @@\n-def a():\n+A\ndiff --g"), "cut off"),
    "cut in a name": ("diff --git a/f b/f\n--- a/f\n+++ b", "cut off"),
    "cut in a new name": ("diff --git a/f b/good\nrename from f\nrename to go", "cut off"),
    "cut before a new name": ("diff --git a/f b/g\nrename from f\n", "cut off"),
    "cut before a new file's lines": ("--- /dev/null\n+++ b/n\n", "cut off"),
    "cut in git's first line": ("diff --git a/f b/g", "cut off"),
    "cut after a rename": (
        "diff --git a/f b/g\nsimilarity index 80%\nrename from f\nrename to g\n",
        "cut off",
    ),
    "a merge": ("diff --cc f\nindex 1,2..3\n", "merge"),
}


@pytest.mark.parametrize("case", FAILS)
def test_a_patch_that_is_not_clear_is_refused_with_the_reason(project, ws, case):
    patch, reason = FAILS[case]
    project.write({"f": TWICE})
    with refused("PATCH_FAILED", reason):
        ws.changes.make([Write("other", ""), Patch(patch)])
    assert project.files() == {"f": TWICE.encode()}


@pytest.mark.parametrize(
    ("patch", "code"),
    [
        (begin("+x\n", "*** Add File: f\n"), "ALREADY_EXISTS"),
        (begin("*** Move to: g\n"), "ALREADY_EXISTS"),
        (begin("", "*** Delete File: missing\n"), "NOT_FOUND"),
        (begin("", "*** Delete File: d\n"), "INVALID_INPUT"),
        (begin("+x\n", "*** Add File: ../out\n"), "PATH_DENIED"),
        (begin("+x\n", "*** Add File: .git/hooks/pre-commit\n"), "PATH_DENIED"),
        (begin("*** Move to: .env\n"), "PATH_DENIED"),
        ("diff --git a/.env b/copy\ncopy from .env\ncopy to copy\n", "PATH_DENIED"),
        ("diff --git a/l b/l\nnew file mode 120000\n", "PATH_DENIED"),
    ],
)
def test_a_patch_obeys_the_rules_of_every_change(project, ws, patch, code):
    project.write({"f": "", "g": "", "d/h": "", ".env": "KEY=1\n"})
    before = project.snapshot()
    with refused(code):
        ws.changes.make([Patch(patch)])
    assert project.snapshot() == before


@pytest.mark.parametrize(
    "patch", [begin("@@ def a():\n-  1\n+  9\n"), diff("@@ -2 +2 @@\n-  1\n+  9\n")]
)
def test_an_exact_fit_elsewhere_does_not_win_over_the_place_that_is_named(project, ws, patch):
    project.write({"f": "def a():\n  1 \ndef b():\n  1\n"})
    with refused("PATCH_FAILED", "fits at line 4, but points to line 2"):
        ws.changes.make([Patch(patch)])


@pytest.mark.parametrize("lost", ["- * old\n+ * new\n", "- * old\n", "+ * new\n", "----\n"])
def test_a_change_outside_a_hunk_does_not_pass_for_a_list(project, ws, lost):
    project.write({"f": "a\nb\n/**\n * old\n */\n---\n"})
    with refused("PATCH_FAILED", "is in no hunk"):
        ws.changes.make([Patch(diff(f"@@ -1,2 +1,2 @@\n-a\n+A\n b\n...\n /**\n{lost}  */\n"))])


@pytest.mark.parametrize("wrap", [begin, diff])
@pytest.mark.parametrize("lead", ["@@ def b():\n", "@@\n def b():\n@@\n"])
def test_a_hunk_never_lands_above_what_leads_to_it(project, ws, wrap, lead):
    project.write({"f": "def a():\n    r = 1\ndef b():\n    r = 3\n"})
    with refused("PATCH_FAILED", "not below its anchor, but at line 2"):
        ws.changes.make([Patch(wrap(f"{lead}-    r = 1\n+    r = 2\n"))])


@pytest.mark.parametrize(
    ("hunks", "after", "warning"),
    [
        ("@@ -1 +1 @@\n-a\n+A\n\nChanges:\n- a\n- more\n", "A\nb\n", "'- a' on was taken for"),
        ("@@\n+c\n b\n\nd\n", "a\nc\nb\n", "'d' on was taken for prose"),
        ("@@ nowhere\n-a\n+A\n", "A\nb\n", "has no line 'nowhere'"),
    ],
)
def test_text_that_is_passed_over_is_named(project, ws, hunks, after, warning):
    project.write({"f": "a\nb\n"})
    assert warning in ws.changes.make([Patch(diff(hunks))]).warnings[0]
    assert project.files() == {"f": after.encode()}


@pytest.mark.parametrize(
    ("patch", "after"),
    [
        (
            "--- old/n\t1970-01-01 00:00:00 +0000\n+++ new/n\t2024-01-01\n@@ -0,0 +1 @@\n+n\n",
            ["b/x", "n", "x"],
        ),
        ("--- b/x\n+++ /dev/null\n", ["x"]),
        ("diff --git a/x b/x.dev\n--- a/x\n+++ b/x.dev\n@@\n-1\n+2\n", ["b/x", "x.dev"]),
    ],
)
def test_the_right_file_is_meant(project, ws, patch, after):
    project.write({"x": "1\n", "b/x": "1\n"})
    ws.changes.make([Patch(patch)])
    assert sorted(project.files()) == after


@pytest.mark.parametrize(
    "command", ["format-patch --stdout --no-signature", "log -p --stat --reverse"]
)
def test_a_series_of_commits_applies_in_order(project, ws, command):
    project.git("init")
    body = "".join(f"line {n}\n" for n in range(20))
    for files in ({"f": body}, {"f": f"{body}more\n"}, {"g": f"{body}more\n"}, {"n": "new\n"}):
        project.write(files)
        project.git("add", "-A")
        project.git("commit", "-m", "Do it\n\n-v is new, and\n+1 for that")
    patch, after = project.git(*command.split(), "-C", "-C", "-3").decode(), project.files()
    project.git("reset", "--hard", "HEAD~3")
    ws.changes.make([Patch(patch)])
    assert project.files() == after


def test_one_patch_adds_deletes_and_moves(project, ws):
    project.write({"gone": b"\0binary", "my file": "a\n", "bare": "b\n"})
    before = project.snapshot()
    sections = [
        "*** Add File: d/new\n+1\n\n+3\n",
        "*** Add File: empty\n",
        "*** Delete File: gone\n",
        "*** Update File: my file\n*** Move to: d/moved\n@@\n-a\n+A\n",
        "*** Update File: bare\n*** Move to: renamed\n",
    ]
    ws.changes.make([Patch(begin("".join(sections), ""))])
    assert project.files() == {
        "d/new": b"1\n\n3\n",
        "empty": b"",
        "d/moved": b"A\n",
        "renamed": b"b\n",
    }
    ws.changes.undo()
    assert project.snapshot() == before


@pytest.mark.parametrize("end", ["@@ -0,0 +0,0 @@\n", "```\n"])
def test_an_empty_file_can_be_added_last(project, ws, end):
    ws.changes.make([Patch(f"--- /dev/null\n+++ b/n\n{end}")])
    assert project.files() == {"n": b""}


def test_all_that_git_writes_applies(project, ws):
    body = "".join(f"line {n}\n" for n in range(20))
    old = {"mode": "m\n", "emptied": "e\n", "empty": "", "d/last": "x", 'año "1"\t.md': body}
    project.write({**old, "file then folder": "f\n", "source": body.upper()})
    project.git("init")
    project.git("add", "-A")
    project.git("commit", "-m", "old")
    before = project.snapshot()
    project.git("rm", "empty", "d/last", "file then folder")
    project.git("mv", 'año "1"\t.md', "año 2.md")
    project.write({"año 2.md": body + "more", "emptied": "", "new empty": "", "run": "#!\n"})
    project.write({"file then folder/inner": "i\n", "copy": body.upper() + "!\n"})
    for name in ("mode", "run"):
        (project.root / name).chmod(0o755)
    project.git("add", "-A")
    patch = project.git("diff", "--cached", "-C", "--find-copies-harder").decode()
    assert all(header in patch for header in ("copy from", "rename from", "old mode", '"a/a\\303'))

    def tree():
        return {name: node for name, node in project.snapshot().items() if name[:4] != ".git"}

    after = tree()
    project.git("reset", "--hard")
    ws.changes.make([Patch(patch)])
    assert tree() == after
    ws.changes.undo()
    assert tree() == {name: node for name, node in before.items() if name[:4] != ".git"}
