import json

import pytest

from jujucore.code.baseline import Baseline
from jujucore.code.categories import category_of
from jujucore.code.graph import Graph
from jujucore.code.reach import within_reach
from jujucore.ids import hash_of
from tests.support import refused

# For each project: its files, and for each file that imports any, exactly which.
PROJECTS = {
    "php": (
        {
            "src/Cart.php": "<?php namespace Shop;\nclass Cart extends Base { /* Tax */ }",
            "src/Base.php": "<?php namespace Shop;\nuse Shop\\Money\\{Tax as T};\nclass Base {}",
            "src/Money/Tax.php": "<?php namespace Shop\\Money;\nclass Tax { use Cart; }",
            "src/Till.php": "<?php namespace Shop;\nuse Shop\\Money as M;\nnew M\\Tax(help());",
            "lib/help.php": "<?php function help() {}",
            "web/index.php": "<?php require __DIR__ . '/../boot.php'; new \\Shop\\Cart;",
            "boot.php": "<?php\n",
        },
        {
            "src/Cart.php": "src/Base.php",
            "src/Base.php": "src/Money/Tax.php",
            "src/Till.php": "src/Money/Tax.php lib/help.php",
            "web/index.php": "boot.php src/Cart.php",
        },
    ),
    "kotlin": (
        {
            "a/Cart.kt": "package a\nimport b.Tax\nimport b.round\nval c = help()\nclass Cart\n",
            "a/Help.kt": "package a\nfun help() = 1 // Cart\n",
            "b/Tax.java": "package b;\nimport a.Cart;\nclass Tax {}\n",
            "b/Round.kt": "package b\nfun Int.round() = 1\n",
        },
        {"a/Cart.kt": "a/Help.kt b/Tax.java b/Round.kt", "b/Tax.java": "a/Cart.kt"},
    ),
    "swift": (
        {
            "Package.swift": "",
            "Sources/Shop/Cart.swift": "import Foundation\nstruct Cart { let t: Tax }\n",
            "Sources/Shop/Tax.swift": "struct Tax {} // Cart\n",
            "Sources/Other/Tax.swift": "struct Tax {}\n",
            "Tests/ShopTests/A.swift": "@testable import Shop\nlet c = Cart()\n",
        },
        {
            "Sources/Shop/Cart.swift": "Sources/Shop/Tax.swift",
            "Tests/ShopTests/A.swift": "Sources/Shop/Cart.swift",
        },
    ),
    "shell": (
        {
            "bin/a.sh": '. "$(dirname "$0")/../lib/b.sh"\nbash -e ci/c.sh\n# . ./d.sh\n',
            "lib/b.sh": 'source "${HERE}/e.sh"\n',
            "ci/c.sh": "./bin/d.sh x\n. /etc/e.sh\n",
            "bin/d.sh": "",
            "lib/e.sh": "",
        },
        {"bin/a.sh": "lib/b.sh ci/c.sh", "lib/b.sh": "lib/e.sh", "ci/c.sh": "bin/d.sh"},
    ),
    "components": (
        {
            "package.json": '{"name": "app"}',
            "src/main.ts": "import A from './A.vue'\n",
            "src/A.vue": "<p>import './main'</p><script setup>import B from '@/B.svelte'</script>",
            "src/B.svelte": "<script lang='ts'>import { c } from '$lib/c'</script>",
            "src/lib/c.ts": "",
        },
        {"src/main.ts": "src/A.vue", "src/A.vue": "src/B.svelte", "src/B.svelte": "src/lib/c.ts"},
    ),
    "python": (
        {
            "src/app/__init__.py": "from .core import run\n",
            "src/app/core.py": "import json, app.util as u\n# import app.cli\n'import app.cli'\n",
            "src/app/util.py": "",
            "src/app/json.py": "",
            "src/app/cli.py": "def f():\n    from . import (util as u, run)\n",
            "src/app/space/deep.py": "from ..core import *\nfrom .... import nothing\n",
            "tests/test_a.py": "from app.space import deep\nimport helper, other\n",
            "tests/helper.py": "from app import run\n",
            "libs/other/pyproject.toml": "[tool.setuptools.packages.find]\nwhere = ['code']\n",
            "libs/other/code/other/__init__.py": "import app.util\n",
            "tools/random.py": "",
            "tools/go.py": "import random\n",
        },
        {
            "src/app/__init__.py": "src/app/core.py",
            "src/app/core.py": "src/app/util.py",
            "src/app/cli.py": "src/app/util.py src/app/__init__.py",
            "src/app/space/deep.py": "src/app/core.py",
            "tests/test_a.py": "src/app/space/deep.py tests/helper.py"
            " libs/other/code/other/__init__.py",
            "tests/helper.py": "src/app/__init__.py",
            "libs/other/code/other/__init__.py": "src/app/util.py",
            "tools/go.py": "tools/random.py",
        },
    ),
    "typescript": (
        {
            "tsconfig.json": '\ufeff{/* , */ "extends": ["./c/old", "shared/base.json",], // x\n}',
            "c/old.json": '{"extends": "../tsconfig", "compilerOptions":'
            ' {"baseUrl": "../src", "paths": {"@/*": ["no/*"]}}}',
            "node_modules/shared/base.json": '{"compilerOptions": {"paths": {"@/*": ["lib/*"]}}}',
            "src/lib/a.ts": "import type { T } from './t';\nimport './s.css';\n",
            "src/lib/t.d.ts": "",
            "src/lib/s.css": "",
            "src/lib/index.tsx": "export * from './a.js';\nimport d = require('../d.json');\n",
            "src/d.json": "{}",
            "src/b.mts": "import { a } from '@/a';\nimport 'lib';\n// import './e'\n",
            "src/e.js": "const b = require('./b.mjs');\nimport(/* c */ `./lib/`);\n"
            "x.require('./d');\n\"require('./d')\";\n",
            "src/f.ts": '/// <reference path="lib/t.d.ts" />\ntype A = import("./lib/a").A;\n',
        },
        {
            "src/lib/a.ts": "src/lib/t.d.ts src/lib/s.css",
            "src/lib/index.tsx": "src/lib/a.ts src/d.json",
            "src/b.mts": "src/lib/a.ts src/lib/index.tsx",
            "src/e.js": "src/b.mts src/lib/index.tsx",
            "src/f.ts": "src/lib/t.d.ts src/lib/a.ts",
        },
    ),
    "workspaces": (
        {
            "package.json": '{"workspaces": ["p/*"]}',
            "pnpm-workspace.yaml": "packages:\n  - 'q/*' # fixture\n  - '!q/no'\n"
            "other:\n  - fixture\n",
            "p/ui/package.json": json.dumps(
                {
                    "name": "@x/ui",
                    "exports": {".": {"types": "./o/index.d.ts"}, "./*": "./code/*.ts"},
                    "imports": {"#b": "./code/button.ts"},
                }
            ),
            "p/ui/tsconfig.json": '{"compilerOptions": {"outDir": "o", "rootDir": "code"}}',
            "p/ui/code/index.ts": "import '#b';\n",
            "p/ui/code/button.ts": "",
            "q/db/package.json": '{"name": "db", "main": "dist/main.js"}',
            "q/db/src/main.ts": "",
            "fixture/package.json": '{"name": "react"}',
            "fixture/index.js": "",
            "p/web/tsconfig.json": '{"references": [{"path": "./tsconfig.app.json"}]}',
            "p/web/tsconfig.app.json": '{"compilerOptions": {"paths": {"~/*": ["./*"]}}}',
            "p/web/a.ts": "import '@x/ui';\nimport 'db';\nimport 'react';\nimport '~/b';\n",
            "p/web/b.ts": "import '@x/ui/button';\n",
        },
        {
            "p/ui/code/index.ts": "p/ui/code/button.ts",
            "p/web/a.ts": "p/ui/code/index.ts q/db/src/main.ts p/web/b.ts",
            "p/web/b.ts": "p/ui/code/button.ts",
        },
    ),
    "go": (
        {
            "go.mod": "module x.test/a\nreplace (\n\tx.test/old v1.0.0 => ./fork\n)\n",
            "main.go": 'package main\nimport (\n"fmt"\nq "x.test/a/p"\n_ "x.test/old"\n)\n',
            "p/a.go": 'package p\nimport "x.test/b/c"\n',
            "p/b.go": "package p\n",
            "p/a_test.go": "package p\n",
            "fork/f.go": "package old\n",
            "b/go.mod": "module x.test/b\n",
            "b/c/c.go": "package c\n",
        },
        {
            "main.go": "p/a.go p/b.go fork/f.go",
            "p/a.go": "p/b.go b/c/c.go",
            "p/b.go": "p/a.go",
            "p/a_test.go": "p/a.go p/b.go",
        },
    ),
    "rust": (
        {
            "Cargo.toml": "[package]\nname = 'my-app'\nedition = '2021'\n"
            "[dependencies]\nbase.workspace = true\n"
            "[workspace.dependencies]\nbase = { path = 'base' }\n",
            "src/lib.rs": 'pub mod a;\n#[path = "odd/x.rs"]\npub mod b;\nmod i { mod j; }\n'
            "cfg! { mod log; }\n// mod gone;\n",
            "src/gone.rs": "",
            "src/log.rs": "",
            "src/a.rs": "mod c;\nuse crate::{b::{self, X}, i::j::*};\nuse log::info;\n"
            "mod tests { use super::*; }\n",
            "src/a/c.rs": "use super::Y as Z;\nfn f() { base::g(); }\n",
            "src/odd/x.rs": 'const S: &str = include_str!("s.txt");\n',
            "src/odd/s.txt": "",
            "src/i/j/mod.rs": "use super::super::a::c;\n",
            "src/bin/t.rs": "use my_app::b::X;\n",
            "tests/t.rs": "mod common;\nfn t() { assert!(my_app::a::f()); }\n",
            "tests/common/mod.rs": "",
            "base/Cargo.toml": "[package]\nname = 'base'\n",
            "base/src/lib.rs": "",
        },
        {
            "src/lib.rs": "src/a.rs src/odd/x.rs src/i/j/mod.rs src/log.rs",
            "src/a.rs": "src/a/c.rs src/odd/x.rs src/i/j/mod.rs",
            "src/a/c.rs": "src/a.rs base/src/lib.rs",
            "src/odd/x.rs": "src/odd/s.txt",
            "src/i/j/mod.rs": "src/a/c.rs",
            "src/bin/t.rs": "src/odd/x.rs",
            "tests/t.rs": "tests/common/mod.rs src/a.rs",
        },
    ),
    "java": (
        {
            "m/a/A.java": 'package a;\npublic class A { class In {} /* B */ String s = "B"; }\n',
            "m/a/B.java": "package a;\nclass B extends A { b.C c; }\n",
            "m/b/C.java": "package b;\nimport a.A.In;\nimport java.util.List;\nclass C {}\n",
            "m/b/D.java": "package b;\nimport a.*;\nimport z.C;\nclass D { C c; }\n",
            "t/a/BTest.java": "package a;\nimport static b.D.*;\nclass BTest { { B.f(); } }\n",
        },
        {
            "m/a/B.java": "m/a/A.java m/b/C.java",
            "m/b/C.java": "m/a/A.java",
            "m/b/D.java": "m/a/A.java m/a/B.java t/a/BTest.java",
            "t/a/BTest.java": "m/a/B.java m/b/D.java",
        },
    ),
    "c and ruby": (
        {
            "s/a.c": '#include "a.h"\n#include "l/b.h"\n#include "twin.h"\n#include <a.h>\n',
            "s/a.h": "#include <l/b.h>\n",
            "include/l/b.h": "",
            "x/twin.h": "",
            "y/twin.h": "",
            "lib/a.rb": "require_relative 'a/b'\n# require 'c'\n",
            "lib/a/b.rb": "require 'json'\nparams.require('c')\n",
            "lib/c.rb": "",
            "spec/a_spec.rb": 'require("a")\n',
        },
        {
            "s/a.c": "s/a.h include/l/b.h",
            "s/a.h": "include/l/b.h",
            "lib/a.rb": "lib/a/b.rb",
            "spec/a_spec.rb": "lib/a.rb",
        },
    ),
}
CHAIN = {
    "a.py": "import c\n",
    "z.py": "\nimport a\n",
    "b.py": "import a\n",
    "c.py": "import z\nimport b\n",
    "test_c.py": "import c\n",
}


