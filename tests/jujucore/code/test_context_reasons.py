"""Every reason that `context_for_task` gives is true of its file."""

import ast
import re

from hypothesis import given, settings
from hypothesis import strategies as st

NAMES = ["parse", "parser", "Parsing", "date", "DateTime", "date_of", "log_file", "logFile", "h"]
PROSE = ["1h30m", "30", "quantité", "QUANTITE", "the"]
UNSPACED = ["คำนวณภาษี", "ภาษีมูลค่า", "运费不对", "订单的运费"]
PATHS = ["parse.py", "logfile.py", "date/parse.py", "date/times.py", "tests/test_parse.py"]
MODULES = {path.removesuffix(".py").replace("/", "."): path for path in PATHS}

names, words = st.sampled_from(NAMES), st.sampled_from(NAMES + PROSE + UNSPACED)
statements = st.one_of(
    st.builds("def {}():\n    return {}\n".format, names, names),
    st.builds("class {}:\n    def {}(self): ...\n".format, names, names),
    st.builds("# {} {}\n".format, words, words),
    st.builds("import {}\n".format, st.sampled_from(list(MODULES))),
)
texts = st.lists(statements, max_size=4).map("".join)
mentions = st.one_of(
    words,
    st.builds("`{}`".format, words),
    st.builds("{}.{}".format, names, names),
    st.builds("{}{}".format, st.sampled_from(["", "/srv/"]), st.sampled_from(PATHS)),
)


def declared(text):
    for node in ast.parse(text).body:
        if isinstance(node, ast.ClassDef):
            yield from (node.body[0].name, f"{node.name}.{node.body[0].name}")
        if not isinstance(node, ast.Import):
            yield node.name


def imports(files, path, other):
    """Whether it has the import, be it from the root or of a script's sibling."""
    folder = path.rpartition("/")[0]
    found = [MODULES[name] for name in re.findall("import (.*)", files[path])]
    return other in found or other in [f"{folder}/{each}" for each in found]


def is_true(reason, path, files, goal):
    labels = "path:|symbols:|text:|declares|has exactly:|imports|imported by|tested by|named like"
    if reason == "the goal names it":
        return any(each in (path, f"/srv/{path}") for each in goal.split())
    label, rest = re.fullmatch(f"({labels}) (.+?)(?: and 1 more)?", reason).groups()
    holds = {
        "path:": lambda word: word in path,
        "symbols:": lambda word: word in declared(files[path]),
        "declares": lambda word: word in declared(files[path]),
        "text:": lambda word: word in files[path],
        "has exactly:": lambda word: word in files[path] and word in goal,
        "imports": lambda other: imports(files, path, other),
        "imported by": lambda other: imports(files, other, path),
        "tested by": lambda other: imports(files, other, path),
        "named like": lambda other: other.endswith(f"test_{path.rpartition('/')[2]}"),
    }[label]
    return all(map(holds, rest.split(", ")))


@settings(max_examples=settings().max_examples // 8)
@given(
    files=st.fixed_dictionaries(dict.fromkeys(PATHS, texts)),
    goals=st.lists(
        st.lists(mentions, min_size=1, max_size=4).map(" ".join), min_size=6, max_size=6
    ),
)
def test_every_reason_is_true(project, ws, files, goals):
    project.write(files)
    for goal in goals:
        for each in ws.code.context_for_task(goal).files:
            assert each.reasons
            assert [r for r in each.reasons if not is_true(r, each.path, files, goal)] == []


def reasons(ws, goal, **more):
    return {each.path: each.reasons for each in ws.code.context_for_task(goal, **more).files}


def test_words_are_given_as_the_file_spells_them(project, ws):
    project.write({"a.py": "def log_file(date):\n    ...  # Parsed.\n", "cacheprovider.py": ""})
    assert reasons(ws, "logFile") == {"a.py": ("symbols: log_file", "declares log_file")}
    assert reasons(ws, "parsing a DateTime") == {"a.py": ("text: date, Parsed",)}
    assert reasons(ws, "caches") == {"cacheprovider.py": ("path: cacheprovider",)}


def test_a_path_in_the_goal_names_one_file(project, ws):
    project.write({"util.py": "", "a/util.py": "", "a/io.py": "", "b/io.py": ""})
    for goal, named in [("/srv/a/util.py", ["a/util.py"]), ("/lib/util.py", []), ("io.py", [])]:
        assert [p for p, said in reasons(ws, goal).items() if "the goal names it" in said] == named


def test_a_dependency_without_an_import_is_not_called_one(project, ws):
    project.write(
        {
            "go.mod": "module m\n",
            "a.go": "package m\n",
            "b.go": "package m\n",
            "Cart.java": "package p; class Cart { Price price; }\n",
            "Price.java": "package p; class Price {}\n",
        }
    )
    assert reasons(ws, "x", files=["a.go"])["b.go"] == ("in the package of a.go",)
    assert reasons(ws, "x", files=["Cart.java"])["Price.java"] == ("mentioned by Cart.java",)
    assert reasons(ws, "x", files=["Price.java"])["Cart.java"] == ("mentions a type of Price.java",)
