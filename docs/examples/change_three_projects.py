"""Change a library and two of its users together, verify all three, and undo all if one fails.

It makes three small projects and a state folder of its own, and removes them afterwards.
"""

import tempfile
from pathlib import Path

from jujucore import Host, Settings, Workspace

TEST = """\
import sys
import unittest

sys.path.append("../prices")
from {name} import total


class Total(unittest.TestCase):
    def test_total(self):
        self.assertEqual(total(), {expected})
"""
LIBRARY = "def net(price):\n    return price - 10\n\n\ndef total():\n    return 0\n"
PROJECTS = {
    "prices": (LIBRARY, 0),
    "shop": ("import prices\n\n\ndef total():\n    return prices.net(100)\n", 90),
    "invoices": ("import prices\n\n\ndef total():\n    return prices.net(50)\n", 40),
}

PORTFOLIO = """\
name = "Make the rebate an argument"
onFailure = "rollback"

[[steps]]
id = "library"
op = "patch"
workspace = "prices"
patch = '''
--- a/prices.py
+++ b/prices.py
@@ -1,2 +1,2 @@
-def net(price):
-    return price - 10
+def net(price, rebate):
+    return price - rebate
'''

[[steps]]
id = "shop"
op = "patch"
workspace = "shop"
after = ["library"]
patch = '''
--- a/shop.py
+++ b/shop.py
@@ -5 +5 @@
-    return prices.net(100)
+    return prices.net(100, 10)
'''

[[steps]]
id = "invoices"
op = "patch"
workspace = "invoices"
after = ["library"]
patch = '''
--- a/invoices.py
+++ b/invoices.py
@@ -5 +5 @@
-    return prices.net(50)
+    return prices.net({arguments})
'''
"""
VERIFY = """
[[steps]]
id = "test-{name}"
op = "verify"
workspace = "{name}"
after = ["library", "shop", "invoices"]
"""


def run(host, base, arguments):
    file = base / "rebate.toml"
    checks = "".join(VERIFY.format(name=name) for name in PROJECTS)
    file.write_text(PORTFOLIO.format(arguments=arguments) + checks)
    portfolio = host.portfolios.run(host.portfolios.read(file))
    print(f"{portfolio.name}: {portfolio.status}")
    for step in portfolio.steps:
        print(f"  {step.status:9} {step.id:13} {step.reason or step.evidence}")
    for change in reversed(portfolio.changes):
        print(f"  {change.fate:9} {change.step:13} {change.changeset_id}")
    return portfolio


def main():
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as state:
        base = Path(folder)
        for name, (source, expected) in PROJECTS.items():
            (base / name).mkdir()
            (base / name / f"{name}.py").write_text(source)
            (base / name / "test_total.py").write_text(TEST.format(name=name, expected=expected))

        def changed():
            now = {name: (base / name / f"{name}.py").read_text() for name in PROJECTS}
            return [name for name, (source, _) in PROJECTS.items() if now[name] != source]

        # The sandbox hides the temp folder, and the users' tests import the library from there.
        settings = Settings(sandbox_readable=(str(base / "prices"),))
        with Host(Workspace.open(base / "prices", config_dir=state, settings=settings)) as host:
            swapped = run(host, base, "10, 50")
            assert swapped.status == "rolled_back"
            assert [s.id for s in swapped.steps if s.status != "succeeded"] == ["test-invoices"]
            assert changed() == []

            assert run(host, base, "50, 10").status == "succeeded"
            assert changed() == ["prices", "shop", "invoices"]


if __name__ == "__main__":
    main()