def importers(ws, path):
    return [each.path for each in ws.code.analyze_impact([path], max_depth=1).dependents]


@pytest.mark.parametrize("name", PROJECTS)
def test_imports_lead_to_exactly_these_files(project, ws, name):
    files, expected = PROJECTS[name]
    project.write(files)
    edges = {(importer, path) for path in files for importer in importers(ws, path)}
    assert edges == {(each, path) for each in expected for path in expected[each].split()}
    stored = project.open()
    assert edges == {(importer, path) for path in files for importer in importers(stored, path)}
    assert stored.code.index.parses == 0


def test_dependents_come_by_distance_then_path_with_evidence(project, ws):
    project.write(CHAIN)
    impact = ws.code.analyze_impact(["a.py"])
    assert [(d.path, d.distance, d.via, d.line) for d in impact.dependents] == [
        ("b.py", 1, "a.py", 1),
        ("z.py", 1, "a.py", 2),
        ("c.py", 2, "b.py", 2),
        ("test_c.py", 3, "c.py", 1),
    ]
    assert impact.dependents[0].hash == hash_of(b"import a\n")
    assert (impact.tests, impact.limitations, impact.truncated) == (("test_c.py",), (), False)
    assert ws.code.analyze_impact("test_c.py").tests == ("test_c.py",)


