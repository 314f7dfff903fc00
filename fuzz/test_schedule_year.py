"""Two processes race for every slot, on a clock that jumps, while they are killed and restarted.

The witnesses are not the claims' rows: they are what each process says, and what the jobs write.
"""

import json
import random
import subprocess
import sys
import time
from collections import Counter
from contextlib import ExitStack
from datetime import datetime
from zoneinfo import ZoneInfo

from jujucore import Host
from jujucore.automation.schedules import ScheduleSpec
from tests.support import IS_LONG_RUN, needs

STEP = 1800
ZONE = "America/New_York"
# The first comes twice on one night of the year, and the second never on another.
NIGHTLY = {"early": "30 1 * * *", "late": "30 2 * * *"}
MAKEFILE = "early late:\n\t@cat now >> $@.log\n"

_RUNNER = """
import json, sys, time
from jujucore import Host, Installation, Workspace, WorkspaceFS
now = float(sys.argv[1])
with Host(Workspace(WorkspaceFS("."), Installation(clock=lambda: now))) as host:
    host.schedules.advance()
    print("[]", flush=True)
    for line in sys.stdin:
        now = float(line)
        runs = {run.run_id: run for run in host.schedules.advance()}
        while any(run.status == "running" for run in runs.values()):
            time.sleep(0.005)
            runs |= {run.run_id: run for run in host.schedules.advance()}
        print(json.dumps([run.run_id for run in runs.values()]), flush=True)
"""


class Process(ExitStack):
    def __init__(self, project, errors):
        super().__init__()
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": errors}
        argv = [sys.executable, "-c", _RUNNER, "0"]
        self.popen = self.enter_context(subprocess.Popen(argv, cwd=project.root, **pipes))
        self.callback(self.popen.kill)
        self.answer()

    def tell(self, now):
        self.popen.stdin.write(b"%f\n" % now)
        self.popen.stdin.flush()

    def answer(self):
        return json.loads(self.popen.stdout.readline())


def test_no_slot_fires_twice(project, clock, tally):
    needs("make")
    first, days = ("2027-01-01", 365) if IS_LONG_RUN else ("2027-11-06", 3)
    clock.now = now = datetime.fromisoformat(f"{first}T00:00Z").timestamp()
    end, chance = now + days * 86_400, random.Random(1)
    project.write({"Makefile": MAKEFILE, ".gitignore": "now\n*.log\n"})
    project.configure("[limits]\nscheduleRuns = 100000")
    ws = project.sandboxed("bubblewrap" if sys.platform == "linux" else "seatbelt")
    schedules = project.enter_context(Host(ws)).schedules
    triggers = {name: {"cron": cron, "time_zone": ZONE} for name, cron in NIGHTLY.items()}
    triggers |= {
        "hourly": {"cron": "0 * * * *", "time_zone": ZONE},
        "often": {"every_ms": 5_400_000},
    }
    ids = {}
    for name, trigger in triggers.items():
        task = f"make:{name if name in NIGHTLY else 'early'}"
        made = schedules.propose(
            ScheduleSpec(name=name, tasks=(task,), max_failures=100, **trigger)
        )
        ws.policy.approve(made.approval_id)
        ids[name] = made.schedule_id
        if name in NIGHTLY:
            schedules.enable(made.schedule_id)

    errors = project.enter_context((project.base / "errors").open("wb"))
    pair = [project.enter_context(Process(project, errors)) for _ in range(2)]
    counts, told, wins, rewound = Counter(), Counter(), Counter(), set()
    while (now := now + STEP) < end:
        local = datetime.fromtimestamp(now, ZoneInfo(ZONE))
        project.write({"now": f"{local.date()}\n"})
        for number in chance.sample(range(2), 2):
            pair[number].tell(now + chance.uniform(0, 20))
        is_night = (local.hour, local.minute) == (1, 30)
        if is_night and (chance.random() < 0.1 or not counts["kills"]):
            time.sleep(chance.uniform(0, 0.03))
            pair[(victim := chance.randrange(2))].close()
            pair[victim] = project.enter_context(Process(project, errors))
            pair[victim].tell(now)
            counts["kills"] += 1
        for number, process in enumerate(pair):
            told.update(taken := process.answer())
            wins[number] += len(taken)
        if local.hour == 3 and local.date() not in rewound:
            rewound.add(local.date())
            if chance.random() < 0.1 or not counts["clocks set back"]:
                now -= STEP * chance.randint(4, 60 if IS_LONG_RUN else 8)
                counts["clocks set back"] += 1
            elif chance.random() < 0.03 or not counts["clocks set forward"]:
                now += STEP * chance.randint(4, 100 if IS_LONG_RUN else 8)
                counts["clocks set forward"] += 1

    assert (project.base / "errors").read_text() == ""
    assert max(told.values()) == 1
    for name, schedule_id in ids.items():
        runs = schedules.runs(schedule_id)
        statuses = Counter(run.reason or run.status for run in runs)
        counts.update({f"slots: {status}": number for status, number in statuses.items()})
        if name in NIGHTLY:
            nights = project.files()[f"{name}.log"].split()
            assert len(set(nights)) == len(nights)
            assert statuses["passed"] <= len(nights) <= statuses["passed"] + statuses["uncertain"]
            assert statuses["passed"] >= days * 0.6
    counts["slots taken by the less lucky process"] = min(wins.values())
    for name, number in counts.items():
        tally(f"{name} (schedules)", number)
