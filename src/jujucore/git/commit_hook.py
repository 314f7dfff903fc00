"""The check that git runs, inside a job's sandbox, before it commits what is staged."""

import json
import os
import subprocess
from collections.abc import Iterator
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import IO, Final

from jujucore.config import Settings
from jujucore.fs import WorkspaceFS
from jujucore.git.leaks import WAY_OUT, secrets_in
from jujucore.messages import some_of
from jujucore.secrets import Secrets
from jujucore.secrets.values import as_utf8
from jujucore.tree import Tree

# A merge, a rebase and the like take from these what has been committed already.
_PARENTS: Final = ("HEAD", "MERGE_HEAD", "CHERRY_PICK_HEAD", "REBASE_HEAD")


def main(root: str, globs: str) -> str | None:
    """Return the reason to stop the commit, if any. `globs` are the owner's, as JSON."""
    secret, not_secret = map(tuple, json.loads(globs))
    settings = Settings(secret_globs=secret, not_secret_globs=not_secret)
    with (
        WorkspaceFS(root, settings=settings, allow_unsafe_root=True) as fs,
        closing(Tree(fs, watch=False)) as tree,
    ):
        places = list(_places(fs, tree.secrets()))
    if not places:
        return None
    return (
        f"JUJU stopped this commit, as it would add a secret: {some_of(places)}."
        f" `git rm --cached` or `git restore --staged` takes a file out. {WAY_OUT}"
    )


def _places(fs: WorkspaceFS, secrets: Secrets) -> Iterator[str]:
    options = ["--cached", "--raw", "-z", "--no-abbrev", "--diff-filter=d", "--find-renames"]
    fields = iter(_git("diff", *options, "--no-relative").split(b"\0")[:-1])
    pipe = subprocess.PIPE
    with subprocess.Popen(["git", "cat-file", "--batch"], stdin=pipe, stdout=pipe) as objects:
        assert objects.stdin
        assert objects.stdout
        for record in fields:
            _, mode, _, blob, status = record.split()
            old_name = name = os.fsdecode(next(fields))
            name = os.fsdecode(next(fields)) if status.startswith((b"R", b"C")) else name
            if mode.startswith(b"100"):
                objects.stdin.write(blob + b"\n")
                objects.stdin.flush()
                yield from _in_file(fs, secrets, (name, old_name), _content(objects.stdout))


def _in_file(
    fs: WorkspaceFS, secrets: Secrets, names: tuple[str, str], content: bytes
) -> Iterator[str]:
    @cache
    def committed() -> list[bytes]:
        versions = (f"{parent}:{name}" for parent in _PARENTS for name in set(names))
        return [raw for each in versions if (raw := _git("cat-file", "blob", each, check=False))]

    name, place = names[0], Path.cwd() / names[0]
    path = place.relative_to(fs.root).as_posix() if place.is_relative_to(fs.root) else name
    # A file with a secret name that the owner has committed before is checked like any other.
    if fs.rules.is_secret(path) and not committed():
        yield name
        return
    for value, line in secrets_in(fs, secrets, path, lambda: [content]):
        if not any(value in (as_utf8(raw)[0] or raw) for raw in committed()):
            yield f"{name}:{line}"
            return


def _content(answers: IO[bytes]) -> bytes:
    size = int(answers.readline().split()[2])
    return answers.read(size + 1)[:-1]


def _git(*arguments: str, check: bool = True) -> bytes:
    errors = None if check else subprocess.DEVNULL
    return subprocess.run(
        ["git", *arguments], stdout=subprocess.PIPE, stderr=errors, check=check
    ).stdout