def test_what_a_bound_leaves_out_is_said(project, tools):
    project.write(CHAIN)
    answer = tools.call("analyze_impact", files=["a.py"], maxResults=1, maxDepth=2)
    assert answer.truncated
    assert answer.data["limitations"] == [
        "maxResults left out 2 dependents.",
        "maxDepth left out 1 dependent.",
    ]


def test_many_dependents_are_paged(project, tools):
    project.write({"p/a.py": "", **{f"test_{n:02}.py": "import p.a\n" for n in range(40)}})
    pages = list(tools.pages("analyze_impact", files=["p"], maxBytes=3000))
    assert len(pages) > 1
    found = [each["path"] for page in pages for each in page.data["dependents"]]
    assert found == pages[0].data["tests"] == [f"test_{n:02}.py" for n in range(40)]


def test_dynamic_and_unresolved_imports_are_counted_and_not_guessed(project, ws):
    project.write(
        {
            "a.py": "",
            "b.py": "import os\nimportlib.import_module('a')\n__import__('a')\nfrom .no import x\n",
            "long.py": f"# import_module('a')\n{'#' * 70_000}\nimport_module(x)\n",
            "a.js": "require('./' + a);\nimport(`./${a}`);\nimport './no';\n",
        }
    )
    impact = ws.code.analyze_impact(["a.py"])
    assert impact.dependents == ()
    assert impact.limitations == (
        "Not followed: 3 dynamic imports: b.py:2, b.py:3, long.py:3.",
        "Not followed: 1 unresolved import: b.py:4 (.no).",
        "Not followed: 1 external import.",
    )
    assert "2 dynamic imports" in ws.code.analyze_impact(["a.js"]).limitations[0]


