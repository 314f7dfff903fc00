"""Having git ask JUJU before a command commits to the workspace's repositories.

Git is pointed at a folder of hooks that each pass on to the repository's own. One of them, which
`--no-verify` does not skip, first runs `jujucore.git.commit_hook`.
"""

import json
import os
import re
import shlex
import sys
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Final

from jujucore.config import Settings, machine
from jujucore.ids import hash_of

_MOST_REPOSITORIES: Final = 100
_GUARDED: Final = "prepare-commit-msg"
# fmt: off
_PASSED_ON: Final = (
    "applypatch-msg", "commit-msg", "post-applypatch", "post-checkout", "post-commit",
    "post-index-change", "post-merge", "post-rewrite", "pre-applypatch", "pre-auto-gc",
    "pre-commit", "pre-merge-commit", "pre-push", "pre-rebase", "reference-transaction",
    "sendemail-validate",
)
# fmt: on
# The repository's own hooks are looked for, and run, with git's settings as they were.
# What git_commit has staged is checked already, unless a hook may have added to it.
_HOOK: Final = """#!/bin/sh
name=${{0##*/}}
export GIT_CONFIG_COUNT="${{GIT_OWN_CONFIG_COUNT:-0}}"
hooks=$(git rev-parse --git-path hooks) || exit
[ ! -x "$hooks/$name" ] || "$hooks/$name" "$@" || exit
[ "$name" = {guarded} ] || exit 0
case $GIT_INDEX_FILE in *.juju) [ -x "$hooks/pre-commit" ] || exit 0; esac
exec {check}
"""
_CHECK: Final = (
    "import sys; sys.path.append(sys.argv.pop(1));"
    " from jujucore.git.commit_hook import main; sys.exit(main(*sys.argv[1:]))"
)


class CommitGuard:
    """The hooks for one workspace. They lie in `folder`, and a job reads them at `seen_at`."""

    def __init__(self, state: Path, root: Path, settings: Settings, seen_at: Path | None) -> None:
        globs = json.dumps([settings.secret_globs, settings.not_secret_globs])
        check = [sys.executable, "-I", "-B", "-c", _CHECK, machine.python_places()[-1], root, globs]
        self._root = root
        self._script = _HOOK.format(guarded=_GUARDED, check=shlex.join(map(str, check)))
        self.folder = state / "hooks" / hash_of(os.fsencode(f"{seen_at}{self._script}"))[-16:]
        self.seen_at = seen_at or self.folder

    def variables(self, env: Mapping[str, str], git_folders: Iterable[Path]) -> dict[str, str]:
        """Return what to add to a job's environment. It also covers a repository that it makes."""
        if not self.folder.exists():
            self._write()
        count = int(given) if (given := env.get("GIT_CONFIG_COUNT", "")).isdecimal() else 0
        added = {"GIT_OWN_CONFIG_COUNT": str(count)}
        folders = list(dict.fromkeys([self._root / ".git", *git_folders]))
        # The root's pattern also takes in the scratch repositories of a project's tests.
        if len(folders) > _MOST_REPOSITORIES:
            folders = [self._root, *(f for f in folders if not f.is_relative_to(self._root))]
        # With the slash it matches what lies inside: the folders of submodules and worktrees.
        for pattern in (_literal(folder) + end for folder in folders for end in ("", "/")):
            added[f"GIT_CONFIG_KEY_{count}"] = f"includeIf.gitdir:{pattern}.path"
            added[f"GIT_CONFIG_VALUE_{count}"] = str(self.seen_at / "config")
            count += 1
        return added | {"GIT_CONFIG_COUNT": str(count)}

    def _write(self) -> None:
        self.folder.parent.mkdir(mode=0o700, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.folder.parent) as scratch:
            (made := Path(scratch, "hooks")).mkdir()
            quoted = re.sub(r'["\\]', r"\\\g<0>", str(self.seen_at)).replace("\n", "\\n")
            (made / "config").write_bytes(os.fsencode(f'[core]\nhooksPath = "{quoted}"\n'))
            (made / _GUARDED).write_bytes(os.fsencode(self._script))
            (made / _GUARDED).chmod(0o700)
            for name in _PASSED_ON:
                (made / name).symlink_to(_GUARDED)
            try:
                made.rename(self.folder)
            except OSError:
                if not self.folder.exists():  # Another job may have been quicker.
                    raise


def _literal(path: Path) -> str:
    """Return a pattern of git's that matches this path. A key cannot hold a line feed."""
    return re.sub(r"[*?\[\\]", r"\\\g<0>", str(path)).replace("\n", "?")
