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
    "make, odd targets": (
        {
            "Makefile": "help: ## V=1 says more\ntest.unit test/e2e \\\n 3rdparty:\n"
            "define T\ninvented: x\nendef\n$(info not a: rule)\nifeq (a b:c,d)\nendif\n"
            ".PHONY: lint.py\nlint.py main.c:\nA = $(A) $(A)\n$(A):\n",
        },
        {
            f"make:{t}": f"make {t}"
            for t in ("help", "test.unit", "test/e2e", "3rdparty", "lint.py")
        },
    ),
    "make reads one file": ({"GNUmakefile": "a:", "Makefile": "b:"}, {"make:a": "make a"}),
    "tox in setup.cfg": (
        {"setup.cfg": "[tox:tox]\nenvlist = py{311, 312}-x, # no\n  lint\nother = 1\n"},
        {"tox:all": "tox"} | {f"tox:{e}": f"tox -e {e}" for e in ("py311-x", "py312-x", "lint")},
    ),
    "only pytest.ini": (
        {"api/pytest.ini": "", "api/tests/test_a.py": ""},
        {"python:pytest@api": "python3 -m pytest"},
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


def test_a_linked_makefile_counts_only_if_its_target_may_be_read(project, ws):
    project.write({"mk/main": "a:\n", ".env": "secret:\n", "../outside": "outside:\n"})
    links = {".": "mk/main", "sub": "../mk/main", "s": "../.env", "o": "../../outside"}
    for folder, target in (links | {"loop": "Makefile"}).items():
        (project.root / folder).mkdir(exist_ok=True)
        (project.root / folder / "Makefile").symlink_to(target)
    assert [task.task_id for task in ws.project.summary().tasks] == ["make:a", "make:a@sub"]


@pytest.mark.parametrize(
    ("task", "files"),
    [
        ("make:t", {"Makefile": "t:\ninclude mk/*.mk", "mk/a.mk": ""}),
        ("make:t", {"Makefile": "t:\nD := mk\n-include $(wildcard $(D)/*/a.mk)", "mk/x/a.mk": ""}),
        ("make:t", {"Makefile": "include a", "a": "t:\ninclude Makefile b", "b": ""}),
        ("just:t", {"justfile": "import 'j/a'", "j/a": "import? 'b'\nt:", "j/b": ""}),
        ("just:t", {"justfile": "mod m\nt: m::x", "m/mod.just": ""}),
    ],
)
def test_a_digest_follows_what_is_included(project, ws, task, files):
    project.write(files)
    before = ws.project.task(task).recipe_digest
    project.write({list(files)[-1]: "x := 'y'\n"})
    assert ws.project.task(task).recipe_digest != before


def test_a_definition_is_shown_whole(project, ws):
    makefile = "t: V = 1\nother:\n\tno\nt: a\n\tone\n\n# Why\nifdef X\n\ttwo\nendif\nW = 2\n"
    project.write({"Makefile": makefile, "justfile": "t:\r\n  one\r\n\r\n  two\r\n\r\nu:\r\n  no"})
    assert ws.project.task("make:t").definition == "t: V = 1\nt: a\n\tone\nifdef X\n\ttwo\nendif\n"
    assert ws.project.task("just:t").definition == "t:\n  one\n\n  two\n"
