"""What idle workspaces cost in one process. Linux only: `python -m tests.bench.workspaces`."""

import os
import time
from concurrent.futures import ProcessPoolExecutor

from jujucore import Host, Toolbox
from tests.bench.support import megabytes, scratch
from tests.support import Tools

WORKSPACES, FILES, TARGET = 20, 500, 5
SOURCE = "".join(f"def function_{n}(value):\n    return value + {n}\n\n\n" for n in range(80))


def fill(folder, copies):
    for number in range(FILES):
        (package := folder / f"package_{number // 25}").mkdir(parents=True, exist_ok=True)
        (package / f"module_{number}.py").write_text(SOURCE * copies)
    return folder


def use(tools, **there):
    tools.ok("project_overview", **there)
    for _ in range(2):
        tools.ok("search_code", query="nowhere", **there)
    tools.ok("write_file", path="new.py", content="x = 1\n", **there)
    assert tools.ok("run_command", command="true", **there)["exitCode"] == 0


def measure(copies, limits):
    """Megabytes for each workspace, two seconds after the last call."""
    with scratch() as project:
        fill(project.root, copies)
        folders = [fill(project.base / f"other-{n}", copies) for n in range(WORKSPACES)]
        host = project.enter_context(Host(project.open(limits=limits)))
        tools, installation = Tools(Toolbox(host, trust="trusted")), host.installation
        use(tools)
        before = megabytes(os.getpid(), "VmRSS")
        for folder in folders:
            workspace_id = installation.access.grants.add(folder, "script").workspace_id
            installation.policy(workspace_id).set_trust("trusted")
            use(tools, workspaceId=workspace_id)
        time.sleep(2)
        return (megabytes(os.getpid(), "VmRSS") - before) / WORKSPACES


def main():
    for title, copies, limits in (("open", 1, {}), ("closed", 5, {"workspace_idle_ms": 1000})):
        with ProcessPoolExecutor(1) as fresh:
            each = fresh.submit(measure, copies, limits).result()
        size = f"{FILES} files and {FILES * len(SOURCE) * copies / 1e6:.1f} MB of text"
        print(f"{WORKSPACES} idle, {title}, with {size}: {each:.1f} MB each (at most {TARGET})")


if __name__ == "__main__":
    main()
