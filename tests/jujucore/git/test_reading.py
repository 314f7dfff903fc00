import subprocess

import pytest

from jujucore import Patch, Toolbox
from tests.support import Tools, refused


def short(status):
    return [f"{entry.index}{entry.worktree} {entry.path}" for entry in status.entries]


def test_status_diff_log_show_and_blame(project, ws):
    odd = 'my notes/año "1"\n.md'
    project.git_init({"a": "1\n2\n", "old": "x\n" * 9, "-n": "", odd: ""})
    project.commit({"a": "1\nB\n"}, "Second\n\nBecause.")
    project.git("mv", "old", "new")
    project.write({"a": "1\nB\nC\n", "d/untracked": "", odd: "hi\n", "-n": "n\n"})
    status = ws.git.status()
    assert short(status) == [" M -n", " M a", "?? d/untracked", f" M {odd}", "R  new"]
    assert (status.branch, status.entries[-1].renamed_from) == ("main", "old")
    assert ws.git.diff(["-n"]).diff.endswith("+n\n")
    assert ws.git.diff([odd]).diff.endswith("+hi\n")
    assert ws.git.diff().diff == project.git("-c", "core.quotePath=false", "diff").decode()
    assert "rename to new" in ws.git.diff(staged=True).diff
    assert ws.git.diff(["a"], base="HEAD~1..HEAD").diff.endswith("-2\n+B\n")

    second, first = ws.git.log()
    assert (second.hash, second.subject, second.author) == (status.head, "Second", "Owner")
    assert ws.git.log("old") == ws.git.log(ref="HEAD~1") == [first]
    assert ws.git.log(ref="HEAD~1..") == ws.git.log(max_count=1) == [second]
    shown = ws.git.show("main")
    assert (shown.commit.body, shown.commit.parents) == ("Because.", (first.hash,))
    assert (shown.diff[-6:], ws.git.show("HEAD~1", "a").content) == ("-2\n+B\n", "1\n2\n")
    blame = ws.git.blame("a", 2)
    assert [(e.line, e.hash, e.text) for e in blame.lines] == [
        (2, second.hash, "B"),
        (3, None, "C"),
    ]
    assert blame.commits == (second,)


def test_secrets_are_in_no_answer(project, tools):
    body = "".join(f"MARK{n}\n" for n in range(9))
    project.git_init({".env": body, "d/a b.pem": "MARK\n", ".ssh/x": "MARK\n", "a": "1\n"})
    project.git("mv", ".env", "renamed")
    project.commit({"d/a b.pem": "MARK2\n"})
    project.write({"d/a b.pem": "MARK3\n", ".ssh/x": "", ".env.local": "MARK", "a": "2\n"})
    calls = [("git_status", {}), ("git_diff", {}), ("git_diff", {"base": "HEAD~1"})]
    calls += [("git_show", {"ref": ref}) for ref in ("HEAD", "HEAD~1")]
    for name, arguments in calls:
        answer = tools.call(name, **arguments)
        assert "secret file" in answer.warnings[0]
        assert not any(word in repr(answer.data) for word in ("MARK", ".env", ".pem", ".ssh"))
    for name in ("git_status", "git_log", "git_blame"):
        assert tools.error(name, path="d/a b.pem").code == "PATH_DENIED"


@pytest.mark.parametrize(
    ("ref", "code"),
    [
        *(
            (ref, "INVALID_INPUT")
            for ref in ("--output=made", "-p", "HEAD:.env", ":.env", "", ":/x")
        ),
        *((ref, "INVALID_INPUT") for ref in ("HEAD^{tree}", "BLOB", "HEAD..--all", "a\0")),
        ("nowhere", "NOT_FOUND"),
        *((ref, "NOT_FOUND") for ref in ("HEAD~9", "HEAD@{99}", "@{u}")),
    ],
)
def test_a_ref_is_a_commit_and_nothing_else(project, ws, ref, code):
    project.git_init({".env": "MARK"})
    ref = ref.replace("BLOB", project.git("rev-parse", "HEAD:.env").decode().strip())
    for call in (ws.git.show, lambda r: ws.git.log(ref=r), lambda r: ws.git.diff(base=r)):
        with refused(code):
            call(ref)
    assert list(project.files()) == [".env"]


