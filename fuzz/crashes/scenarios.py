"""What is there, what is asked for, and what else happens before the owner comes back."""

from typing import NamedTuple

from hypothesis import strategies as st

from fuzz.crashes.trees import Thing
from jujucore import Create, Delete, MakeDirectory, Move, Patch, ReplaceExact, Write
from jujucore.fs import Kind, paths

PATHS = ["a", "b", "d", "d/a", "d/e", "d/e/f", "a/b", "g/h", "m.py"]
NEW_PATHS = ["d/mine", "g/mine", "d/e/mine", "D/mine", "D", "A"]
TEXTS = ["", "1\n", "2\n", "longer than a row\n", "also longer than a row\n"]
SEEDS = st.integers(0, 999)
TAGGED = (("user.tag", b"kept"),)


class Scenario(NamedTuple):
    tree: dict
    operations: list
    #: "plan", "undo" (of the operations), "direct" (an edit that could well apply twice), or
    #: "rewind" (from the later tree).
    action: str = "plan"
    #: What a person does between the crash and the recovery: bytes, a mode, or None to delete.
    edits: tuple = ()
    settlement: str = "revert"
    recovery: str = "manual"
    #: What another program makes of the tree before a rewind.
    later: dict | None = None
    folds_case: bool = False
    renames_exclusively: bool = True
    exchanges: bool = True
    longest_write: int = 999


def file(text, mode=0o644, xattrs=()):
    return Thing(Kind.FILE, text.encode(), mode, xattrs)


def folder(mode=0o755, xattrs=()):
    return Thing(Kind.DIRECTORY, b"", mode, xattrs)


#: One of each kind of step.
EVERYTHING = Scenario(
    tree={
        "a": file("longer than a row\n", 0o755, TAGGED),
        "b": file("1\n"),
        "d": folder(0o750, TAGGED),
        "d/a": file("2\n", 0o600),
        "d/link": Thing(Kind.SYMLINK, b"../a"),
        "m.py": file("x = 1\n"),
    },
    operations=[
        Write("a", "2\n"),
        Move("m.py", "g/h"),
        Delete("b"),
        Create("b/a", ""),
        Delete("d", recursive=True),
    ],
)


_OBJECT = ".git/objects/ab/" + "c" * 38
_IN_BOTH = {
    ".gitignore": file("*.db\n"),
    ".git": folder(),
    ".git/objects": folder(),
    ".git/refs": folder(),
    ".git/refs/heads": folder(),
}
#: One of each kind of thing that the timeline keeps.
PROJECT = {
    **_IN_BOTH,
    ".env": file("KEY=hunter22\n", 0o600),
    ".git/HEAD": file("ref: refs/heads/main\n"),
    ".git/objects/ab": folder(),
    _OBJECT: file("commit", 0o444),
    ".git/refs/heads/main": file(f"ab{'c' * 38}\n"),
    "a": file("1\n", 0o755, TAGGED),
    "d": folder(0o750),
    "dev.db": file("row 1...row 2...row 3...row 4\n"),
    "gone": folder(0o500),
    "gone/link": Thing(Kind.SYMLINK, b"../a"),
    "opened": folder(0o555),
    "opened/a": file("1\n"),
    "shut": folder(0o555),
    "shut/a": file("2\n", 0o444),
}
DAMAGED = {
    **_IN_BOTH,
    ".git/HEAD": file("ref: refs/heads/new\n"),
    "a": file("2\n"),
    "d": folder(0o555),
    "d/new": file("3\n"),
    "dev.db": file("row 1...dropped.row 3...row 4\n"),
    "opened": folder(0o755),
    "shut": folder(0o555),
    "shut/a": file("3\n", 0o444),
}
REWIND = Scenario(PROJECT, [], "rewind", later=DAMAGED)


@st.composite
def trees(draw, folder_modes=(0o755, 0o750, 0o700)):
    xattrs = st.sampled_from([(), (), TAGGED])
    files = st.builds(file, st.sampled_from(TEXTS), st.sampled_from([0o644, 0o755, 0o600]), xattrs)
    folders = st.builds(folder, st.sampled_from(folder_modes), xattrs)
    things = files | files | folders | st.just(Thing(Kind.SYMLINK, b"../a"))
    tree = {}
    for path in sorted(draw(st.sets(st.sampled_from(PATHS), min_size=2, max_size=5))):
        for parent in reversed(list(paths.parents(path))[:-1]):
            if parent not in tree or tree[parent].kind is not Kind.DIRECTORY:
                tree[parent] = draw(folders)
        tree[path] = draw(things)
    return tree


def operations(existing):
    """Some will not fit the tree, and are then left out."""
    old, new = st.sampled_from(sorted(existing)), st.sampled_from(PATHS)
    modes = "diff --git a/{0} b/{0}\nold mode 100644\nnew mode 100755\n"
    return st.one_of(
        st.builds(Write, old | new, st.sampled_from(TEXTS)),
        st.builds(Move, old | old | new, new),
        st.builds(Delete, old, recursive=st.just(True)),
        st.builds(ReplaceExact, old, st.just("\n"), st.just("!\n")),
        st.builds(MakeDirectory, new),
        old.map(lambda path: Move(path, path[:-1] + path[-1].upper())),
        old.map(lambda path: Patch(modes.format(path))),
    )


@st.composite
def scenarios(draw):
    tree = draw(trees())
    edited = st.sampled_from(sorted(tree)) | st.sampled_from([*PATHS, *NEW_PATHS])
    edits = st.tuples(edited, st.sampled_from([b"typed", b"typed", None, 0o640]))
    return Scenario(
        tree=tree,
        operations=draw(st.lists(operations(tree), min_size=3, max_size=6)),
        action=draw(st.sampled_from(["plan", "plan", "undo", "undo", "direct"])),
        edits=draw(
            st.just(())
            | st.lists(edits, min_size=1, max_size=2, unique_by=lambda e: e[0].lower()).map(tuple)
        ),
        settlement=draw(st.sampled_from(["revert", "finish", "keep"])),
        recovery=draw(st.sampled_from(["manual", "manual", "auto"])),
        folds_case=draw(st.booleans()),
        renames_exclusively=draw(st.booleans()),
        exchanges=draw(st.booleans()),
        longest_write=draw(st.sampled_from([999, 12])),
    )


@st.composite
def rewinds(draw):
    tree, later = (draw(trees((0o755, 0o750, 0o700, 0o555, 0o500))) for _ in range(2))
    for path in tree.keys() & later.keys():
        # A look does not notice a change of a folder's attributes alone.
        if tree[path].kind is later[path].kind is Kind.DIRECTORY:
            later[path] = later[path]._replace(xattrs=tree[path].xattrs)
    later["made"] = file("1\n")
    return draw(scenarios())._replace(tree=tree, operations=[], action="rewind", later=later)
