import pytest

from tests.support import needs

RECIPES = {
    "yarn": (
        {"package.json": '{"packageManager": "yarn@4", "scripts": {"test": "x", "-x": "y"}}'},
        {"npm:test": "yarn run test"},
    ),
    "bun": ({"package.json": '{"scripts": {"a": "x"}}', "bun.lock": ""}, {"npm:a": "bun run a"}),
    "tox": ({"tox.ini": "[tox]\n[testenv:lint]\n"}, {"tox:all": "tox", "tox:lint": "tox -e lint"}),
    "tox in pyproject": ({"pyproject.toml": "[tool.tox]\nenv_list = []"}, {"tox:all": "tox"}),
    "tox.ini for other tools": ({"tox.ini": "[flake8]\n"}, {}),
    "make": (
        {
            "Makefile": "\ufeffa b: c\r\nV := 1\nd: X = 1\nout.o: x\ninclude more.mk",
            "more.mk": "e::",
        },
        {f"make:{target}": f"make {target}" for target in "abe"},
    ),
    "just": (
        {"justfile": "set shell := ['x']\nv := `touch ran`\n@test *args:\n  x\n_private:\n"},
        {"just:test": "just test"},
    ),
    "cargo": (
        {"Cargo.toml": "[workspace]"},
        {f"cargo:{verb}": f"cargo {verb} --workspace" for verb in ("test", "build", "check")},
    ),
    "go": ({"go.mod": "module x"}, {f"go:{v}": f"go {v} ./..." for v in ("test", "build", "vet")}),
    "maven": (
        {"pom.xml": "", "mvnw": ""},
        {f"maven:{p}": f"./mvnw --batch-mode {p}" for p in ("test", "package", "verify")},
    ),
    "gradle, below its wrapper": (
        {"app/build.gradle.kts": "", "gradlew": ""},
        {f"gradle:{v}@app": f"../gradlew --no-daemon {v}" for v in ("test", "build", "check")},
    ),
    "a monorepo": (
        {
            "pnpm-lock.yaml": "",
            "packages/@a/web/package.json": '{"scripts": {"t@2": "x"}}',
            "node_modules/x/package.json": '{"scripts": {"test": "x"}}',
            "api/pyproject.toml": "",
            "api/tests/unit/test_a.py": "",
        },
        {"npm:t@2@packages/@a/web": "pnpm run t@2", "python:pytest@api": "python3 -m pytest"},
    ),
}


@pytest.mark.parametrize("case", RECIPES)
def test_tasks_are_found_by_reading(project, ws, case):
    files, commands = RECIPES[case]
    project.write(files)
    tasks = ws.project.summary().tasks
    assert {task.task_id: task.command for task in tasks} == commands
    assert [ws.project.task(task.task_id) for task in tasks] == list(tasks)
    assert project.files().keys() == files.keys()


def test_a_task_runs_in_its_folder_with_its_arguments_as_data(project, tools):
    needs("npm")
    project.write({"web/package.json": '{"scripts": {"t": "basename $PWD; echo"}}'})
    job = tools.ok("run_task", taskId="npm:t@web", args=["--x", "$(echo no)"])
    assert job["stdout"].endswith("web\n--x $(echo no)\n")
    assert tools.error("run_task", taskId="npm:t@web", cwd="other").code == "INVALID_INPUT"


def test_an_unknown_or_changed_task_is_not_run(project, tools):
    project.write({"Makefile": "test:\n\ttouch ran\n"})
    digest = tools.ok("project_overview")["tasks"][0]["recipeDigest"]
    assert "make:test" in tools.error("run_task", taskId="make:tests").message
    project.write({"Makefile": "test:\n\ttouch ran other\n"})
    assert tools.error("run_task", taskId="make:test", recipeDigest=digest).code == "FILE_CHANGED"
    assert list(project.files()) == ["Makefile"]
