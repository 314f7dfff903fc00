"""A write never puts the mask where a value stood."""

import pytest

from jujucore import Write
from tests.jujucore.secrets.made_up import KEY, PASSWORD, PRIVATE_KEY

STACK = f"db: postgres://me:{PASSWORD}@old/app\napi_key: {KEY}\nworkers: 1\n"
SHOWN = "db: postgres://me:[secret]@old/app\napi_key: [secret]\nworkers: 1\n"


@pytest.fixture(autouse=True)
def stack(project):
    project.write({".env": f"DB_PASSWORD={PASSWORD}\n", "stack.yml": STACK})


def changed(text):
    return text.replace("@old", "@new").replace("workers: 1", "workers: 2")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_file_that_is_written_back_keeps_its_values(project, tools, encoding):
    project.write({"stack.yml": STACK.replace("\n", "\r\n").encode(encoding)})
    read = tools.call("read_files", paths=["stack.yml"])
    assert (read.data["files"][0]["content"], "[secret]" in read.warnings[0]) == (SHOWN, True)

    written = tools.call("write_file", path="stack.yml", content=changed(SHOWN))

    assert project.files()["stack.yml"] == changed(STACK).replace("\n", "\r\n").encode(encoding)
    assert PASSWORD not in str(written)


def test_a_patch_that_deletes_and_adds_the_file_keeps_its_values(project, tools):
    added = "".join(f"+{line}\n" for line in changed(SHOWN).splitlines())
    files = f"*** Delete File: stack.yml\n*** Add File: stack.yml\n{added}"
    tools.ok("apply_patch", patch=f"*** Begin Patch\n{files}*** End Patch\n")
    assert project.files()["stack.yml"].decode() == changed(STACK)


def test_an_edit_may_copy_masks_and_may_take_a_secret_out(project, tools):
    tools.ok("edit_file", path="stack.yml", find=SHOWN, replace=changed(SHOWN))
    assert project.files()["stack.yml"].decode() == changed(STACK)
    tools.ok("edit_file", path="stack.yml", find="key: [secret]\nw", replace="key: ${KEY}\nw")
    assert project.files()["stack.yml"].decode() == changed(STACK).replace(KEY, "${KEY}")
    error = tools.error("edit_file", path="stack.yml", find="ret]@new", replace="[secret]")
    assert error.code == "AMBIGUOUS_EDIT"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (STACK, SHOWN.replace("api_key", "other")),
        (f"token: {KEY}\ntoken: {PASSWORD}\n", "token: [secret]\nb: 1\ntoken: [secret]\n"),
        (PRIVATE_KEY, "-----BEGIN PRIVATE KEY-----\n[secret]\n-----END PRIVATE KEY-----\n"),
    ],
    ids=["renamed", "ambiguous", "key"],
)
def test_a_mask_whose_value_cannot_be_told_is_refused(project, tools, old, new):
    project.write({"stack.yml": old})
    assert "mask" in tools.error("write_file", path="stack.yml", content=new).message
    assert project.files()["stack.yml"].decode() == old


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "text", [STACK, f'def f():\n    open_it("{PASSWORD}")\n', PRIVATE_KEY], ids=["yml", "py", "key"]
)
def test_a_mask_is_not_copied_into_another_file(project, tools, text, line_end):
    project.write({"stack.yml": text.replace("\n", line_end).encode()})
    shown = tools.ok("read_files", paths=["stack.yml"])["files"][0]["content"]
    error = tools.error("write_file", path="copy", content=shown.replace("\n", line_end))
    assert (error.detail["source"], "copy" in project.files()) == ("stack.yml", False)
    assert PASSWORD not in str(error)


