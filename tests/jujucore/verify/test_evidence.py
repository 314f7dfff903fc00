"""The verdicts on recorded runs of real runners, and the readers on any bytes."""

import json
import os
import textwrap

import attrs
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jujucore import Job, Limits
from jujucore.jobs import JobStatus
from jujucore.process.sandbox import Backend
from jujucore.verify.evidence import Judge
from jujucore.verify.reports import build_errors, read_output, read_report
from jujucore.verify.reports.documents import read_go_events
from jujucore.verify.reports.summaries import read_summaries
from jujucore.verify.reports.tally import CUT_OFF
from tests.runs import SAMPLES, check
from tests.support import Project
from tests.toolchain_runs import CASES

RECORDED = {name: json.loads((SAMPLES / f"{name}.json").read_text()) for name in CASES}
TEXTS = [
    text
    for sample in RECORDED.values()
    for text in (sample["stdout"], sample["stderr"], *sample["askedFor"].values())
    if text
]


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    """For each case, the task as JUJU would start it today."""
    found = {}
    # The runs were recorded with Composer, and JUJU chooses another task where it is missing.
    (composer := tmp_path_factory.mktemp("programs") / "composer").touch(0o755)
    with (
        Project(tmp_path_factory.mktemp("cases")) as project,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("PATH", str(composer.parent), prepend=os.pathsep)
        ws = project.open(sandbox="off")
        for name, case in CASES.items():
            project.write(case.files)
            (found[name],) = ws.verify.prepare().tasks
            for path in case.files:
                (project.root / path).unlink()
    return found


def judged(task, name, **changes):
    sample, files = RECORDED[name] | changes, CASES[name].files
    output = (sample["stdout"], sample["stderr"])
    job = Job("job", JobStatus.EXITED, sample["exitCode"], 1, Backend.NONE, None, *output)
    judge = Judge("/project", files, lambda path: files[path].encode(), (), Limits())
    reports = (
        [(n, text.encode()) for n, text in sample[key].items()] for key in ("askedFor", "left")
    )
    return judge.verdict(task, attrs.evolve(job, truncated="truncated" in sample), *reports)


def test_recorded_runs(started, subtests, tally):
    for name, case in CASES.items():
        with subtests.test(name):
            check(case, judged(started[name], name))
    misleading = [
        n for n, c in CASES.items() if c.status != "passed" and not RECORDED[n]["exitCode"]
    ]
    assert len(misleading) >= 30
    tally("misleading test runs that exited 0 and did not pass", len(misleading))


def test_text_is_labelled(started):
    for runner in ("pytest", "unittest", "jest", "vitest", "mocha", "go"):
        plain, text = (judged(started[n], n) for n in (f"{runner}/pass", f"{runner}/text-pass"))
        assert (plain.evidence, text.evidence, text.runners) == ("report", "text", (runner,))


def test_no_pass_outlives_a_bad_exit_or_a_cut_report(started):
    for name in (name for name, case in CASES.items() if case.status == "passed"):
        task, sample = started[name], RECORDED[name]
        assert judged(task, name, exitCode=1).status == "failed", name
        for key in (key for key in ("askedFor", "left") if sample[key]):
            for tenths in (0, 3, 6):
                cut = {file: text[: len(text) * tenths // 10] for file, text in sample[key].items()}
                # PHPUnit 9 counts a test with no assertion as an error, until the test says so.
                wanted = "failed" if name == "composer/pass" and tenths else "incomplete"
                assert judged(task, name, **{key: cut}).status == wanted, (name, tenths)
        if not sample["askedFor"]:
            assert judged(task, name, truncated=True).status == "incomplete", name


def read_every_way(raw):
    text = raw.decode(errors="replace")
    return [*filter(None, [read_report(raw)]), *read_output(text), *read_summaries(text)]


@given(st.sampled_from(TEXTS), st.integers(0, 4000), st.integers(0, 300), st.binary(max_size=20))
def test_readers_take_any_bytes(text, at, dropped, noise):
    raw = text.encode()
    at %= len(raw)
    for tally in read_every_way(raw[:at] + noise + raw[at + dropped :]) + read_every_way(noise):
        assert min(tally.passed, tally.failed, tally.skipped) >= 0


@pytest.mark.parametrize(
    "raw",
    [
        b"[" * 100_000,
        b'{"testResults": [1, {"assertionResults": [null], "name": 2}], "numTotalTests": 1e999}',
        b'{"stats": [], "failures": {"a": 1}}',
        b'{"Action": {}, "Test": 3}',
        b'<?xml version="1.0" encoding="nothing"?><testsuite/>',
        b'<?xml version="1.0" encoding="shift_jis"?><testsuite/>',
        b"<testsuite>" * 20_000,
        b"1.." + b"9" * 5000,
        b'<testsuite tests="2"><testcase name="a"/></testsuite>',
        b'<testsuite failures="1"><testcase name="a"/></testsuite>',
        b'<testsuite><testcase name="a"/><error message="setup"/></testsuite>',
        b'<testsuite><testcase name="a" status="notrun"/></testsuite>',
        b'<!DOCTYPE testsuite [<!ENTITY a "b">]><testsuite><testcase name="&a;"/></testsuite>',
        b"1..2\nok 1\n",
        b"ok 1\nok 2\n",
        b"1..1\nok 1\nBail out! no database\n",
        b"1..1\n    not ok 1 - inner\n    1..1\nok 1 - outer\n",
        b"1..1\nok 1 # SKIP not here\n",
        b"1..0 # SKIP all\n",
    ],
    ids=lambda raw: raw[:60].decode(),
)
def test_a_report_that_shows_no_pass(raw):
    assert not [t for t in read_every_way(raw) if t.passed and not (t.has_failed or t.flaw)]


def test_no_entity_is_expanded(tmp_path):
    (tmp_path / "private").write_text("hidden")
    for entity in ('"hidden"', f'SYSTEM "file://{tmp_path}/private"'):
        case = '<testsuite><testcase name="a"><failure>&e;</failure></testcase></testsuite>'
        tally = read_report(f"<!DOCTYPE testsuite [<!ENTITY e {entity}>]>{case}".encode())
        assert (tally.faults, "document type" in tally.flaw) == ([], True)


def test_tap_with_comments_and_blocks():
    tally = read_report(
        b"1..3\nok 1 - a\n  ---\n  out: |\n    not ok 9\n  ...\nnot ok 2 - b # TODO later\n"
        b"not ok 3 - c\n#   Failed test 'c'\n#   at t/a.t line 7.\n"
    )
    assert (tally.passed, tally.failed, tally.skipped, tally.flaw) == (1, 1, 1, None)
    assert tally.faults[0].places == (("t/a.t", 7),)


@pytest.mark.parametrize(
    ("group", "inside", "counts"),
    [
        ("ok 1 - t.js # time=1ms {", "ok 1 - a\n1..1", (2, 0, 0)),
        ("ok 1 - t.js {", "ok 1 - a # SKIP\n    1..0\nok 2 - empty\n1..2", (1, 0, 1)),
        ("not ok 1 - t.js\n  ---\n  exitCode: 1\n  ...\n{", "not ok 1 - a\n1..1", (1, 1, 0)),
        ("not ok 1 - t.js\n  ---\n  exitCode: 1\n  ...\n{", "ok 1 - a\n1..1", (2, 1, 0)),
    ],
)
def test_a_tap_group_in_braces_is_no_test_itself(group, inside, counts):
    tally = read_report(
        f"1..2\n{group}\n{textwrap.indent(inside, '    ')}\n}}\nok 2 - b\n".encode()
    )
    assert ((tally.passed, tally.failed, tally.skipped), tally.flaw) == (counts, None)


def test_a_go_test_that_left_early_is_no_pass_where_no_event_starts_a_package():
    sample = json.loads((SAMPLES / "go/leaves-early.json").read_text())["stdout"]
    before_1_20 = "\n".join(line for line in sample.split("\n") if '"start"' not in line)
    assert read_go_events(before_1_20).flaw == CUT_OFF


def test_an_older_go_tells_a_compilers_error_outside_its_events():
    (fault,) = build_errors("# example.test/m/lib\nlib/a_test.go:3:19: undefined: gone\n")
    assert (fault.message, fault.places) == ("undefined: gone", (("lib/a_test.go", 3),))