def test_nothing_that_a_repository_configures_is_run_and_nothing_is_written(project, ws):
    attributes = {"a": "1\n", ".gitattributes": "* diff=x filter=x=y\n"}
    project.git_init(attributes, cwd="sub")
    project.git_init(attributes | {".gitmodules": '[submodule "s"]\npath = sub\nurl = ./s\n'})
    signed = project.git("cat-file", "commit", "HEAD").replace(
        b"\n\n", b"\ngpgsig -----BEGIN PGP SIGNATURE-----\n -----END PGP SIGNATURE-----\n\n", 1
    )
    project.write({"../signed": signed, "../trap": f"#!/bin/sh\ntouch {project.base}/ran\ncat\n"})
    head = project.git("hash-object", "-t", "commit", "-w", "../signed").decode().strip()
    project.git("update-ref", "HEAD", head)
    (trap := project.base / "trap").chmod(0o755)
    keys = ["core.fsmonitor", "core.pager", "diff.external", "diff.x.textconv", "diff.x.command"]
    for cwd in (".", "sub"):
        for key in (*keys, "filter.x=y.clean", "filter.x=y.process", "gpg.program"):
            project.git("config", key, str(trap), cwd=cwd)
        for key, value in [
            ("log.showSignature", "true"),
            ("diff.submodule", "diff"),
            ("color.ui", "always"),
        ]:
            project.git("config", key, value, cwd=cwd)
        (project.root / cwd / ".git/hooks/post-index-change").symlink_to(trap)
    project.write(
        {"a": "2\n", "sub/a": "2\n", **{name: attributes[name] for name in [".gitattributes"]}}
    )
    before = project.snapshot()
    assert short(ws.git.status()) == [" M a", " M sub"]
    assert [ws.git.diff([path]).diff[-6:] for path in ("a", "sub/a")] == ["-1\n+2\n"] * 2
    assert ws.git.diff().diff.count("diff --git") == 1
    assert ws.git.log()[0].hash == ws.git.show("HEAD").commit.hash == head
    assert ws.git.blame("a").lines[0].hash is None
    assert not (project.base / "ran").exists()
    assert project.snapshot() == before


def test_inside_a_larger_repository_only_the_workspace_is_seen(project):
    project.git_init({"pkg/a": "1\n", "pkg2/MARK": "MARK\n" * 9})
    project.commit({"MARK": "MARK"}, "Elsewhere")
    project.git("mv", "pkg2/MARK", "pkg/moved")
    project.write({"pkg/a": "2\n", "MARK": "MARK2", "MARK3": ""})
    project.root /= "pkg"
    git = project.open().git
    assert short(git.status()) == [" M a", "A  moved"]
    assert git.diff().diff.startswith("diff --git a/a b/a\n")
    assert "pkg" not in git.diff(staged=True).diff
    assert [commit.subject for commit in git.log()] == ["Start"]
    assert (git.show("HEAD").diff, git.show("HEAD~1", "a").content) == ("", "1\n")
    assert "MARK" not in git.show("HEAD~1").diff
    assert git.blame("a").lines[0].text == "2"


def test_a_submodule_answers_for_its_own_paths(project, ws):
    project.git_init({"m.py": "1\n"}, cwd="../origin")
    project.git_init()
    project.git("-c", "protocol.file.allow=always", "submodule", "add", "../origin", "ext")
    project.commit({}, "Add it")
    project.write({"ext/m.py": "2\n", "ext/.env": ""})
    (entry,) = ws.git.status().entries
    assert (entry.path, entry.worktree, entry.submodule) == ("ext", "M", True)
    assert short(ws.git.status("ext")) == [" M ext/m.py"]
    assert ws.git.diff().warnings[0].endswith("submodule, name it: ext.")
    assert ws.git.diff(["ext"]).diff.startswith("diff --git a/ext/m.py b/ext/m.py\n")
    assert [commit.subject for commit in ws.git.log("ext/m.py")] == ["Start"]