@pytest.mark.parametrize(
    ("path", "says"),
    [
        ("t/conftest.py", "every test in t/"),
        ("A.cs", "csharp are not followed"),
        ("a.yaml", "not source code"),
        ("node_modules/a.js", "ignored"),
    ],
)
def test_no_dependents_is_not_passed_off_as_no_impact(project, ws, path, says):
    project.write({path: ""})
    assert says in " ".join(ws.code.analyze_impact([path]).limitations)


def test_the_graph_follows_a_change_of_configuration(project, ws):
    project.write({"a.ts": "", "b.ts": "import 'x';\n"})
    assert importers(ws, "a.ts") == []
    project.write({"jsconfig.json": '{"compilerOptions": {"paths": {"x": ["./a"]}}}'})
    assert importers(ws, "a.ts") == ["b.ts"]


@pytest.mark.parametrize("junk", ["", "[", "[1]", '{"extends": 1, "exports": [[2]], "name": {}}'])
def test_broken_manifests_cost_only_their_own_edges(project, ws, junk):
    names = ("tsconfig.json", "package.json", "pyproject.toml", "Cargo.toml", "go.mod")
    project.write(dict.fromkeys(names, junk))
    project.write({"a.ts": "", "b.ts": "import './a';\nimport 'x';\nimport '../../a';\n"})
    project.write({"a.py": "import x\n", "a.rs": "use x::y;\n", "a.go": 'package a\nimport "x"\n'})
    assert importers(ws, "a.ts") == ["b.ts"]


def test_bad_arguments_are_refused(project, ws):
    project.write({"a.py": "", ".env": ""})
    for files, code in [([], "INVALID_INPUT"), (["b.py"], "NOT_FOUND"), ([".env"], "PATH_DENIED")]:
        with refused(code):
            ws.code.analyze_impact(files)
    with refused("INVALID_INPUT", "max_depth"):
        ws.code.analyze_impact(["a.py"], max_depth=0)


def test_files_are_sorted_into_categories():
    expected = {
        "source": "src/a.py lib/test/client.py a/Contest.java src/latest.ts",
        "test": "tests/models.py a_test.go a.spec.ts src/test/java/A.java conftest.py",
        "docs": "README docs/conf.py a.md",
        "config": "pyproject.toml Makefile .gitignore requirements.txt",
        "other": "vendor/a.go a.min.js package-lock.json examples/a.py de.po",
    }
    for category, names in expected.items():
        assert {name: category_of(name) for name in names.split()} == dict.fromkeys(
            names.split(), category
        )


def test_a_gone_file_does_not_reach_the_importers_of_its_built_copy(project, ws):
    module = {"a.b.ts": "export const a = 1", "user.ts": 'import { a } from "./a.b.js"'}
    project.write({f"{top}/{n}": text for top in ("src", "dist") for n, text in module.items()})
    project.write({"src/a.b.js": "export const a = 2"})
    then = {"src/a.b.ts": lambda: b"export const a = 1"}
    (project.root / "src/a.b.ts").unlink()
    graph = Graph(ws.fs, ws.code.index.now())
    reached = within_reach(graph, Baseline(ws.fs, then, bool), graph.catalogue.files)
    assert sorted(reached) == ["src/user.ts"]