@pytest.mark.parametrize(
    "text",
    [
        STACK,
        f'secret = 1\nSTRIPE_KEY = "{KEY}"\n',
        f'client = Client(host="é", api_key="{KEY}")\n',
        f'{{"Authorization": "Bearer {KEY}"}}\n',
        f"<password>{PASSWORD}</password>\n",
        PRIVATE_KEY,
    ],
    ids=["url", "constant", "argument", "header", "xml", "key"],
)
def test_a_mask_is_not_pasted_after_its_line_was_cut(project, tools, text):
    project.write({".env": f"DB_PASSWORD={PASSWORD}\nAPI_KEY={KEY}\n", "stack.yml": text})
    shown = tools.ok("read_files", paths=["stack.yml"])["files"][0]["content"]
    tools.ok("write_file", path="stack.yml", content="")
    error = tools.error("write_file", path="new.py", content=shown)
    assert ("mask" in error.message, "new.py" in project.files()) == (True, False)


def test_only_the_owner_may_save_masked_output(project, ws, tools):
    output = tools.ok("run_command", command="cat .env")["stdout"]
    assert "mask" in tools.error("write_file", path="log.txt", content=output).message
    ws.changes.make([Write("log.txt", output)])
    assert project.files()["log.txt"] == b"DB_PASSWORD=[secret]\n"


@pytest.mark.parametrize("text", ['assert shown == "[secret]"\n', 'token = "[secret]"\n'])
def test_a_mask_that_is_ordinary_text_may_be_copied(project, tools, text):
    project.write({"a.py": text})
    tools.ok("write_file", path="b.py", content=text)
    assert project.files()["b.py"] == project.files()["a.py"]
    tools.ok("edit_file", path="b.py", find=text, replace=f"my_{text}")


@pytest.mark.parametrize(
    "text",
    [
        'program.command("login <token> [secret]")\n// A password shows as [secret].\n',
        "const secret = load()\nsession({\n  api_key: [secret],\n  keys: [secret],\n})\n",
    ],
    ids=["usage", "list"],
)
def test_a_mask_beside_a_secrets_name_is_ordinary_text(project, tools, text):
    tools.ok("write_file", path="cli.js", content=text)
    assert project.files()["cli.js"].decode() == text


def test_an_edit_that_misses_tells_no_character_of_a_secret(tools):
    find = "api_key: ?\nworkers: 1"
    error = tools.error("edit_file", path="stack.yml", find=find, replace="")
    assert "the file has '['" in error.message


def test_a_replacement_across_files_leaves_the_inside_of_a_secret_alone(project, tools):
    project.write({".env": "DB_PASSWORD=acme-pass-4471\n", "a.yml": "acme: acme-pass-4471\n"})
    result = tools.call("replace_in_files", find="acme", replace="zenith")
    assert project.files()["a.yml"] == b"zenith: acme-pass-4471\n"
    assert ("pass-4471" in str(result), "inside a secret" in str(result.warnings)) == (False, True)
    tools.ok("replace_in_files", find=": .*", replace=": $DB_PASSWORD", regex=True, path="a.yml")
    assert project.files()["a.yml"] == b"zenith: $DB_PASSWORD\n"


def test_the_mask_is_ordinary_text_where_no_value_is_lost(project, tools):
    written = tools.call("write_file", path="notes.md", content="Values show as [secret].\n")
    assert "written as it is" in written.warnings[0]
    edited = tools.call("edit_file", path="notes.md", find="[secret].", replace="[secret]!")
    assert (project.files()["notes.md"], edited.warnings) == (b"Values show as [secret]!\n", ())


def test_a_command_cannot_write_the_mask_back(project, tools):
    shell = tools.ok("run_command", command="cat > stack.yml.new", stdin="pipe", waitMs=0)
    calls = {
        "run_command": {"command": f"cat > stack.yml <<'EOF'\n{SHOWN}EOF"},
        "exec_command": {
            "program": "sh",
            "args": ["-c", "echo $A > stack.yml"],
            "env": {"A": SHOWN},
        },
        "job_input": {"jobId": shell["jobId"], "text": SHOWN},
    }
    for name, arguments in calls.items():
        assert "[secret]" in tools.call(name, **arguments).error.message
    assert project.files()["stack.yml"] == STACK.encode()
