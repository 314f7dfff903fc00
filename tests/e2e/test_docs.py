"""The manual is true: its examples run, and its reference is current."""

import re
import runpy
import subprocess
import sys

import pytest

from tests.support import REPOSITORY

DOCS = REPOSITORY / "docs"
PAGES = [REPOSITORY / "README.md", *sorted(DOCS.rglob("*.md"))]


@pytest.mark.parametrize("example", sorted((DOCS / "examples").glob("*.py")), ids=lambda p: p.name)
def test_an_example_runs(example, tmp_path):
    done = subprocess.run([sys.executable, example], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("page", ["README.md", "docs/library.md", "docs/notes.md"])
def test_a_pages_python_runs(project, page):
    project.write({"app.py": "x = 1  # TODO\n"})
    blocks = re.findall(r"```python\n(.*?)```", (REPOSITORY / page).read_text(), re.DOTALL)
    assert blocks
    for block in blocks:
        subprocess.run([sys.executable, "-c", block], cwd=project.root, check=True)


def test_the_reference_is_current():
    generated = runpy.run_path(str(DOCS / "generate.py"))["pages"]()
    on_disk = {path.name: path.read_text() for path in (DOCS / "reference").iterdir()}
    assert on_disk == generated, "run `make docs`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
