import subprocess
import sys

import pytest

SHOP = {
    "shop/__init__.py": "",
    "shop/tax.py": "VAT = 2\n",
    "shop/price.py": "from . import tax\nfrom .tax import VAT\nRATE = 1\n",
    "shop/sub/__init__.py": "",
}


def moved(project, tools, files, path, destination):
    project.write(files)
    answer = tools.call("move_path", path=path, destination=destination, updateImports=True)
    assert answer.ok, answer.error
    return {name: raw.decode() for name, raw in project.files().items()}, " ".join(answer.warnings)


@pytest.mark.parametrize(
    ("destination", "old", "new"),
    [
        ("shop/rates.py", "from shop.price import RATE  # é", "from shop.rates import RATE  # é"),
        ("shop/rates.py", "from .price import *", "from .rates import *"),
        ("shop/rates.py", "from . import price, tax", "from . import rates as price, tax"),
        ("shop/rates.py", "import shop.price as p", "import shop.rates as p"),
        (
            "shop/rates.py",
            "import shop.price\nshop.price.RATE",
            "import shop.rates\nshop.rates.RATE",
        ),
        ("shop/sub/price.py", "from shop import price", "from shop.sub import price"),
        (
            "shop/sub/price.py",
            "if 1:\r\n  from . import (\r\n    price,\r\n    tax,  # kept\r\n  )",
            "if 1:\r\n  from .sub import price\r\n  from . import (\r\n    tax,  # kept\r\n  )",
        ),
        (
            "shop/sub/price.py",
            "if 1: from . import tax, price as p",
            "if 1: from .sub import price as p; from . import tax",
        ),
        ("shop/price/__init__.py", "from .price import RATE", "from .price import RATE"),
        ("rates.py", "from . import price", "import rates as price"),
        ("lib2/rates.py", "from .price import RATE", "from lib2.rates import RATE"),
        (
            "lib2/rates.py",
            "import shop.price\nshop.price.RATE, shop.__name__",
            "import lib2.rates, shop\nlib2.rates.RATE, shop.__name__",
        ),
    ],
)
def test_python_importers_follow_a_module_and_still_run(project, tools, destination, old, new):
    after, said = moved(project, tools, SHOP | {"shop/cart.py": old}, "shop/price.py", destination)
    assert (after["shop/cart.py"], said) == (new, "")
    module = destination.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
    argv = [sys.executable, "-BSc", f"import shop.cart, {module}"]
    subprocess.run(argv, cwd=project.root, check=True)


def test_a_package_moves_with_its_importers_as_one_changeset(project, ws, tools):
    files = {f"src/{name}": text for name, text in SHOP.items()}
    files["tests/test_a.py"] = "import shop\nfrom shop import price\npatch('shop.tax.VAT')\n"
    after, said = moved(project, tools, files, "src/shop", "src/store")
    assert after["tests/test_a.py"].startswith("import store as shop\nfrom store import price\n")
    assert after["src/store/price.py"] == SHOP["shop/price.py"]
    assert said == "These still mention src/shop or shop: tests/test_a.py."
    ws.changes.undo()
    assert project.files() == {name: text.encode() for name, text in files.items()}


def test_a_name_that_its_package_rebinds_is_not_the_module(project, tools):
    files = {
        "p/__init__.py": "from .f import f\n",
        "p/f.py": "def f(): ...",
        "m.py": "from p import f",
    }
    after, _ = moved(project, tools, files, "p/f.py", "p/g.py")
    assert (after["p/__init__.py"], after["m.py"]) == ("from .g import f\n", "from p import f")


@pytest.mark.parametrize(
    ("text", "destination"),
    [
        ("import shop.price\ndef f(shop): shop.price\n", "shop/rates.py"),
        ("from shop.price import RATE\n", "shop/my-rates.py"),
    ],
)
def test_an_import_that_cannot_be_mended_is_left_and_named(project, tools, text, destination):
    after, said = moved(project, tools, SHOP | {"m.py": text}, "shop/price.py", destination)
    assert after["m.py"] == text
    assert "NOT UPDATED: the move breaks the imports at m.py:1." in said


WEB = {
    "tsconfig.json": '{"compilerOptions": {"paths": {"@/*": ["./src/*"]}}}',
    "src/util/a.ts": 'import "./b";\nimport g from "../generated/x.js";\n',
    "src/util/b.ts": "",
    "src/util/index.ts": "export * from './a';\n",
    "src/util/s.css": "",
}


@pytest.mark.parametrize(
    ("path", "destination", "old", "new"),
    [
        ("a.ts", "src/x/c.ts", "import a from './util/a'", "import a from './x/c'"),
        ("a.ts", "src/c.ts", 'export * from "./util/a.js"', 'export * from "./c.js"'),
        ("a.ts", "src/x/c.ts", "import type A from '@/util/a'", "import type A from '@/x/c'"),
        ("a.ts", "c.ts", "import '@/util/a'", "import '../c'"),
        ("a.ts", "src/c.ts", "'é'; import(`./util/a`)", "'é'; import(`./c`)"),
        ("a.ts", "src/c.ts", "vi.mock('./util/a', f)", "vi.mock('./c', f)"),
        ("a.ts", "src/util/a/index.ts", "require('./util/a')", "require('./util/a')"),
        ("index.ts", "src/all.ts", "import u from './util'", "import u from './all'"),
        ("s.css", "src/t.css", "import './util/s.css?raw'", "import './t.css?raw'"),
        (
            "",
            "src/lib/u",
            "import '@/util'; import './util/b'",
            "import '@/lib/u'; import './lib/u/b'",
        ),
        (
            "a.ts",
            "src/c.ts",
            "/// <reference path='util/a.ts' />\nlet s = \"import './util/a'\"",
            "/// <reference path='c.ts' />\nlet s = \"import './util/a'\"",
        ),
    ],
)
def test_specifiers_keep_their_style(project, tools, path, destination, old, new):
    after, said = moved(project, tools, WEB | {"src/m.ts": old}, f"src/util/{path}", destination)
    assert after["src/m.ts"] == new
    assert "NOT UPDATED" not in said


def test_a_moved_script_has_its_own_imports_mended(project, ws):
    project.write(WEB)
    ws.changes.apply(
        ws.changes.save(ws.code.draft_move("src/util/a.ts", "src/a.ts", update_imports=True))
    )
    assert project.files()["src/a.ts"] == b'import "./util/b";\nimport g from "./generated/x.js";\n'
    assert project.files()["src/util/index.ts"] == b"export * from '../a';\n"


def test_the_script_of_a_component_follows(project, tools):
    files = {"a.ts": "", "m.vue": "<p>from './a'</p>\n<script>\nimport './a'\n</script>\n"}
    after, _ = moved(project, tools, files, "a.ts", "b.ts")
    assert after["m.vue"] == files["m.vue"].replace("import './a'", "import './b'")


def test_a_plain_move_names_the_imports_that_it_breaks(project, tools):
    project.write(SHOP | {"m.py": "\nimport shop.price\n", "n.py": "import shop.tax\n"})
    (said,) = tools.call("move_path", path="shop/price.py", destination="shop/r.py").warnings
    assert said.startswith("The move breaks the imports at m.py:2. With `updateImports`")
    assert project.files()["m.py"] == b"\nimport shop.price\n"


def test_importers_in_other_languages_are_named(project, tools):
    _, said = moved(project, tools, {"a.h": "", "m.c": '#include "a.h"\n'}, "a.h", "b.h")
    assert "NOT UPDATED: the move breaks the imports at m.c:1." in said
