"""How often `context_for_task` finds the files that a goal's change touched, beside plain BM25.

    python -m tests.bench.context FOLDER GOALS

Each line of GOALS is JSON: {"goal": "...", "files": ["src/a.py"]}. A hit is any of them.
`tests.bench.goals` makes such files.
"""

import json
import math
import os
import re
import statistics
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from jujucore import Workspace
from jujucore.code.categories import Category, category_of
from tests.bench.support import megabytes

K1, B = 1.2, 0.75


class PlainBM25:
    """Okapi BM25 over each file's path and text, in lower case and with identifiers split."""

    def __init__(self, texts):
        self.counts = {path: Counter(words(f"{path} {text}")) for path, text in texts.items()}
        self.holders = Counter(word for counts in self.counts.values() for word in counts)
        average = statistics.mean(counts.total() for counts in self.counts.values())
        self.damping = {p: K1 * (1 - B + B * c.total() / average) for p, c in self.counts.items()}

    def ranked(self, goal):
        scores = Counter()
        for word in dict.fromkeys(words(goal)):
            holders = self.holders[word]
            idf = math.log(1 + (len(self.counts) - holders + 0.5) / (holders + 0.5))
            for path, counts in self.counts.items():
                if count := counts.get(word):
                    scores[path] += idf * count * (K1 + 1) / (count + self.damping[path])
        return [path for path, _ in scores.most_common(5)]


def words(text):
    return [each.lower() for each in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", text)]


def baselines(folder, paths):
    contents = {path: Path(folder, path).read_bytes() for path in sorted(paths)}
    texts = {path: raw.decode(errors="replace") for path, raw in contents.items() if 0 not in raw}
    source = {path: text for path, text in texts.items() if category_of(path) is Category.SOURCE}
    return {
        f"BM25, {len(source)} source files": PlainBM25(source),
        f"BM25, {len(texts)} text files": PlainBM25(texts),
    }


def main(folder, goals):
    rows = [json.loads(line) for line in Path(goals).read_text().splitlines()]
    with tempfile.TemporaryDirectory() as state, Workspace.open(folder, config_dir=state) as ws:
        began = time.perf_counter()
        paths = ws.code.index.now().snapshot.files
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
    print(f"Warm: median {statistics.median(times):.0f} ms, worst {max(times):.0f} ms")
    print(f"Peak memory: {megabytes(os.getpid(), 'VmHWM'):.0f} MB")
    plain = {
        name: [baseline.ranked(row["goal"]) for row in rows]
        for name, baseline in baselines(folder, paths).items()
    }
    for k in (1, 5):
        ours = hits(rows, answers, k)
        print(f"hit@{k}: {len(ours)} of {len(rows)}, {len(ours) / len(rows):.1%}")
        for name, rankings in plain.items():
            theirs = hits(rows, rankings, k)
            print(
                f"  {name}: {len(theirs)}, {len(theirs) / len(rows):.1%}; "
                f"against it {len(ours - theirs)} won and {len(theirs - ours)} lost"
            )


def hits(rows, rankings, k):
    """The numbers of the goals that have one of their files among the first k."""
    pairs = enumerate(zip(rows, rankings, strict=True))
    return {n for n, (row, found) in pairs if not set(row["files"]).isdisjoint(found[:k])}


if __name__ == "__main__":
    main(*sys.argv[1:])
