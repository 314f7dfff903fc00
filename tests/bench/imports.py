"""What the import graph costs; and, for a Python package, how far it agrees with grimp's.

    python -m tests.bench.imports FOLDER [PACKAGE]

PACKAGE is a path in FOLDER, by default each top-level package. It needs `pip install grimp`.
"""

import sys
import tempfile
import time

from jujucore import Workspace
from jujucore.code import parsing
from jujucore.code.languages import language_of


def timed(work):
    began = time.process_time()
    return work(), time.process_time() - began


def parse_all(ws, files):
    for path in files:
        parsing.parse(language_of(path), (ws.fs.root / path).read_bytes(), ws.fs.limits)


def against_grimp(ws, package):
    import grimp

    sys.path.insert(0, str(package.parent))
    oracle = grimp.build_graph(package.name, cache_dir=None)

    def path_of(module):
        stem = package.parent / module.replace(".", "/")
        file = stem / "__init__.py" if stem.is_dir() else stem.with_suffix(".py")
        return file.relative_to(ws.fs.root).as_posix()

    paths = {module: path_of(module) for module in oracle.modules}
    known, agreeing, edges = set(paths.values()), 0, 0
    for module, path in sorted(paths.items()):
        theirs = {paths[each] for each in oracle.find_modules_that_directly_import(module)} - {path}
        ours = {
            each.path for each in ws.code.analyze_impact([path], max_depth=1).dependents
        } & known
        agreeing, edges = agreeing + (ours == theirs), edges + len(theirs)
        if ours != theirs:
            print(f"{path}: only ours {sorted(ours - theirs)}, only grimp {sorted(theirs - ours)}")
    print(f"{package.name}: {agreeing} of {len(paths)} modules agree; grimp has {edges:,} edges")


def main(folder, *packages):
    with tempfile.TemporaryDirectory() as state, Workspace.open(folder, config_dir=state) as ws:
        catalogue, indexing = timed(ws.code.index.now)
        _, parsing_alone = timed(lambda: parse_all(ws, catalogue.files))
        print(
            f"First index of {len(catalogue.files):,} files: {indexing:.2f} s of CPU /"
            f" {parsing_alone:.2f} s = {indexing / parsing_alone:.1f} bare parses (at most 2.5)"
        )
        impact, building = timed(lambda: ws.code.analyze_impact(["."]))
        print(f"Graph: {building * 1000:.0f} ms")
        print(*(each for each in impact.limitations if each.startswith("Not followed")), sep="\n")
        found = [ws.fs.root / each for each in packages]
        for package in found or [each.parent for each in ws.fs.root.glob("*/__init__.py")]:
            against_grimp(ws, package)


if __name__ == "__main__":
    main(*sys.argv[1:])
