"""The manual is true: its examples run, and its reference is current."""

import json
import re
import subprocess
import sys

import pytest

from docs import generate
from tests.manual import SHOP, Reader, blocks
from tests.support import REPOSITORY, needs
from tests.web import listening

DOCS = REPOSITORY / "docs"
PAGES = [REPOSITORY / "README.md", *sorted(DOCS.rglob("*.md"))]
PLAIN = [
    *(f"docs/{name}.md" for name in ("architecture", "clients", "code", "impact")),
    *(f"docs/{name}.md" for name in ("notes", "schedules", "tools", "troubleshooting")),
    *(f"docs/{name}.md" for name in ("sandbox", "secrets")),
    "docs/commands.md",
    "docs/console.md",
    "docs/reference/settings.md",
]
IN_THE_DEMO = [f"docs/{name}.md" for name in ("library", "timeline", "trust", "verification")]
#: The desktop's page is followed among its own tests, which have a screen.
NEED_MORE = ["desktop", "media", "portfolios", "tutorial", "web", "workspaces"]


@pytest.mark.programs
@pytest.mark.parametrize("example", sorted((DOCS / "examples").glob("*.py")), ids=lambda p: p.name)
def test_an_example_runs(example, tmp_path):
    done = subprocess.run([sys.executable, example], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_every_pages_examples_are_followed_by_a_test():
    with_examples = {page.relative_to(REPOSITORY).as_posix() for page in PAGES if blocks(page)}
    need_more = [f"docs/{name}.md" for name in NEED_MORE]
    assert with_examples == {"README.md", *PLAIN, *IN_THE_DEMO, *need_more}


@pytest.fixture
def shop(project):
    project.git_init(SHOP)
    return project


@pytest.mark.programs
@pytest.mark.parametrize("page", PLAIN)
def test_a_pages_examples_run(shop, page):
    Reader(shop, replacing={"/path/to/project": str(shop.root)}).follow(page)


@pytest.mark.programs
@pytest.mark.parametrize("page", IN_THE_DEMO)
def test_a_guide_runs_in_the_project_that_the_tutorial_gives(project, page):
    _, recipe = blocks("docs/tutorial.md")[-1]
    enter, *steps = re.findall(r"(?m)^\$ (.*)", recipe)
    assert enter.endswith("cd ../demo")
    subprocess.run(["bash", "-ec", "\n".join(steps)], cwd=project.root, check=True)
    Reader(project).follow(page)


def test_the_tutorial_prints_what_it_shows(project):
    Reader(project).follow("docs/tutorial.md")
    assert (project.root / "shop/.env").exists()


def test_the_readmes_agent_wrecks_a_project_that_a_rewind_brings_back(shop):
    shop.commit({".gitignore": ".env\ndata/\n"})
    shop.write({".env": "API_TOKEN=k8Zq41xVb7Tn03Lm\n", "data/orders.db": b"\0orders"})
    before, command = shop.files(), "git clean -fdx && rm -rf .git shop"

    def fire(event, **fields):
        fields |= {"hook_event_name": event, "session_id": "s", "cwd": str(shop.root)}
        assert shop.juju("hook", "claude-code", stdin=json.dumps(fields)).returncode == 0

    shop.callback(shop.juju, "stop")
    fire("UserPromptSubmit", prompt="Clean up the build files")
    fire("PreToolUse", tool_name="Bash", tool_input={"command": command})
    subprocess.run(command, shell=True, cwd=shop.root, check=True)
    fire("PostToolUse", tool_name="Bash", tool_input={"command": command})
    fire("Stop")

    Reader(shop).follow("README.md", ["console"])
    assert shop.files() == before


def test_the_readmes_other_examples_run(shop):
    Reader(shop, replacing={"path/to/project": str(shop.root)}).follow(
        "README.md", ["sh", "python"]
    )


@pytest.mark.programs
def test_the_examples_with_several_projects_run(shop):
    for name in ("library", "docs", "prices", "shop"):
        shop.git_init(SHOP, cwd=f"../{name}")
    (shop.base / "prices.diff").write_text(
        "--- /dev/null\n+++ b/rebate.py\n@@ -0,0 +1 @@\n+x = 1\n"
    )
    added = shop.juju("auth", "add-client", "--name=A", "--redirect-uri=https://example.com/cb")

    Reader(shop, added.stdout).follow("docs/workspaces.md")
    Reader(shop).follow("docs/portfolios.md")

    assert (shop.base / "prices/rebate.py").read_text() == "x = 1\n"


@pytest.mark.programs
def test_the_media_examples_run(shop):
    for name, source in {"demo.mp4": "d=1:r=12", "shot.png": "d=1:r=1:s=900x700"}.items():
        argv = [needs("ffmpeg"), "-v", "error", "-f", "lavfi", "-i", f"testsrc={source}", name]
        subprocess.run(argv, cwd=shop.root, check=True)
    shop.configure('features = ["media"]')
    Reader(shop).follow("docs/media.md")
    assert {"sheet.png", "corner.png"} <= shop.files().keys()


@pytest.mark.programs
def test_the_web_examples_run(shop, capsys):
    needs("chromium")
    page = (200, [("Content-Type", "text/html")], b"<h1>Shop</h1><button>Buy</button>")
    with listening(lambda _: page) as server:
        shop.configure(f'webOrigins = ["{server.url}"]')
        ours = dict.fromkeys(["https://example.com", "http://localhost:5173"], server.url)
        Reader(shop, replacing=ours).follow("docs/web.md")
    assert "# Shop" in capsys.readouterr().out


def test_the_reference_is_current():
    generated = generate.pages()
    on_disk = {path.name: path.read_text() for path in (DOCS / "reference").glob("*.*")}
    assert on_disk == generated, "run `make docs`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(
        r'(?:\]\(|src=")(?!http)([^)#"]*)#?([^)"]*)', page.read_text()
    ):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", linked.read_text().lower())
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
