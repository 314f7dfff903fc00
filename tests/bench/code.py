"""The symbol index and the language servers, on Django and rxjs."""

import os
import shutil
import subprocess
import time

import tree_sitter
import tree_sitter_javascript
import tree_sitter_python

from jujucore import Move, ReplaceExact
from jujucore.code.servers import install_typescript
from jujucore.process.keeper import descendants
from tests.bench import downloads
from tests.bench.contenders import Juju, Ripgrep
from tests.bench.peers import race
from tests.bench.support import megabytes, scratch

TARGET = ("django/core/exceptions.py", "ImproperlyConfigured")


def seconds(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def bare_parse(root):
    for ending, grammar in ((".py", tree_sitter_python), (".js", tree_sitter_javascript)):
        parser = tree_sitter.Parser(tree_sitter.Language(grammar.language()))
        for path in filter(os.path.isfile, root.rglob(f"*{ending}")):
            parser.parse(path.read_bytes())


def index(project):
    with Juju(project.root) as juju:
        bare = seconds(lambda: bare_parse(project.root))
        first = seconds(lambda: juju.data("symbols", query="RawQuerySet"))
        print(f"First symbols: {first:.1f} s / a bare parse {bare:.1f} s = {first / bare:.1f}")
        ms = race(
            ["Paginator", "get_object_or_404", "HttpRequest", "slugify", "Signer"],
            juju=lambda query: bool(juju.result("symbols", query=query)["data"]["symbols"]),
            rg=lambda query: bool(Ripgrep(project.root).search(query)),
        )
        print(f"Warm: {ms['juju']:.0f} ms; rg {ms['rg']:.0f} ms")
        asked = {"file": TARGET[0], "symbol": TARGET[1], "maxBytes": 2_000_000}
        took = [seconds(lambda: juju.data("references", **asked)) for _ in range(2)]
        pids = [juju.process.pid, *descendants(juju.process.pid)]
        memory = sum(megabytes(pid, "VmRSS") for pid in pids)
        print(f"references: {took[0]:.2f} s, then {took[1]:.2f} s; {memory:.0f} MiB with ty")


def references(project):
    ws = project.open()
    old = "from django.core.exceptions import ImproperlyConfigured"
    for step, operations in {
        "at first": [],
        "after an edit": [
            ReplaceExact("django/db/utils.py", old, f"\n{old}\nImproperlyConfigured")
        ],
        "after a move": [Move("django/core/checks", "django/core/moved")],
    }.items():
        if operations:
            ws.changes.make(operations)
        ws.code.symbols(query="a_name")
        found, fresh = (each.code.references(*TARGET) for each in (ws, project.open()))
        print(
            f"{step}: {len(found.locations)} references, equal to a fresh ty's: {found == fresh};"
            f" files parsed so far: {ws.code.index.parses}"
        )


def rename():
    with scratch() as project:
        shutil.copytree(downloads.from_npm("rxjs@7.8.2") / "src", project.root / "src")
        for config in project.root.glob("src/tsconfig*"):
            config.unlink()
        project.write(
            {"tsconfig.json": '{"compilerOptions": {"noEmit": true}, "include": ["src"]}'}
        )
        ws = project.open()
        tsc = [install_typescript(project.state), "-p", project.root]

        def errors():
            return subprocess.run(tsc, capture_output=True, text=True).stdout.count("error TS")

        before = errors()
        plan = ws.code.preview_rename("src/internal/util/isFunction.ts", "isCallable", "isFunction")
        ws.changes.apply(plan)
        print(f"rxjs: renamed in {len(plan.files)} files; type errors {before}, then {errors()}")


if __name__ == "__main__":
    with scratch() as django:
        downloads.django(django.root)
        os.environ["JUJU_CONFIG_DIR"] = str(django.state)
        index(django)
        references(django)
    rename()
