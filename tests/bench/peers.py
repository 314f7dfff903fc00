"""JUJU beside its peers on Django, in one run. They take turns, and their answers must agree.

With --chart it also draws docs/performance.svg.
"""

import itertools
import os
import shutil
import statistics
import subprocess
import sys
import time
from typing import NamedTuple

from tests.bench import chart, downloads
from tests.bench.contenders import (
    Bare,
    CodingTools,
    Filesystem,
    Juju,
    JujuAsInstalled,
    Ripgrep,
    size_of,
)
from tests.bench.support import megabytes, scratch
from tests.support import JUJU, REPOSITORY

# fmt: off
LITERALS = [
    "ManifestStaticFilesStorage", "get_random_secret_key", "CsrfViewMiddleware", "SimpleLazyObject",
    "select_for_update(", "MigrationRecorder", "def urlencode", "SuspiciousFileOperation",
    "ATOMIC_REQUESTS", "TemporaryUploadedFile", "is_safe_url", "PasswordResetTokenGenerator",
]
WITH_LITERAL = [
    r"class \w+Middleware\(", r"def \w+_queryset\(", r"raise \w*Suspicious\w+",
    r"class \w+Storage\b",
    r"def (get|set)_cookie\w*", r"^import (zlib|gzip)$", r"\w+_TIMEOUT = \d+", r"@\w+\.deleter",
    r"async def a\w+_login",
]
WITH_COMMON_LITERAL = [
    rf"class \w+{word}\b"
    for word in ["Backend", "Loader", "Cache", "Mixin", "View", "Parser", "Error"]
]
WITHOUT_LITERAL = [
    r"\b[A-Z]{12,}\d+\b", r"[a-z]{32}\s[A-Z]", r"\d{5}[A-Z]{4}\d", r"^[A-Z]\w+\s[0-9]{6}$",
    r"[A-Z]{2}\d[a-z]{6}\d", r"[g-z]{18}", r"\s[0-9]{4}[a-z]{5}\s",
]
GLOBS = [
    "**/middleware.py", "**/*.js", "**/test_fields*.py", "django/db/**/*.py", "**/admin.py",
    "**/*.css", "docs/**/index.txt", "**/0001_*.py", "**/apps.py",
]
READS = [
    "django/utils/dateformat.py", "django/utils/http.py", "django/core/signing.py",
    "django/utils/crypto.py", "django/views/static.py", "django/core/paginator.py",
]
# fmt: on
EDITED, LINE = "django/utils/dateformat.py", "import calendar"
HEADINGS = "| Work | JUJU | Against | Ratio | Target |\n|---|---|---|---|---|"


class Row(NamedTuple):
    work: str
    ours: float
    against: str
    theirs: float
    target: float
    unit: str = "ms"

    def __str__(self):
        ratio = self.ours / self.theirs
        verdict = "" if ratio <= self.target else ", **missed**"
        return (
            f"| {self.work} | {self.ours:,.1f} {self.unit} | {self.against}: {self.theirs:,.1f}"
            f" | {ratio:.2f} | {self.target:g}{verdict} |"
        )


def race(cases, **runners):
    """Each runner's median, in milliseconds."""
    times = {name: [] for name in runners}
    for case in cases:
        answers = {}
        for name, run in runners.items():
            began = time.perf_counter()
            answers[name] = run(case)
            times[name].append((time.perf_counter() - began) * 1000)
        assert all(each == answers["juju"] for each in answers.values()), (case, answers)
    return {name: statistics.median(each) for name, each in times.items()}


def editing(contender):
    def there_and_back(_):
        contender.edit(EDITED, LINE, f"{LINE}  # Edited.")
        contender.edit(EDITED, f"{LINE}  # Edited.", LINE)

    return there_and_back


def fixing(contender):
    def fix(turn):
        found = [contender.search(LITERALS[turn]), contender.search(LITERALS[-turn - 1])]
        found += [contender.search(WITH_LITERAL[turn], True), contender.glob(GLOBS[0])]
        found += map(contender.text, READS)
        editing(contender)(turn)
        return [*found, contender.run("true"), contender.run("true")]

    return fix


def syncing(folder):
    def five_syncs(_):
        with open(folder / "synced", "ab", buffering=0) as file:
            for _ in range(10):
                file.write(bytes(4096))
                os.fsync(file.fileno())

    return five_syncs


def searches(project, juju, rg):
    for work, queries, is_regex, target in [
        ("Search, literal", LITERALS, False, 0.5),
        ("Search, regex with a literal", WITH_LITERAL, True, 0.5),
        ("Search, regex with a common word", WITH_COMMON_LITERAL, True, 0.5),
        ("Search, regex with none", WITHOUT_LITERAL, True, 4),
    ]:
        asked = [(query, is_regex) for query in queries]
        ms = race(asked, juju=lambda q: juju.search(*q), rg=lambda q: rg.search(*q))
        yield Row(work, ms["juju"], "rg", ms["rg"], target)

    for work, pause, target in [("at once", 0, 2.5), ("two seconds", 2, 1)]:
        firsts = []
        for query in LITERALS[:5]:
            with JujuAsInstalled(project.root) as fresh:
                time.sleep(pause)
                firsts.append(race([query], juju=fresh.search, rg=rg.search))
        ours, theirs = (statistics.median(ms[name] for ms in firsts) for name in ("juju", "rg"))
        yield Row(f"First search, {work} after the start", ours, "rg", theirs, target)

    project.configure("watch = false")
    with Juju(project.root) as scanning:
        project.configure("")
        ms = race(LITERALS, juju=scanning.search, rg=rg.search)
    yield Row("Search, literal, with no inotify", ms["juju"], "rg", ms["rg"], 2.5)
    ms = race(GLOBS, juju=juju.glob, rg=rg.glob)
    yield Row("Glob", ms["juju"], "rg --files", ms["rg"], 0.25)


