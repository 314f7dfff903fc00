"""The summaries of PHPUnit, and of Pest and Laravel, which run it."""

import re
from collections import Counter

from jujucore.verify.reports.scanning import N, counts_in, find_all, sections
from jujucore.verify.reports.tally import CUT_OFF, Fault, Tally, places_in


def phpunit_summary(text: str) -> Tally:
    plain = find_all(rf"^OK \(({N}) tests?, ", text)
    detailed = find_all(rf"^Tests: {N}, Assertions: .*", text)
    pest = find_all(r"^  Tests: ++(.*)\n  (?:Duration|Time): ", text)
    said, by_pest = Counter[str](), counts_in(pest)
    for word, count in find_all(rf"(?:^|, )(\w++): ({N})", "\n".join(detailed)):
        said[word] += int(count)
    failed = said["Failures"] + said["Errors"]
    skipped = said["Skipped"] + said["Incomplete"] + said["Risky"]
    # Before version 10, a warning stands in for a test that could not run.
    skipped += said["Warnings"] if find_all(r"^PHPUnit \d\.", text) else 0
    tally = Tally(
        "phpunit",
        sum(map(int, plain)) + max(said["Tests"] - failed - skipped, 0) + by_pest["passed"],
        failed + by_pest["failed"],
        skipped + sum(by_pest[word] for word in ("skipped", "incomplete", "risky", "todo")),
        runs=len(plain) + len(detailed) + len(pest) + len(find_all(r"^No tests executed!", text)),
    )
    if len(find_all(r"^PHPUnit \d\S++ .*\n\n(?:.*\n){0,6}?[.FESIRWDN]", text)) > tally.runs:
        tally.flaw = CUT_OFF
    for (kind,), listed in sections(rf"^There (?:was|were) {N} ([\w ]++):$", text):
        for (name,), body in sections(r"^\d++\) (.+)", listed):
            if failed and kind.startswith(("failure", "error")):
                body = re.split(r"\n(?:--\n|FAILURES!|ERRORS!)", body)[0]
                message = re.sub(r"(?m)^/.*:\d++$", "", body)
                tally.faults.append(Fault(name, message, places_in(body)))
    return tally