def test_a_conflict_and_a_detached_head(project, ws):
    project.git_init({"a": "0\n", ".env": "0\n"})
    project.git("checkout", "-qb", "topic")
    project.commit({"a": "1\n", ".env": "1\n"})
    project.git("checkout", "-q", "--detach", "main")
    project.commit({"a": "2\n", ".env": "2\n"})
    with pytest.raises(subprocess.CalledProcessError):
        project.git("merge", "topic")
    status = ws.git.status()
    assert (status.branch, status.in_progress, short(status)) == (None, "merge", ["UU a"])
    for diff in (ws.git.diff().diff, ws.git.diff(base="HEAD").diff):
        assert ("+<<<<<<<" in diff, ".env" in diff) == (True, False)
    assert ".env" not in ws.git.diff(staged=True).diff
    with refused("INVALID_INPUT", "during a merge.*conflict: a"):
        ws.git.commit("Merge", ["."])
    project.commit({"a": "3\n"}, "Merge")
    assert ws.git.show("HEAD").diff.endswith("-2\n+3\n")


def test_no_repository_no_commit_and_no_such_file(project, ws):
    project.write({"a": "1\n"})
    with refused("NOT_FOUND", "not a git repository"):
        ws.git.status()
    project.git_init()
    assert (ws.git.status().head, ws.git.log(), ws.git.diff().diff) == (None, [], "")
    for call in (lambda: ws.git.show("HEAD"), lambda: ws.git.blame("a")):
        with refused("NOT_FOUND"):
            call()
    project.commit({})
    project.write({"b": "1\n"})
    for call in (lambda: ws.git.show("HEAD", "b"), lambda: ws.git.blame("b")):
        with refused("NOT_FOUND"):
            call()


def test_a_pointer_to_another_repository_is_not_followed(project, ws):
    project.git_init({"a": "MARK"}, cwd="../other")
    project.write({".git": f"gitdir: {project.base}/other/.git"})
    with refused("PATH_DENIED"):
        ws.git.show("HEAD")


def test_long_answers_come_in_pages(project, ws):
    text = "".join(f"line {n} é\n" for n in range(3000))
    project.git_init({"a": text})
    project.write({f"untracked/{n}": "" for n in range(900)})
    tools = Tools(Toolbox(ws))

    def joined(name, field, **arguments):
        pages = [page.data.get(field, "") for page in tools.pages(name, **arguments)]
        assert len(pages) > 1
        return [item for page in pages for item in page]

    assert "".join(joined("git_show", "content", ref="HEAD", path="a")) == text
    assert "".join(joined("git_show", "diff", ref="HEAD")) == ws.git.show("HEAD").diff
    assert len(joined("git_status", "entries", path="untracked")) == 900
    assert [line["line"] for line in joined("git_blame", "lines", path="a")] == list(range(1, 3001))


def test_before_the_first_commit_head_is_empty(project, ws):
    project.git_init()
    project.write({"a": "1\n"})
    project.git("add", "a")
    for staged in (False, True):
        assert ws.git.diff(base="HEAD", staged=staged).diff.endswith("+1\n")


def test_a_bare_repository_beside_its_worktrees(project, ws):
    project.git_init({"a": "1\n"}, cwd="../origin")
    project.git("clone", "-q", "--bare", "../origin", ".bare")
    project.write({".git": "gitdir: ./.bare\n"})
    project.git("worktree", "add", "-q", "main")
    project.write({"main/a": "2\n"})
    for call in (ws.git.status, ws.git.diff, lambda: ws.git.commit("m", ["."])):
        with refused("NOT_FOUND", "bare"):
            call()
    assert (len(ws.git.log()), short(ws.git.status("main"))) == (1, [" M main/a"])


def test_a_workspace_that_is_laid_out_like_a_bare_repository(project):
    project.git_init({"pkg/a": "1\n"})
    project.git("init", "-q", "--bare", "--template=", "pkg")
    project.root /= "pkg"
    project.write({"a": "2\n"})
    git = project.open().git
    assert short(git.status("a")) == [" M a"]
    assert git.commit("m", ["a"]).hash == git.log()[0].hash


