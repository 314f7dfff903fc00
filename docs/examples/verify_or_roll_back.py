"""Apply a plan, verify it, and roll it back unless the tests have passed.

It makes a small project and a state folder of its own, and removes both afterwards.
"""

import tempfile
from pathlib import Path

from jujucore import ReplaceExact, Verdict, Workspace

PROJECT = {
    "prices.py": """\
def with_discount(price, percent):
    return price - price * percent // 100
""",
    "test_prices.py": """\
import unittest

from prices import with_discount


class Prices(unittest.TestCase):
    def test_a_discount_lowers_the_price(self):
        self.assertEqual(with_discount(200, 10), 180)
""",
}


def apply_if_it_passes(ws, plan):
    changeset = ws.changes.apply(plan)
    verification = ws.verify.run(files=[file.path for file in plan.files])
    print(f"{verification.status}: {verification.summary}")
    if verification.status is Verdict.PASSED:
        return True
    for task in verification.tasks:
        for failure in task.failures:
            print(f"  {failure.path}:{failure.line}: {failure.message}")
    ws.changes.rollback(changeset.changeset_id)
    print(f"Rolled back {changeset.changeset_id}.")
    return False


def main():
    with tempfile.TemporaryDirectory() as root, tempfile.TemporaryDirectory() as state:
        for name, content in PROJECT.items():
            Path(root, name).write_text(content)
        with Workspace.open(root, config_dir=state) as ws:

            def plan(find, replace):
                return ws.changes.preview([ReplaceExact("prices.py", find=find, replace=replace)])

            assert not apply_if_it_passes(ws, plan("price - price", "price + price"))
            assert ws.files.read("prices.py").content == PROJECT["prices.py"]
            assert apply_if_it_passes(
                ws, plan("price - price * percent", "price * (100 - percent)")
            )


if __name__ == "__main__":
    main()