def calls(project, juju, lean, tools, files):
    ms = race([READS[0]] * 200, juju=juju.text, lean=lean.text, tools=tools.text, files=files.text)
    fastest = min(ms["tools"], ms["files"])
    yield Row("Read 10 kB, as text", ms["lean"], "fastest peer", fastest, 2)
    yield Row("Read 10 kB, as JSON", ms["juju"], "fastest peer", fastest, 1.5)
    edits = {
        name: editing(each) for name, each in [("juju", juju), ("tools", tools), ("files", files)]
    }
    ms = race(range(40), **edits, syncs=syncing(project.base))
    floor = (min(ms["tools"], ms["files"]) + ms["syncs"]) / 2
    yield Row("One durable edit", ms["juju"] / 2, "fastest peer and 5 syncs", floor, 1)
    ms = race(["true"] * 30, juju=juju.run, tools=tools.run)
    yield Row("Run `true`", ms["juju"], "coding-tools-mcp", ms["tools"], 0.7)
    ms = race(range(7), juju=fixing(juju), tools=fixing(tools))
    yield Row("A whole fix", ms["juju"], "coding-tools-mcp", ms["tools"], 0.6)
    lean.text_bytes = tools.text_bytes = 0
    race(range(7), juju=fixing(lean), tools=fixing(tools))
    ours, theirs = (each.text_bytes / 7 / 1000 for each in (lean, tools))
    yield Row("A whole fix's results, as text", ours, "coding-tools-mcp", theirs, 1, "kB")


def starts(project):
    def program(*argv):
        return lambda _: subprocess.run(argv, cwd=project.root, capture_output=True).returncode

    rounds = []
    for _ in range(7):
        ms = {}
        for name, kind in [("core", JujuAsInstalled), ("full", Juju), ("bare", Bare)]:
            began = time.perf_counter()
            with kind(project.root):
                ms[name] = (time.perf_counter() - began) * 1000
        rounds.append(ms)
    ms = {name: statistics.median(each[name] for each in rounds) for name in rounds[0]}
    for name, target in [("core", 1.1), ("full", 1.3)]:
        yield Row(f"Spawn to `tools/list`, {name}", ms[name], "bare SDK server", ms["bare"], target)
    for arguments, name, target in [
        (["--help"], "click", 2),
        (["call", "read_files", "--paths", READS[0]], "click, cattrs", 1.5),
    ]:
        python = program(sys.executable, "-c", f"import {name}")
        ms = race(range(15), juju=program(JUJU, *arguments), python=python)
        work = f"`juju {' '.join(arguments[:2])}`"
        yield Row(work, ms["juju"], f"import {name}", ms["python"], target)


def sizes(project, juju, lean):
    class Compact(Juju):
        options = ("--tools", "compact")

    with Bare(project.root) as bare, Compact(project.root) as compact:
        ours, floor = (megabytes(each.process.pid, "VmRSS") for each in (juju, bare))
        yield Row("Memory after the run", ours, "bare SDK server and 80", floor + 80, 1, "MiB")
        bare_tools = [{k: v for k, v in tool.items() if k != "outputSchema"} for tool in juju.tools]
        for work, tools, budget in [
            ("core, as text", lean.tools, 10),
            ("compact", compact.tools, 17),
            ("full, without output schemas", bare_tools, 42),
            ("full, as sent", juju.tools, 99),
        ]:
            yield Row(f"`tools/list`, {work}", size_of(tools) / 1000, "budget", budget, 1, "kB")


def main():
    if missing := [name for name in ("rg", "fd", "npm", "bwrap") if not shutil.which(name)]:
        sys.exit(f"The benchmark needs {', '.join(missing)} on PATH.")
    with scratch() as project:
        downloads.django(project.root)
        os.environ["JUJU_CONFIG_DIR"] = str(project.state)
        project.juju("log")  # The store is made now, and not by the server that is measured.
        kinds = (Juju, JujuAsInstalled, CodingTools, Filesystem)
        juju, lean, tools, files = (project.enter_context(kind(project.root)) for kind in kinds)
        for each in (juju, lean, tools):
            fixing(each)(0)
        # Otherwise they would build the index while another is timed.
        juju.result("symbols", query="urlencode")
        lean.result("juju_more", action="symbols", args={"query": "urlencode"})
        print(HEADINGS)
        rows = []
        for row in itertools.chain(
            searches(project, juju, Ripgrep(project.root)),
            calls(project, juju, lean, tools, files),
            starts(project),
            sizes(project, juju, lean),
        ):
            rows.append(row)
            print(row, flush=True)
    if "--chart" in sys.argv:
        (REPOSITORY / "docs" / "performance.svg").write_text(chart.svg(rows))


if __name__ == "__main__":
    main()