def test_other_encodings(project, ws):
    project.git_init({"old": "é\n".encode("latin-1"), "wide": "é\r\nb\r\n".encode("utf-16")})
    project.write({"old": "é\nñ\n".encode("latin-1")})
    assert ws.git.diff().diff.endswith(" é\n+ñ\n")
    assert [line.text for line in ws.git.blame("old").lines] == ["é", "ñ"]
    assert [line.text for line in ws.git.blame("wide").lines] == ["é", "b"]


def test_a_secret_that_git_has_renamed_is_left_out_even_if_only_its_new_name_is_asked_for(
    project, ws
):
    project.git_init({".env": "".join(f"MARK{n}\n" for n in range(9)), "old": "plain\n"})
    assert ws.jobs.run("git mv .env x && git mv old new").succeeded
    for found in (ws.git.diff(["x"], staged=True), ws.git.diff(["x", "new"], base="HEAD")):
        assert ("MARK" in found.diff, found.warnings) == (False, ("Left out: 1 secret file.",))
    assert "+plain" in found.diff
    with refused("INVALID_INPUT", "nothing to commit.*1 secret file"):
        ws.git.commit("Rename", ["x"])
    assert ws.git.commit("Rename", ["."]).paths == ("new", "old")

    project.git("commit", "-qm", "By the owner")
    shown = ws.git.show("HEAD", "x")
    assert (shown.diff, shown.content) == ("", None)


def test_utf_16_is_compared_as_text_and_its_diff_applies(project, ws):
    old, new = ("é\r\n1\r\n".encode("utf-16"), "é\r\n2\r\n".encode("utf-16"))
    project.git_init({"a.rc": old, "gone.rc": old, "b.bin": b"\0\1", ".gitattributes": "c -diff"})
    project.commit({"c": "1"})
    project.write({"a.rc": new, "b.bin": b"\0\2", "c": "2"})
    (project.root / "gone.rc").unlink()
    found, patch = ws.git.diff(), ws.git.diff(["a.rc"]).diff
    assert patch.endswith("--- a/a.rc\n+++ b/a.rc\n@@ -1,2 +1,2 @@\n é\r\n-1\r\n+2\r\n")
    assert "+++ /dev/null\n@@ -1,2 +0,0 @@" in found.diff
    assert found.diff.count("Binary files") == 2
    assert found.warnings[0].endswith("binary: a.rc, gone.rc.")
    assert "+é\r\n+1\r\n" in ws.git.show("HEAD~1", "a.rc").diff

    project.git("checkout", "a.rc")
    ws.changes.make([Patch(patch)])
    assert project.files()["a.rc"] == new


@pytest.mark.parametrize("refs", ["files", "reftable"])
def test_a_revert_that_is_under_way_is_seen_however_refs_are_stored(project, ws, monkeypatch, refs):
    monkeypatch.setenv("GIT_DEFAULT_REF_FORMAT", refs)
    project.git_init({"a": "1"})
    if refs == "reftable" and not (project.root / ".git/reftable").exists():
        pytest.skip("git has reftable from 2.45 on")
    project.commit({"a": "2"})
    project.write({"b": ""})
    prepared = ws.git.prepare_commit("m", ["b"])
    project.git("revert", "--no-commit", "HEAD")
    assert ws.git.status().in_progress == "revert"
    with refused("INVALID_INPUT", "during a revert"):
        ws.git.commit("m", ["b"])
    with refused("FILE_CHANGED"):
        ws.git.committed(prepared, ws.jobs.finish(*ws.jobs.launch([prepared.command])))


def test_a_git_that_never_answers_times_out(project):
    project.git_init()
    project.write({"../bin/git": "#!/bin/sh\nexec sleep 60\n"})
    (project.base / "bin/git").chmod(0o755)
    ws = project.open(job_path=(str(project.base / "bin"),), limits={"git_ms": 50})
    with refused("TIMEOUT", "gitMs"):
        ws.git.status()
