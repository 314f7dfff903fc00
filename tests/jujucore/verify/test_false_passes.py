"""Runs that exit 0 with a passing report, and still show nothing about the files as they are."""

import json
import mmap
import shutil
import sys
import time
import venv
from pathlib import Path

import pytest

from jujucore import Create, Delete, Move, ReplaceExact, TaskRequest, Toolbox
from jujucore.verify.reports import ReportSignal, outcome_of
from tests.runs import PYTEST, make, pytest_, unittest_
from tests.support import Tools

pytestmark = pytest.mark.programs

OWN_PYTHON = (str(Path(sys.executable).parent),)
LEAN = "--disable-plugin-autoload"
SHOP_TEST = unittest_("  def test_a(s): import shop; s.assertEqual(shop.N, 3)\n", "tests/test_a.py")
PACKAGED = {"pyproject.toml": '[project]\nname = "shop"\n'}
DISCOVER = "python -m unittest discover -s tests"


def site_packages(project, name=".venv"):
    venv.create(project.root / name, symlinks=True)
    return next(project.root.glob(f"{name}/lib/*/site-packages"))


@pytest.mark.parametrize(
    ("source", "files", "status"),
    [
        ("src/shop/__init__.py", {}, "failed"),
        ("src/shop.py", {}, "failed"),
        ("src/shop/__init__.py", make(DISCOVER, {}), "failed"),
        ("shop/__init__.py", make("cd tests && python -m unittest", {}), "failed"),
        ("libs/a/shop/__init__.py", {"libs/a/setup.py": ""}, "failed"),
        ("src/shop/__init__.py", make(f"PYTHONPATH=tests {DISCOVER}", {}), "incomplete"),
        ("src/shop/__init__.py", {"src/shop/fast.c": ""}, "incomplete"),
    ],
)
def test_an_installed_copy_is_not_what_passes(project, ws, source, files, status):
    project.write({**PACKAGED, **SHOP_TEST, source: "N = 3\n", **files})
    site, path = site_packages(project), project.root / source
    if path.name == "shop.py":
        shutil.copy(path, site)
    else:
        shutil.copytree(path.parent, site / "shop")
    assert ws.verify.run().status == "passed"
    ws.changes.make([ReplaceExact(source, find="3", replace="4")])
    assert ws.verify.run().status == status


@pytest.mark.parametrize(
    ("name", "declaration"),
    [
        ("pyproject.toml", '[tool.setuptools.packages.find]\nwhere = ["src/py"]'),
        ("pyproject.toml", '[tool.setuptools]\npackage-dir = {"" = "src/py"}'),
        ("pyproject.toml", '[tool.poetry]\npackages = [{include = "shop", from = "src/py"}]'),
        ("pyproject.toml", '[tool.hatch.build.targets.wheel]\npackages = ["src/py/shop"]'),
        ("setup.cfg", "[options]\npackage_dir =\n    = src/py"),
        ("setup.py", "setup(packages=find_packages('./src/py'))"),
    ],
)
def test_the_source_is_found_in_the_folder_that_the_manifest_names(project, ws, name, declaration):
    project.write({**SHOP_TEST, name: declaration, "src/py/shop/__init__.py": "N = 4\n"})
    (site_packages(project) / "shop.py").write_text("N = 3\n")
    assert ws.verify.run().tasks[0].tests.failed == 1


@pytest.mark.parametrize(
    "recipe",
    [
        "cd tests && ../py311/bin/python -m unittest",
        ". py311/bin/activate && cd tests && python -m unittest",
        "cd tests && ../$(VENV)/bin/python -m unittest\nVENV = py311",
    ],
)
def test_a_copy_is_found_in_an_environment_that_the_recipe_names(project, ws, recipe):
    project.write({**PACKAGED, **SHOP_TEST, **make(recipe, {}), "shop.py": "N = 4\n"})
    (site_packages(project, "py311") / "shop.py").write_text("N = 3\n")
    assert ws.verify.run(["make:test"]).tasks[0].tests.failed == 1


@pytest.mark.parametrize(
    ("files", "status"),
    [
        ({}, "incomplete"),
        ({"tests/test_a.py": SHOP_TEST["tests/test_a.py"].replace("shop", "store")}, "passed"),
        ({".gitignore": "shop\n", "src/shop/__init__.py": "N = 3\n"}, "passed"),
        ({"setup.py": "setup(package_dir={'shop': 'src/store'})"}, "passed"),
    ],
)
def test_a_renamed_package_does_not_pass_by_its_old_copy(project, ws, files, status):
    project.write({**PACKAGED, **SHOP_TEST, "src/store/__init__.py": "N = 3\n", **files})
    site = site_packages(project).relative_to(project.root)
    record = "shop/__init__.py,,\nshop-1.dist-info/RECORD,,\n"
    project.write(
        {f"{site}/shop/__init__.py": "N = 3\n", f"{site}/shop-1.dist-info/RECORD": record}
    )
    assert ws.verify.run().status == status


