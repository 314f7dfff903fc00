"""Files as people save them. Each gives the clean file's result, or a message with the cause."""

import codecs
import re
import unicodedata
from collections.abc import Callable
from typing import NamedTuple

import pytest

from jujucore import Host, JujuError
from jujucore.access.profiles import ProfileCaps
from jujucore.config import load_settings


class Told(Exception):
    """What the user is told in place of a result."""


def unless(*problems):
    if any(problems):
        raise Told(" ".join(filter(None, problems)))


def settings(project):
    found = load_settings(project.state)
    return found.tool_surface, found.secret_globs, found.sandbox_hidden, found.limits.page_bytes


def caps(project):
    found = ProfileCaps(project.state)
    unless(found.problem)
    return found.of("local"), found.of("other")


def hints(project):
    ws = project.open()
    unless(*ws.project.summary().warnings)
    return ws.fs.narrowing.hints.trust, ws.fs.rules.allows("clés/a")


def portfolio(project):
    host = project.enter_context(Host(project.open(features=("automation",))))
    found = host.portfolios.read(next(project.root.iterdir()))
    return found.name, found.on_failure, [step.op for step in found.steps]


def manifest(project):
    found = project.open().project.summary()
    unless(*found.warnings)
    return found.manifests[0].name, [task.command for task in found.tasks]


def importers(project):
    project.write({"café/a.ts": "export {}", "b.ts": "import 'lib/a'"})
    ws = project.open()
    found = ws.code.analyze_impact(["café/a.ts"])
    unless(*found.limitations, *ws.project.summary().warnings)
    return [each.path for each in found.dependents]


def source(project):
    ws, name = project.open(), next(project.root.iterdir()).name
    unless(*ws.files.read(name).warnings)
    symbols = [(each.qualified_name, each.line) for each in ws.code.symbols(name).symbols]
    return symbols, [(each.line, each.column) for each in ws.files.search("café").matches]


class Sample(NamedTuple):
    text: str
    read: Callable
    result: object


SAMPLES = {
    "config.toml": Sample(
        'toolSurface = "compact"\nsecretGlobs = ["clés/*"]\nsandboxHidden = ["/a"]\n'
        "[limits]\npageBytes = 5000\n",
        settings,
        ("compact", ("clés/*",), ("/a",), 5000),
    ),
    "principals.toml": Sample(
        'default = "review"  # café\n[principals]\n"local" = "readonly"\n',
        caps,
        ("readonly", "review"),
    ),
    ".juju.json": Sample(
        '{\n"trust": "inspect",\n"secretGlobs": ["clés/*"]\n}\n', hints, ("inspect", False)
    ),
    "steps.toml": Sample(
        'name = "café"\nonFailure = "rollback"\n'
        '[[steps]]\nid = "a"\nop = "verify"\nworkspace = "."\n',
        portfolio,
        ("café", "rollback", ["verify"]),
    ),
    "package.json": Sample(
        '{\n"name": "café",\n"packageManager": "pnpm@9",\n"scripts": {"test": "jest"}\n}\n',
        manifest,
        ("café", ["pnpm run test"]),
    ),
    "pyproject.toml": Sample(
        '[project]\nname = "café"\n[tool.pytest]\n[tool.tox]\nenv_list = ["a"]\n',
        manifest,
        ("café", ["python3 -m pytest", "tox", "tox -e a"]),
    ),
    "tsconfig.json": Sample(
        '/* One,\n two */ {\n"compilerOptions": {  // "a": 1,\n'
        '"baseUrl": ".", "paths": {"lib/*": ["café/*"],},\n}}\n',
        importers,
        ["b.ts"],
    ),
    "a.py": Sample(
        'class A:\n    def f(self):\n        return "café"\n',
        source,
        ([("A", 1), ("A.f", 2)], [(3, 17)]),
    ),
}
STRICT = [name for name in SAMPLES if name not in ("tsconfig.json", "a.py")]
FORMS = {
    "clean": str.encode,
    "bom, crlf, padded": lambda text: text.replace("\n", " \t\r\n").encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": lambda text: codecs.BOM_UTF16_BE + text.rstrip().encode("utf-16-be"),
}


