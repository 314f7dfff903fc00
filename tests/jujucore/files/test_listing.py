import pytest

from tests.support import refused

NAMES = [".hidden.py", "a.py", "app/[id]/p.ts", "app/i/p.ts", "src/b.py", "src/c.tsx", "src/x/d.py"]


@pytest.mark.parametrize(
    ("pattern", "found"),
    [
        ("*.py", [".hidden.py", "a.py"]),
        ("**/*.py", [".hidden.py", "a.py", "src/b.py", "src/x/d.py"]),
        ("./src/*.{py,tsx}", ["src/b.py", "src/c.tsx"]),
        ("src/**", ["src/b.py", "src/c.tsx", "src/x/d.py"]),
        ("src/[!b].*", ["src/c.tsx"]),
        ("app/[id]/p.ts", ["app/[id]/p.ts", "app/i/p.ts"]),
        (r"app/\[id\]/*", ["app/[id]/p.ts"]),
        ("?.PY", []),
        ("[", []),
        ("*a" * 40 + "*b", []),
    ],
)
def test_globs(project, ws, pattern, found):
    project.write(dict.fromkeys([*NAMES, "a" * 200], ""))
    assert list(ws.files.glob(pattern).paths) == found


def test_a_glob_starts_from_its_folder_and_never_leaves(project, ws):
    project.write(dict.fromkeys(NAMES, ""))
    assert ws.files.glob("*.py", "src").paths == ("src/b.py",)
    assert "**/d.py" in ws.files.glob("d.py").warnings[0]
    for pattern in ("../*", "/etc/*"):
        with refused("PATH_DENIED"):
            ws.files.glob(pattern)
    with refused("LIMIT_EXCEEDED"):
        ws.files.glob("{a,b}" * 30)


def test_an_ignored_match_is_mentioned(project, ws):
    project.write({".gitignore": "PLAN.txt\n*.log\n", "PLAN.txt": "plan", "a.log": ""})
    found = ws.files.glob("**/*.txt")
    assert found.paths == ()
    assert found.warnings == (
        "These ignored paths were left out (includeIgnored shows them): PLAN.txt.",
    )
    assert ws.files.read("PLAN.txt").content == "plan"


def test_a_listing_gives_types_and_sizes_to_a_depth(project, ws):
    project.write({"a": "123", "d/e/f": "", ".env": "", ".git/x": ""})
    (project.root / "link").symlink_to("d")
    rows = [(entry.path, entry.type, entry.size) for entry in ws.files.list().entries]
    folders = [("d", "directory", None), ("d/e", "directory", None)]
    assert rows == [("a", "file", 3), *folders, ("link", "symlink", None)]
    assert [entry.path for entry in ws.files.list("d", depth=1).entries] == ["d/e"]
    assert [entry.path for entry in ws.files.list("a").entries] == ["a"]
