"""Ten times the files, a huge node_modules, and 50,000 calls."""

import os
import shutil
import statistics
import subprocess
import time

from tests.bench import downloads, peers
from tests.bench.contenders import Juju
from tests.bench.support import megabytes, scratch


def start(project):
    os.environ["JUJU_CONFIG_DIR"] = str(project.state)
    return Juju(project.root)


def works(project, juju):
    def first_search(turn):
        with start(project) as fresh:
            began = time.perf_counter()
            fresh.search(peers.LITERALS[turn])
            return time.perf_counter() - began

    return {
        "Start-up": (3, lambda _: start(project).__exit__()),
        "First search": (3, first_search),
        "Search, literal": (7, lambda turn: juju.search(peers.LITERALS[turn])),
        "Search, regex with a literal": (7, lambda n: juju.search(peers.WITH_LITERAL[n], True)),
        "Search, regex with none": (5, lambda n: juju.search(peers.WITHOUT_LITERAL[n], True)),
        "Glob": (7, lambda turn: juju.glob(peers.GLOBS[turn])),
        "Read": (50, lambda _: juju.text(peers.READS[0])),
        "Edit": (15, peers.editing(juju)),
        "Run `true`": (9, lambda _: juju.run("true")),
        "A whole fix": (3, peers.fixing(juju)),
    }


def taken(work, turn):
    began = time.perf_counter()
    own = work(turn)
    return own if isinstance(own, float) else time.perf_counter() - began


def growth(projects):
    servers = [project.enter_context(start(project)) for project in projects]
    for juju in servers:
        juju.search("to fill the cache")
        while juju.result("run_command", command="true")["warnings"]:
            pass  # A large tree's first checkpoint takes several commands.
    tables = [works(*pair) for pair in zip(projects, servers, strict=True)]
    print("| Work | Ten times the files | With 200,000 in node_modules |\n|---|---|---|")
    for name, (turns, _) in tables[0].items():
        times = [[taken(table[name][1], turn) for table in tables] for turn in range(turns)]
        usual, *others = map(statistics.median, zip(*times, strict=True))
        print(f"| {name} | {' | '.join(f'{each / usual:.1f}' for each in others)} |", flush=True)
    usual, *others = (megabytes(juju.process.pid, "VmRSS") for juju in servers)
    print(f"| Memory | {' | '.join(f'{each / usual:.1f}' for each in others)} |")


def endurance(project, calls=50_000, block=1000):
    """Against a server that does only the first and last blocks, so that load cancels out."""

    def mixed(juju):
        began, edit = time.perf_counter(), peers.editing(juju)
        for turn in range(block // 100):
            for number in range(93):
                juju.text(peers.READS[number % len(peers.READS)])
            juju.search(f"{peers.LITERALS[turn]}{time.time()}")
            juju.glob(peers.GLOBS[0])
            edit(turn)
            edit(turn)
            juju.run("true")
        return time.perf_counter() - began

    with start(project) as juju:
        mixed(juju)
        before = megabytes(juju.process.pid, "VmRSS")
        for _ in range(calls // block - 4):
            mixed(juju)
        with scratch() as other:
            shutil.copytree(project.root, other.root, dirs_exist_ok=True)
            fresh = other.enter_context(start(other))
            mixed(fresh)
            ratio = statistics.median(mixed(juju) / mixed(fresh) for _ in range(3))
        after = megabytes(juju.process.pid, "VmRSS")
    size = sum(path.stat().st_size for path in project.state.rglob("*") if path.is_file())
    print(
        f"After {calls:,} calls: {ratio:.2f} times a fresh server's time, memory {before:.0f} to"
        f" {after:.0f} MiB, state folder {size / 2**20:.0f} MiB"
    )


def main():
    with scratch() as usual, scratch() as large, scratch() as cluttered:
        downloads.django(usual.root)
        for project in (large, cluttered):
            shutil.copytree(usual.root, project.root, dirs_exist_ok=True)
        for number in range(9):
            shutil.copytree(usual.root, large.root / str(number), ignore=lambda *_: [".git"])
        for number in range(2000):
            (package := cluttered.root / "node_modules" / str(number)).mkdir(parents=True)
            for name in range(100):
                os.close(os.open(f"{package}/{name}.js", os.O_CREAT))
        subprocess.run(["sync"], check=True)
        growth([usual, large, cluttered])
        endurance(usual)


if __name__ == "__main__":
    main()
