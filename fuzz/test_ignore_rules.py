"""For any nested rule sets, the files that we show are the files that git shows."""

import os

from hypothesis import given, settings
from hypothesis import strategies as st

from fuzz.scratch import examples, scratch_project
from jujucore.fs import Kind, WorkspaceFS
from jujucore.tree import Tree

FOLDERS = ["", "a/", "b/", "a/b/", "a/a/", "a/b/c/", "é/"]
NAMES = ["k.log", "K.LOG", "ab", "x", "é.txt", "#x", "!x", "s ", "a b", "[x]", "*", "-"]
FILES = [folder + name for folder in FOLDERS for name in NAMES]

names = st.sampled_from(
    ["a", "b", "c", "x", "é", "k.log", "ab", "*", "**", "*.log", "?", "??", "??.txt", "a*", "*b"]
    + [
        "[ab]",
        "[!a]",
        "[^a-b]*",
        "[a-]",
        "[]x]",
        "[z-a]",
        "[[:upper:]]*",
        "[[:bogus:]]",
        "[",
        "***",
    ]
    + [r"\#x", "#x", r"\!x", r"s\ ", "s ", "a b", r"\[x]", r"\*", "x\\", "*.*g", "*a*b*", "[+--]"]
)
rules = st.builds(
    lambda negated, anchor, parts, slash, spaces: (
        negated + anchor + "/".join(parts) + slash + spaces
    ),
    st.sampled_from(["", "", "!"]),
    st.sampled_from(["", "", "/"]),
    st.lists(names, min_size=1, max_size=3),
    st.sampled_from(["", "", "/"]),
    st.sampled_from(["", "", "", "  "]),
)
rule_files = st.builds(
    lambda bom, lines, ending: bom + ending.join(lines),
    st.sampled_from(["", "", "\ufeff"]),
    st.lists(rules, min_size=1, max_size=6),
    st.sampled_from(["\n", "\r\n"]),
)
places = st.sampled_from([".git/info/exclude", *(f"{folder}.gitignore" for folder in FOLDERS[:4])])


@settings(max_examples=examples(quick=25))
@given(
    st.dictionaries(places, rule_files, min_size=1),
    st.lists(st.sampled_from(FILES), max_size=2),
)
def test_the_tree_agrees_with_git(rule_sets, tracked):
    with scratch_project() as project:
        project.git("init", "-q", "--template=")
        project.write(dict.fromkeys(FILES, "") | rule_sets)
        if tracked:
            project.git("--literal-pathspecs", "add", "-f", "--", *tracked)
        listed = project.git("ls-files", "-coz", "--exclude-standard").split(b"\0")[:-1]

        with WorkspaceFS(project.root) as fs:
            ours = [path for path, kind in Tree(fs).walk() if kind is Kind.FILE]

        assert ours == sorted(map(os.fsdecode, listed))
