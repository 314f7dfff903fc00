from jujucore.notes.redaction import Redactor

VALUE = "correct-horse-battery"
BODY = "Ab1" * 14
BEGIN, END = (f"-----{edge} RSA PRIVATE KEY-----" for edge in ("BEGIN", "END"))


def test_no_field_brings_a_secret_into_the_store(project, tools):
    tools.ok("memory_write", name="plain", content="plain")
    project.write({".env": f"DB_PASSWORD={VALUE}\n"})
    text = f"use {VALUE}"
    for name, count, arguments in [
        ("todo_write", 1, {"todos": [{"content": text}]}),
        ("handoff_write", 3, {"summary": text, "nextSteps": [text], "blockers": [text]}),
        ("memory_write", 2, {"name": text, "content": text}),
        ("memory_manage", 1, {"op": "rename", "name": "plain", "newName": f"{text}!"}),
    ]:
        envelope = tools.call(name, **arguments)
        assert "use [secret]" in str(envelope.data)
        assert envelope.warnings[0].startswith(f"Redacted {count} secret")
    stored = b"".join(path.read_bytes() for path in project.state.glob("juju.sqlite*"))
    assert b"use [secret]" in stored
    assert b"horse" not in stored


def test_known_shapes_go_and_their_surroundings_stay(project, ws):
    project.write({".env": "PART=Ab1Ab1Ab1\n"})
    with_overlap = Redactor(ws.fs, ws.tree)
    assert with_overlap(f"ghp_x{BODY}x") == "[secret]"
    (project.root / ".env").unlink()
    redact = Redactor(ws.fs, ws.tree)
    prefixes = "ghp_ github_pat_ glpat- sk-ant- sk_live_ xoxb-1 ya29. npm_ hf_ pypi-AgE"
    for around, secret in [
        *(("密钥是{}。", prefix + BODY) for prefix in prefixes.split()),
        ("id {}.", "AKIA" + "A1" * 8),
        ("key={}&", "AIza" + BODY[:35]),
        ("({})", f"SG.{BODY}.{BODY}"),
        ("a {} b", f"eyJ{BODY}.{BODY}.{BODY}"),
        ("a\n{}\nb", f"{BEGIN}\nProc-Type: 4,ENCRYPTED\n\n{BODY}\nAb==\n{END}"),
        ("a\n{}\nand so on", f"{BEGIN}\n{BODY}\n{BODY}"),
        ("postgres://me:{}@db:5432/x", "p@ss"),
        ("redis://:{}@db", "$pw"),
        ("Authorization: Bearer {}", BODY),
        ("Authorization: Basic {}", "dXNlcjpwdw=="),
        ('{{"api_key": "{}"}}', "hunter2hunter2"),
    ]:
        assert redact(around.format(secret)) == around.format("[secret]")


def test_ordinary_notes_are_left_alone(ws):
    text = (
        f"Commit {'1a' * 20} of task-management-service-v2 at http://localhost:8080/a@b;"
        " git@host:a/b. token = sha256(raw), password: see the vault, API_KEY=$KEY_NUMBER_1,"
        f" db://me:[secret]@host, db://me:${{PASSWORD}}@host. Keys begin with {BEGIN} there."
    )
    written = ws.notes.memory.write("a", text)
    assert (written.content, written.warnings) == (text, ())


def test_a_tree_too_large_to_survey_is_told(project):
    project.write({"a": "", "b": ""})
    (warning,) = project.open(limits={"checkpoint_files": 1}).notes.todos.add("a").warnings
    assert "may not have been redacted" in warning