def test_an_editable_install_of_another_checkout_is_not_what_passes(project, ws):
    project.write({**PACKAGED, **SHOP_TEST, "src/shop.py": "N = 4\n", "old/shop.py": "N = 3\n"})
    (site_packages(project) / "__editable__.shop-1.pth").write_text(str(project.root / "old"))
    assert ws.verify.run().status == "failed"


def test_no_module_of_the_project_takes_a_standard_ones_place(project, ws):
    test = unittest_("  def test_a(s): import colorsys\n")
    project.write({**PACKAGED, **test, "src/colorsys.py": "raise SystemExit(1)\n"})
    assert ws.verify.run().status == "passed"


def test_a_copied_node_dependency_must_be_newer_than_its_source(project, ws):
    manifest = {"scripts": {"test": "printf '1..1\\nok 1\\n'"}, "dependencies": {"a": "file:a"}}
    project.write({"package.json": json.dumps(manifest), "a/index.js": "1"})
    project.write({"node_modules/a/index.js": "1"})
    assert ws.verify.run().status == "passed"
    project.write({"a/index.js": "2"})
    assert "node_modules/a, which is older than a/index.js" in ws.verify.run().summary


@pytest.mark.parametrize(
    ("options", "recipe", "status"),
    [
        ("--lf", None, "failed"),
        ("", f"{PYTEST} --sw", "failed"),
        ("--lf -qq", f"PYTEST_ADDOPTS=--junitxml=junit.xml {PYTEST}", "incomplete"),
    ],
)
def test_pytest_does_not_go_by_its_memory(project, options, recipe, status):
    tests = "import m\ndef test_b(): assert m.B\ndef test_a(): assert m.A\n"
    files = pytest_(tests, f"{LEAN} {options}", **{"m.py": "A, B = 0, 1\n"})
    project.write(make(recipe, files) if recipe else files)
    ws = project.open(job_path=OWN_PYTHON)
    assert ws.jobs.run(recipe or PYTEST).exit_code
    project.write({"m.py": "A, B = True, False\n"})
    assert ws.verify.run().status == status


@pytest.mark.parametrize(
    ("script", "files", "option"),
    [
        ("jest --onlyChanged", {}, "--onlyChanged"),
        ("jest", {"jest.config.js": "module.exports = {onlyFailures: true}"}, "onlyFailures"),
        ("vitest run --changed", {}, "--changed"),
        ("jest --onlyChanged=false", {}, None),
    ],
)
def test_other_runners_that_go_by_memory_do_not_pass(project, ws, script, files, option):
    project.write({"package.json": json.dumps({"scripts": {"test": script}}), **files})
    doubts = ws.verify.prepare(["npm:test"]).tasks[0].doubts
    assert [doubt.split()[1] for doubt in doubts] == ([option] if option else [])


@pytest.mark.parametrize(
    "change",
    [
        ReplaceExact("local.py", find="1", replace="2"),
        ReplaceExact("build/data.json", find="1", replace="2"),
        Create("build/new.py", content=""),
        Delete("build/data.json"),
        Move("build/data.json", "build/other.json"),
    ],
)
def test_an_ignored_file_that_juju_edits_makes_it_stale(project, ws, tasks, change):
    tasks()
    project.write({".gitignore": "local.py\nbuild\n", "local.py": "1", "build/data.json": "1"})
    assert ws.verify.run().status == "passed"
    ws.changes.make([change])
    assert ws.verify.report().status == "stale"


def test_an_edit_is_not_lost_behind_many_later_ones(project, ws, tasks, monkeypatch):
    monkeypatch.setattr("jujucore.verify.runs._CHANGESETS_AT_A_TIME", 2)
    tasks()
    project.write({".gitignore": "*.log\n*.json\n"})
    ws.verify.run()
    for name in ("a.json", "1.log", "2.log", "3.log", "4.log"):
        ws.changes.make([Create(name, content="")])
    assert ws.verify.report().freshness.changed == ("a.json",)


@pytest.mark.parametrize(
    ("command", "status"),
    [
        ("echo 2 >local.py", "stale"),
        ("echo 2 >gen/deep/a.ts", "stale"),
        ("rm local.py", "stale"),
        ("mkdir build; touch build/a.py gen/a.log", "passed"),
    ],
)
def test_an_ignored_source_that_any_program_changes_later(project, ws, tasks, command, status):
    tasks("mkdir -p gen/deep; echo 1 >gen/deep/a.ts; {ok}")
    project.write({".gitignore": "local.py\nbuild\ngen\n", "local.py": "1"})
    assert ws.verify.run().status == "passed"
    ws.jobs.run(command)
    assert ws.verify.report().status == status


def test_the_last_of_thousands_of_ignored_sources_counts_too(project, ws, tasks):
    tasks()
    project.write({".gitignore": "gen\n", "gen/z.py": "1"})
    for number in range(5001):
        (project.root / f"gen/{number}").symlink_to("z.py")
    assert ws.verify.run().status == "passed"
    project.write({"gen/z.py": "22"})
    assert ws.verify.report().status == "stale"


