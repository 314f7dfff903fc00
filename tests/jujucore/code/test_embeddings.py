import shutil

import pytest

from jujucore import Settings, Toolbox
from jujucore.code.embeddings import install_model
from tests.support import Tools, refused

pytestmark = [pytest.mark.programs, pytest.mark.xdist_group("model")]

FILES = {
    "a.py": 'def pause(n):\n    """Wait longer after each failed request."""\n    sleep(2**n)\n',
    "b.go": "// Adds the tax to the amount on an invoice.\nfunc Gross(net int) {}\n",
    "empty.py": "",
}


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    return install_model(Settings().semantic_model, tmp_path_factory.mktemp("installed"))


def enabled(project, model, **limits):
    return project.open(features=("semantic",), semantic_model=str(model), limits=limits)


def test_it_is_unlisted_until_it_is_set_up(project, tools, model):
    assert "semantic_search" not in str(tools.toolbox.list())
    error = tools.error("semantic_search", query="a")
    assert (error.code, "juju setup semantic" in error.recovery) == ("NOT_SUPPORTED", True)

    project.write(FILES)
    project.configure("# Mine.\r\nprofile = 'review'\r\n\r\n[limits]\r\nreadPaths = 9\r\n")
    assert project.juju("setup", "semantic", "--model", str(project.root)).returncode == 1
    assert project.juju("setup", "semantic", "--model", str(model)).returncode == 0
    assert (
        (project.state / "config.toml")
        .read_bytes()
        .startswith(b"# Mine.\r\nprofile = 'review'\r\n")
    )
    assert "3 of 3" in project.juju("call", "index_embeddings").stdout
    assert project.juju("call", "semantic_search", "--query", "price with VAT").stdout.startswith(
        "==> b.go:1"
    )


def test_it_finds_by_meaning_and_embeds_only_what_is_new(project, model):
    project.write(FILES)
    tools = Tools(Toolbox(enabled(project, model), profile="readonly"))

    def index():
        return tools.ok("index_embeddings", background=False)["stdout"].split("\n")[0]

    assert index() == "3 files to embed, of 3."
    found = tools.ok("semantic_search", query="retry with exponential backoff")
    assert ([match["path"] for match in found["matches"]], found["complete"]) == (
        ["a.py", "b.go"],
        True,
    )
    (project.root / "a.py").rename(project.root / "moved.py")
    project.write({"c.py": "def hash_password(secret):\n    return bcrypt(secret)\n"})
    assert index() == "1 file to embed, of 4."
    project.write({"b.go": "package b\n\n// Draws a circle on the canvas.\nfunc Ring() {}\n"})
    assert (
        tools.ok("semantic_search", query="paint a shape", maxResults=1)["matches"][0]["path"]
        == "b.go"
    )
    assert tools.error("semantic_search", query="?!").code == "INVALID_INPUT"


def test_the_job_has_a_heartbeat_and_a_deadline_and_can_be_cancelled(project, model):
    project.write({"long.py": f"# {'some words to take in ' * 60}\n" * 1000})
    ws = enabled(project, model)
    job = ws.jobs.wait(ws.code.index_embeddings(background=True).job_id, until="to embed")
    assert ws.jobs.list()[0].deadline_at > ws.jobs.list()[0].heartbeat_at
    assert project.open().jobs.cancel(job.job_id).status == "cancelled"
    assert enabled(project, model, job_timeout_ms=1).code.index_embeddings().status == "timed_out"


def test_a_missing_or_broken_model_says_what_to_do(project, model):
    (broken := project.base / "broken").mkdir()
    with refused("NOT_SUPPORTED", "no model"):
        enabled(project, broken).code.index_embeddings()
    shutil.copy(model / "tokenizer.json", broken)
    (broken / "model.onnx").write_text("nonsense")
    with refused("NOT_SUPPORTED", "cannot be used"):
        enabled(project, broken).code.semantic_search("a")
