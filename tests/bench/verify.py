"""What a freshness check costs beside `git status`: python -m tests.bench.verify FOLDER"""

import shutil
import sys
import time

from tests.bench.support import compare, scratch


def main(source):
    with scratch() as project:
        shutil.copytree(source, project.root, dirs_exist_ok=True, symlinks=True)
        project.git_init({".juju.json": '{"tasks": {"test": "echo 1..1; echo ok 1"}}'})
        time.sleep(2.1)  # Younger files are read again, by git too.
        watched, unwatched = project.open(), project.open(watch=False)
        verification_id, some_file = (
            watched.verify.run().verification_id,
            watched.tree.snapshot().files[-1],
        )

        def check(ws):
            assert ws.verify.report(verification_id).status == "passed"

        def after_a_touch():
            (project.root / some_file).touch()
            check(watched)

        def status():
            project.git("status", "--porcelain")

        check(unwatched)
        print(f"{len(watched.tree.snapshot().files):,} files")
        compare("Watched", 1.5, lambda: check(watched), status)
        compare("Watched, after a touch", 1.5, after_a_touch, status)
        compare("Not watched", 1.5, lambda: check(unwatched), status)
        compare("Newly opened", 1.5, lambda: check(project.open(watch=False)), status)


if __name__ == "__main__":
    main(sys.argv[1])
