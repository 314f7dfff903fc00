"""What CTest prints: a line for each test, and the output of those that fail."""

import re
from typing import Final

from jujucore.verify.reports.scanning import N, find_all, sections
from jujucore.verify.reports.tally import CUT_OFF, Fault, Tally, places_in

_RESULT: Final = (
    rf"^ *+{N}/{N} Test ++#{N}: (.{{1,1000}}?) \.++ *+(?:\*\*\*)?(\w.{{0,200}}?) ++[\d.]++ sec$"
)


def ctest_summary(text: str) -> Tally:
    totals = find_all(rf"^{N}% tests passed(?:, ({N}) tests? failed)? out of ({N})$", text)
    tally = Tally("ctest", runs=len(totals))
    failed, ran = sum(int(n or 0) for n, _ in totals), sum(int(n) for _, n in totals)
    results = list(sections(_RESULT, text))
    skipped = [name for (name, result), _ in results if result == "Skipped"]
    disabled = [name for (name, result), _ in results if "Disabled" in result]
    tally.passed, tally.failed = max(ran - failed - len(skipped), 0), failed
    tally.skipped = len(skipped) + len(disabled)
    for (name, result), body in results if failed else ():
        if result not in ("Passed", "Skipped") and "Disabled" not in result:
            output = re.split(rf"\n *+(?:Start ++{N}: |{N}% tests passed)", body)[0].strip()
            # assert() puts the program's name before the place.
            places = places_in(re.sub(r"(?m)^[^\s:/]++: ", "", output))
            tally.faults.append(Fault(name, output or result.partition("*")[0], places))
    if len(results) > len(disabled) and not totals:
        tally.flaw = CUT_OFF
    elif not totals and find_all(r"^No tests were found!!!", text):
        tally.runs = 1
    return tally