@pytest.mark.parametrize("is_dirty", [False, True])
def test_a_write_through_a_mapping_makes_it_stale(project, ws, tasks, monkeypatch, is_dirty):
    """inotify tells of no such write, and one to a page that is dirty gets no new time either."""
    tasks()
    with open(project.root / "lib.py", "r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
        if is_dirty:
            mapped[4:5] = b"2"
        later = time.time_ns
        monkeypatch.setattr(time, "time_ns", lambda: later() + 10 * 10**9)
        assert ws.verify.run().status == "passed"
        mapped[4:5] = b"3"
        assert ws.verify.report().freshness.changed == ("lib.py",)


# `%s` is the outcome, in the format's own words for a pass and for a failure.
UNREAD = {
    "xunit.xml": ('<assemblies><test name="a" result="%s"/></assemblies>', "Pass", "Fail"),
    "report.json": ('{"testID":1,"result":"%s"}\n{"type":"done"}\n', "success", "error"),
}


@pytest.mark.parametrize("name", UNREAD)
def test_an_unread_report_with_failures_is_not_hidden_by_a_passing_one(project, ws, tasks, name):
    text, good, bad = UNREAD[name]
    assert outcome_of((text % good).encode()) is ReportSignal.HARMLESS
    assert outcome_of((text % bad).encode("utf-16")) is ReportSignal.FAILURE
    tasks(f'{{ok}}; cp made "$JUJU_REPORTS/{name}"', unit=f"{{ok}}; cp made TestResults/{name}")
    project.write({".gitignore": "TestResults\n", "TestResults/x": "", "made": text % good})
    assert ws.verify.run(["project:unit"]).status == "passed"
    project.write({"made": text % bad})
    for task in ("project:test", "project:unit", "project:unit"):
        assert ws.verify.run([task]).status == "incomplete"


@pytest.mark.parametrize(
    ("command", "status"),
    [
        ('echo "<runs n=\'5\'/>" >"$JUJU_REPORTS/a.xml"', "incomplete"),
        ('echo "<coverage/>" >"$JUJU_REPORTS/a.xml"', "passed"),
        ("echo '<testsuite><testcase' >junit.xml", "incomplete"),
        ("cp failing junit.xml", "failed"),
        ("echo '5 tests, 2 failures'", "incomplete"),
        ("echo 'a test: 5 tests, 2 failures'", "incomplete"),
        ("echo '5 examples, 2 failures'", "failed"),
        ("""echo '{"examples": [{"status": "failed"}]}' >rspec.json""", "failed"),
        ("echo '5 examples, 0 failures'", "passed"),
        ("echo 'a:test: cache hit, replaying logs 1f'", "incomplete"),
    ],
)
def test_what_lies_beside_a_passing_report(project, ws, tasks, command, status):
    failing = "<testsuite><testcase name='a'><failure/></testcase></testsuite>"
    tasks(f"{{ok}}; {command}")
    project.write({"failing": failing, "junit.xml": failing})
    assert ws.verify.run().status == status


@pytest.mark.parametrize("tool", ["verify_changes", "release_gate"])
def test_a_client_that_must_ask_is_offline_unless_it_asks_for_the_network(project, tasks, tool):
    tasks()
    project.git_init({"a": ""})
    ws = project.sandboxed("bubblewrap")
    tools = Tools(Toolbox(ws))
    offline = tools.error(tool).detail["approvalId"]
    assert "without the network" in ws.policy.approve(offline, always=True).preview
    online = tools.error(tool, network=True).detail["approvalId"]
    assert "with the network" in ws.policy.approve(online).preview


@pytest.mark.parametrize(
    ("command", "files", "status"),
    [
        ("pytest --setup-plan", {}, "incomplete"),
        ("PYTEST_ADDOPTS=--setup-only pytest", {}, "incomplete"),
        ("pytest", {"pytest.ini": "[pytest]\naddopts = --setup-only\n"}, "incomplete"),
        ("rspec --dry-run", {}, "incomplete"),
        ("bundle exec rspec", {".rspec": "--color\n--dry-run\n"}, "incomplete"),
        ("rake a", {"Rakefile": "RSpec::A.new { |t| t.rspec_opts = '--dry-run' }"}, "incomplete"),
        ("rspec", {"spec/spec_helper.rb": "  config.dry_run = true\n"}, "incomplete"),
        ("mocha --dry-run | cat", {}, "incomplete"),
        ("rspec", {".rspec": "# --dry-run\n"}, "passed"),
        ("pytest --setup-show", {}, "passed"),
    ],
)
def test_a_dry_run_is_known_from_the_recipe(project, ws, command, files, status):
    project.write(files)
    (task,) = ws.verify.prepare([TaskRequest(command=command)]).tasks
    assert any("not run" in doubt for doubt in task.doubts) == (status == "incomplete")


def test_pytest_does_not_pass_by_setting_its_tests_up(project):
    project.write(pytest_("def test_a(): assert 0\n"))
    ws = project.open(sandbox="off", job_path=OWN_PYTHON)
    found = ws.verify.run([TaskRequest("python:pytest", (LEAN, "--setup-only"))])
    assert found.status == "incomplete"
    assert "With --setup-only the tests are reported, but not run." in found.summary
