"""How often `context_for_task` finds the files that a goal's change touched.

    python -m tests.bench.context FOLDER GOALS

Each line of GOALS is JSON: {"goal": "...", "files": ["src/a.py"]}. A hit is any of them.
"""

import json
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

from jujucore import Workspace
from tests.bench.support import megabytes


def main(folder, goals):
    rows = [json.loads(line) for line in Path(goals).read_text().splitlines()]
    with tempfile.TemporaryDirectory() as state, Workspace.open(folder, config_dir=state) as ws:
        began = time.perf_counter()
        ws.code.index.now()
        indexed = time.perf_counter()
        ws.code.context_for_task("start")
        print(
            f"Code index {indexed - began:.1f} s, first call {time.perf_counter() - indexed:.1f} s"
        )
        answers, times = [], []
        for row in rows:
            began = time.perf_counter()
            answers.append([each.path for each in ws.code.context_for_task(row["goal"]).files])
            times.append((time.perf_counter() - began) * 1000)
    for k in (1, 5):
        pairs = zip(rows, answers, strict=True)
        hits = sum(not set(row["files"]).isdisjoint(found[:k]) for row, found in pairs)
        print(f"hit@{k}: {hits} of {len(rows)}, {hits / len(rows):.0%}")
    print(f"Warm: median {statistics.median(times):.0f} ms, worst {max(times):.0f} ms")
    print(f"Peak memory: {megabytes(os.getpid(), 'VmHWM'):.0f} MB")


if __name__ == "__main__":
    main(*sys.argv[1:])
