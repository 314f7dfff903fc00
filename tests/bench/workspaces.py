"""What idle workspaces cost in one process. Linux only: `python -m tests.bench.workspaces`."""

import os
import time

from jujucore import Host, Toolbox
from tests.bench.support import megabytes, scratch
from tests.support import Tools

WORKSPACES, FILES, TARGET = 20, 500, 5
SOURCE = "".join(f"def function_{n}(value):\n    return value + {n}\n\n\n" for n in range(80))


def fill(folder):
    for number in range(FILES):
        (package := folder / f"package_{number // 25}").mkdir(parents=True, exist_ok=True)
        (package / f"module_{number}.py").write_text(SOURCE)
    return folder


def use(tools, **there):
    tools.ok("project_overview", **there)
    for _ in range(2):
        tools.ok("search_code", query="nowhere", **there)
    tools.ok("write_file", path="new.py", content="x = 1\n", **there)
    assert tools.ok("run_command", command="true", **there)["exitCode"] == 0


def main():
    with scratch() as project:
        fill(project.root)
        folders = [fill(project.base / f"other-{number}") for number in range(WORKSPACES)]
        host = project.enter_context(Host(project.open()))
        tools, installation = Tools(Toolbox(host, trust="trusted")), host.installation
        use(tools)
        before = megabytes(os.getpid(), "VmRSS")
        for folder in folders:
            workspace_id = installation.access.grants.add(folder, "script").workspace_id
            installation.policy(workspace_id).set_trust("trusted")
            use(tools, workspaceId=workspace_id)
        began = time.process_time()
        time.sleep(2)
        cpu, grown = time.process_time() - began, (megabytes(os.getpid(), "VmRSS") - before)
        print(f"{WORKSPACES} open workspaces of {FILES} files, {FILES * len(SOURCE):,} bytes:")
        print(f"{grown / WORKSPACES:.1f} MB each (at most {TARGET})")
        print(f"{cpu * 1000:.1f} ms of CPU in 2 idle seconds")
        raise SystemExit(grown / WORKSPACES > TARGET)


if __name__ == "__main__":
    main()