def saved(project, name, raw, *, under=None):
    folder = project.state if name in ("config.toml", "principals.toml") else project.root
    folder.mkdir(exist_ok=True)
    (folder / (under or name)).write_bytes(raw)
    if under and (folder / name).exists():
        pytest.skip("this file system ignores letter case")
    return SAMPLES[name].read(project)


def told(cause):
    return pytest.raises((Told, JujuError), match=re.escape(cause))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", SAMPLES)
def test_the_way_of_saving_makes_no_difference(project, name, form):
    assert saved(project, name, FORMS[form](SAMPLES[name].text)) == SAMPLES[name].result


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("principals.toml", "local", "Local"),
        ("principals.toml", "local", "local "),
        (".juju.json", "clés", unicodedata.normalize("NFD", "CLÉS")),
    ],
)
def test_a_restriction_holds_however_it_is_spelled(project, name, old, new):
    sample = SAMPLES[name]
    assert saved(project, name, sample.text.replace(old, new).encode()) == sample.result


def test_a_miswritten_client_id_widens_nothing(project):
    text = b'default = "readonly"\n[principals]\nLocal = "builder"'
    assert saved(project, "principals.toml", text) == ("readonly", "readonly")


@pytest.mark.parametrize(
    ("name", "encoding", "cause"),
    [
        *((name, "cp1252", "is not UTF-8; save the file as UTF-8") for name in STRICT),
        ("a.py", "cp1252", "1252"),
    ],
)
def test_another_encoding_is_named(project, name, encoding, cause):
    with told(cause):
        saved(project, name, SAMPLES[name].text.encode(encoding))


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("config.toml", "toolSurface", "toolsurface", "Did you mean `toolSurface`?"),
        ("config.toml", "compact", "compact\u00a0", r"not 'compact\xa0'. Did you mean compact?"),
        ("config.toml", "clés/*", " clés/*", "begins or ends with a space"),
        ("config.toml", "/a", "/a ", "not end in a space"),
        ("principals.toml", "[principals]", "[Principals]", "Did you mean `principals`?"),
        ("principals.toml", "readonly", "ReadOnly", "Did you mean readonly?"),
        (".juju.json", "trust", "trust ", "Did you mean `trust`?"),
        (".juju.json", "clés/*", "clés/* ", "begins or ends with a space"),
        (".juju.json", '"inspect"', "“inspect”", r"\u201cinspect"),
        ("steps.toml", "verify", "Verify", "`steps[0].op` must be one of"),
        ("steps.toml", '"."', '". "', "names the workspace '. '"),
        ("package.json", "scripts", "Scripts", "'Scripts' must be written 'scripts'"),
        ("package.json", '"jest"', '"jest",', "line 4"),
        ("pyproject.toml", "[project]", "[Project]", "'Project' must be written 'project'"),
        ("tsconfig.json", "baseUrl", "baseURL", "'baseURL' must be written 'baseUrl'"),
        ("tsconfig.json", '".",', '"."', "understood: Expecting ',' delimiter: line 4"),
    ],
)
def test_a_slip_is_named(project, name, old, new, cause):
    with told(cause):
        saved(project, name, SAMPLES[name].text.replace(old, new).encode())


@pytest.mark.parametrize("name", SAMPLES)
def test_a_name_in_capitals_is_not_taken_for_no_file(project, name):
    raw, under = SAMPLES[name].text.encode(), name.upper()
    if name in ("steps.toml", "a.py"):  # The caller names these.
        assert saved(project, name, raw, under=under) == SAMPLES[name].result
    else:
        with told(repr(under)):
            saved(project, name, raw, under=under)


@pytest.mark.parametrize(
    ("name", "lead"), [("tsconfig.json", ""), ("a.py", "# coding: cp1252\n")], ids=["json", "py"]
)
def test_code_may_be_in_a_legacy_encoding(project, name, lead):
    found = saved(project, name, (lead + SAMPLES[name].text).encode("cp1252"))
    assert found == (([("A", 2), ("A.f", 3)], [(4, 17)]) if lead else ["b.ts"])
