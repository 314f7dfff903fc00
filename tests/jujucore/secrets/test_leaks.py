"""A secret's value reaches no client and no commit, whichever file it has got into."""

import pytest

from jujucore import Toolbox
from tests.jujucore.secrets.made_up import KEY, KEY_LINES, PASSWORD, PRIVATE_KEY
from tests.support import Tools, refused

ENV = f"APP_NAME=acme-shop\nDB_PASSWORD={PASSWORD}\n"


@pytest.fixture
def repository(project):
    project.git_init({".gitignore": ".env\n", "app.py": "x = 1\n"})
    project.write({".env": ENV})
    return project


def test_no_tool_shows_a_value_that_has_got_into_another_file(repository, tools):
    code = f'def connect():\n    return login("{PASSWORD}")\n'
    repository.commit({"db.py": code, "AGENTS.md": f"Use {PASSWORD}.\n"}, f"Add {PASSWORD}")
    repository.write({"db.py": f"{code}y = 1\n"})
    edit = {"path": "db.py", "find": "connect", "replace": "open_db"}
    edited = tools.call("edit_file", **edit)
    answers = [
        edited,
        tools.call("read_files", paths=["db.py"]),
        tools.call("search_code", query="def ", context=1),
        tools.call("read_symbol", file="db.py", symbol="open_db"),
        tools.call("context_for_task", goal="open_db login"),
        tools.call("edit_file", path="db.py", find='return login("x")', replace=""),
        tools.call("delete_path", path="db.py", dryRun=True),
        tools.call("change_history", changesetId=edited.data["changesetId"]),
        tools.call("git_diff"),
        tools.call("git_log"),
        tools.call("git_show", ref="HEAD", path="db.py"),
        tools.call("git_blame", path="db.py"),
        tools.call("run_command", command="git log -p"),
    ]
    for answer in map(str, answers):
        assert "[secret]" in answer
        assert PASSWORD not in answer


def test_the_owner_reads_files_as_they_are(project, ws):
    project.write({".env": ENV, "copy": ENV})
    assert ws.files.read("copy").content == ENV
    assert PASSWORD in project.juju("call", "read_files", "--paths", "copy").stdout


@pytest.mark.parametrize("padding", range(940, 1000, 7))
def test_a_page_or_an_excerpt_never_ends_inside_a_value(project, tools, padding):
    line = f"{'é' * 5}{'.' * padding}{PASSWORD}{'.' * (padding - 760)}HIT{'.' * 300}"
    project.write({".env": ENV, "a": line})
    pages = tools.pages("read_files", paths=["a"], maxBytes=1024)
    assert "".join(p.data["files"][0]["content"] for p in pages) == line.replace(
        PASSWORD, "[secret]"
    )
    project.write({"a": f"HIT{'.' * (padding - 670)}{PASSWORD}{'.' * 300}"})
    assert "corr" not in tools.ok("search_code", query="HIT")["matches"][0]["text"]


def test_a_range_or_a_match_inside_a_private_key_is_masked(project, tools):
    project.write({"config.yml": "\n" * 400 + PRIVATE_KEY + "after\n"})
    (file,) = tools.ok("read_files", paths=["config.yml"], startLine=403)["files"]
    assert file["content"] == "[secret]\n" * 4 + "-----END PRIVATE KEY-----\nafter\n"
    (match,) = tools.ok("search_code", query=KEY_LINES[2][:8], context=1)["matches"]
    assert (match["line"], [*match["before"], match["text"]]) == (404, ["[secret]"] * 2)


@pytest.mark.parametrize("watch", [True, False])
def test_a_value_stays_secret_when_its_file_is_renamed(project, watch):
    project.write({".env": ENV})
    tools = Tools(Toolbox(project.open(watch=watch), trust="trusted"))
    tools.ok("run_command", command="mv .env notes.txt")
    assert PASSWORD not in str(tools.ok("read_files", paths=["notes.txt"]))
    assert PASSWORD not in str(tools.ok("run_command", command="cat notes.txt"))


def test_a_secret_file_counts_from_when_it_is_saved(project, tools):
    project.write({"a": f"{PASSWORD} swordfish\n", ".gitignore": "private\n"})
    assert tools.ok("read_files", paths=["a"])["files"][0]["content"] == f"{PASSWORD} swordfish\n"
    project.write({"private/deep/.env": ENV})
    assert tools.ok("read_files", paths=["a"])["files"][0]["content"] == "[secret] swordfish\n"
    job = tools.ok("run_command", command="echo PASSWORD=swordfish | tee .env.local")
    assert job["stdout"] == "PASSWORD=[secret]\n"


def test_a_folder_keeps_its_name_if_a_password_is_the_same_word(project, tools):
    project.write({".env": "PASSWORD=swordfish\n", "swordfish/a.py": ""})
    assert tools.ok("glob_files", pattern="**/*.py")["paths"] == ["swordfish/a.py"]


def test_a_fixture_that_the_owner_has_declared_is_read_and_committed(repository):
    fixture = f'API_KEY = "{KEY}"\n'
    repository.write({"tests/a.py": fixture})
    tools = Tools(Toolbox(repository.open(not_secret_globs=("tests/**",)), trust="trusted"))
    assert tools.ok("read_files", paths=["tests/a.py"])["files"][0]["content"] == fixture
    assert tools.ok("git_commit", message="m", paths=["."])["paths"] == ["tests/a.py"]


def test_a_copy_of_a_secret_file_is_left_out_of_a_commit(repository, tools):
    repository.write({"app.py": "x = 2\n", "settings.backup": ENV, "staged": ENV})
    repository.git("add", "staged")
    answer = tools.call("git_commit", message="m", paths=["."])
    assert answer.data["paths"] == ["app.py"]
    assert "secret" in answer.warnings[0]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("app.py", f"x = 1\nlogin('{PASSWORD}')\n"),
        (".env.example", f"\nDB_PASSWORD={PASSWORD}\n"),
        ("wide.txt", f"\n{PASSWORD}".encode("utf-16")),
        ("dump.bin", f"\0\1\2\n{PASSWORD}"),
        ("settings.py", f"\nAPI_KEY = '{KEY}'\n"),
        ("deploy.txt", PRIVATE_KEY),
    ],
    ids=lambda each: each[:12],
)
def test_a_file_that_has_gained_a_secret_refuses_the_commit(repository, ws, name, content):
    repository.write({name: content})
    with refused("PATH_DENIED", f"{name}:2"):
        ws.git.commit("m", ["."])
    assert repository.git("rev-list", "--count", "HEAD") == b"1\n"


def test_a_message_with_a_secret_refuses_the_commit(repository, ws):
    repository.write({"app.py": "x = 2\n"})
    with refused("PATH_DENIED", "message"):
        ws.git.commit(f"Use {PASSWORD}", ["."])


def test_what_the_last_commit_holds_already_or_is_no_secret_is_committed(repository, ws):
    fixture = f"API_KEY = '{KEY}'\n"
    repository.commit({"a.py": fixture, "b.py": fixture})
    template = "DB_PASSWORD=postgres\nAPI_KEY=your-key-here\n"
    repository.write({"a.py": f"{fixture}y = 1\n", ".env.example": template, ".env.dev": template})
    (repository.root / "b.py").rename(repository.root / "c.py")
    assert ws.git.commit("m", ["."]).paths == (".env.example", "a.py", "b.py", "c.py")
