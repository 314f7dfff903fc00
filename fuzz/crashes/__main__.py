"""Explore random scenarios for a set time: `python -m fuzz.crashes SECONDS`."""

import sys
import time
from collections import Counter

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fuzz.crashes.exploring import Explorer, simulated
from fuzz.crashes.saves import SaveExplorer
from fuzz.crashes.scenarios import UNSHRUNK, scenarios

#: What each kind of exploration counts, its class and thoroughness, and the methods to call.
KINDS = [
    ("crash states", Explorer, 1, ["crash_everywhere"]),
    ("crash states after a fault", Explorer, 1, ["fail_everywhere", "fail_in_recovery"]),
    (
        "crash states after a save",
        SaveExplorer,
        0.1,
        ["save_in_the_change", "save_in_a_take_back", "save_in_a_recovery"],
    ),
]


def main(seconds):
    counts, spent = Counter(), [0.0] * len(KINDS)

    @settings(phases=UNSHRUNK, deadline=None, database=None, suppress_health_check=HealthCheck)
    @given(scenarios(), st.integers(0, 999))
    def explore(scenario, seed):
        if sum(spent) > seconds:
            return
        turn, start = spent.index(min(spent)), time.monotonic()
        name, kind, thoroughness, methods = KINDS[turn]
        with simulated(scenario) as trial:
            explorer = kind(trial, seed, thoroughness)
            for method in methods:
                getattr(explorer, method)()
        spent[turn] += time.monotonic() - start
        counts.update({"scenarios": 1, name: explorer.states})

    while sum(spent) <= seconds:
        explore()
    for name, count in counts.items():
        sys.stdout.write(f"{count:,} {name}\n")


if __name__ == "__main__":
    main(float(sys.argv[1]))
