"""Ways in which a runner passes over tests and still reports success."""

import ast
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Final

from jujucore.verify.reports import Tally

_SIGNS: Final = {
    "pytest ran only some tests, going by an earlier run": (
        r"^(?:run-last-failure: rerun previous \d++ failures?+(?! first)|stepwise: skipping \d).*"
    ),
    "Results came from a cache": (
        r"cache hit, (?:replaying|suppressing) logs"
        r"|Nx read the output from the cache"
    ),
    "RSpec ran only the focused examples": (
        r"^Run options:\s++include \{:?focus(?:=>|: | => )true\}"
        r"(?!(?:\n.*){0,3}\nAll examples were filtered out)"
    ),
    "A test was not awaited": (
        r"coroutine '(?:[\w<>]++\.){0,9}test\w*+' was never awaited"
        r"|\btest\w{0,200}+\.py:\d++: RuntimeWarning:"
        r" coroutine '(?!\w*Mock)[^'\n]++' was never awaited"
        r"|async def functions are not natively supported"
        r"|generated asynchronous activity after the test ended"
    ),
}
_DESELECTED: Final = re.compile(
    r"^(?:=++ )?(?:\d++ [a-z]++, ){0,9}(\d{1,9}) deselected\b.* in [\d.]++s"
    r"|; (\d{1,9}) filtered out;",
    re.MULTILINE,
)
_FOCUS: Final = re.compile(
    rb"^[ \t]*+((?:it|test|describe|suite|context|specify)(?:\.concurrent)?\.only"
    rb"|fit|fdescribe)[(.]",
    re.MULTILINE,
)


def missing_runs(expected: Sequence[str], tallies: Sequence[Tally]) -> Iterator[str]:
    """A sentence if the recipe started a runner that left no report or summary."""
    seen = Counter[str]()
    for tally in tallies:
        seen[tally.runner] += tally.runs
    missing = Counter(expected) - seen
    # Any runner can write these.
    if missing.total() > seen["junit"] + seen["tap"]:
        yield f"A run of {' and '.join(missing)} in its recipe left no report or summary."


def signs_in(output: str) -> Iterator[str]:
    for meaning, pattern in _SIGNS.items():
        if found := re.search(pattern, output, re.MULTILINE):
            yield f"{meaning}: {found[0]}."


def deselected(output: str) -> int:
    """How many tests pytest and cargo say that they filtered out."""
    return sum(int("".join(counts)) for counts in _DESELECTED.findall(output))


def focused(path: str, source: bytes) -> str | None:
    """Where a JavaScript test file singles out some of its tests."""
    if found := _FOCUS.search(source):
        line = source.count(b"\n", 0, found.start()) + 1
        return f"{path}:{line} has `{found[1].decode()}`, so other tests did not run."
    return None


def never_awaited(path: str, source: bytes) -> str | None:
    """Where a plain `unittest.TestCase` has a test whose body does not run when it is called.

    Python warns of this, but a project may have turned warnings off.
    """
    if b"TestCase" not in source or not (b"async def test" in source or b"yield" in source):
        return None
    try:
        module = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    plain = {"unittest.TestCase"}
    for node in module.body:
        if isinstance(node, ast.ImportFrom) and node.module == "unittest":
            plain |= {each.asname or each.name for each in node.names if each.name == "TestCase"}
        elif isinstance(node, ast.ClassDef) and _is_plain_case(node, plain):
            plain.add(node.name)
            for method in node.body:
                if isinstance(
                    method, ast.FunctionDef | ast.AsyncFunctionDef
                ) and _is_async_or_generator_test(method):
                    return (
                        f"{path}:{method.lineno} {method.name} was never awaited or iterated, so"
                        " its body did not run. An async test needs IsolatedAsyncioTestCase."
                    )
    return None


def _is_plain_case(node: ast.ClassDef, plain: set[str]) -> bool:
    """Whether nothing in the class could give its tests an event loop."""
    names = {each.name for each in node.body if isinstance(each, ast.FunctionDef)}
    return (
        bool(node.bases)
        and all(ast.unparse(base) in plain for base in node.bases)
        and not (node.decorator_list or node.keywords)
        and not any(name.startswith(("__", "_call", "run")) for name in names)
    )


def _is_async_or_generator_test(method: ast.FunctionDef | ast.AsyncFunctionDef) -> bool:
    if not method.name.startswith("test"):
        return False
    if not all(
        re.search(r"\bpatch\b|\bmark\.(?!skip)", ast.unparse(d)) for d in method.decorator_list
    ):
        return False
    waiting: list[ast.AST] = list(method.body)
    while waiting:
        if isinstance(node := waiting.pop(), ast.Yield | ast.YieldFrom):
            return True
        if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
            waiting += ast.iter_child_nodes(node)
    return isinstance(method, ast.AsyncFunctionDef)
