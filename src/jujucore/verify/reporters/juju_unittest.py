"""`python -m unittest`, with a report in JSON. The project's own Python runs a copy of this file.

So it imports only the standard library, and keeps to what old versions have.
"""

from __future__ import annotations

import json
import os
import sys
import unittest
from typing import Any


class _Result(unittest.TextTestResult):
    passed = 0

    def addSuccess(self, test: unittest.TestCase) -> None:  # noqa: N802
        super().addSuccess(test)
        self.passed += 1


def _main() -> None:
    path = os.path.join(os.path.dirname(__file__), f"unittest-{os.urandom(6).hex()}.json")

    def write(**report: object) -> None:
        with open(path, "w") as file:
            json.dump(dict(report, runner="unittest"), file)

    # A run that never ends must not go unnoticed beside one that does.
    write(ended=False)
    sys.path[0], sys.argv[0] = os.getcwd(), "python -m unittest"

    class Runner(unittest.TextTestRunner):
        resultclass: Any = _Result

        def run(self, test: Any) -> Any:
            result: Any = super().run(test)
            bad = [*result.failures, *result.errors]
            bad += [(case, "Unexpected success") for case in result.unexpectedSuccesses]
            write(
                ended=not result.shouldStop,
                passed=result.passed,
                skipped=len(result.skipped) + len(result.expectedFailures),
                bad=[{"name": case.id(), "trace": trace} for case, trace in bad],
            )
            return result

    unittest.main(module=None, testRunner=Runner)


if __name__ == "__main__":
    _main()
