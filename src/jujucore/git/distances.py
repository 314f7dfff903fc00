"""How far a branch has moved, for the timeline's words."""

from contextlib import suppress
from pathlib import PurePosixPath

from jujucore.config import Settings
from jujucore.errors import JujuError
from jujucore.fs import WorkspaceFS
from jujucore.fs.git.repository import Repository
from jujucore.git.program import Program


def count_commits(
    fs: WorkspaceFS, settings: Settings, git: str, old: str, new: str
) -> tuple[int, int] | None:
    """How many commits only `old` has and how many only `new` has, if git still knows both."""
    is_hex = all(len(name) >= 40 and not name.strip("0123456789abcdef") for name in (old, new))
    top = fs.root / PurePosixPath(git).parent
    with suppress(JujuError, ValueError):
        repository = Repository.at(top) if is_hex and git.endswith(".git") else None
        if repository and repository.is_vouched_for():
            arguments = ["rev-list", "--left-right", "--count", f"{old}...{new}", "--"]
            lost, gained = map(int, Program(fs, settings, repository, top).run(arguments).split())
            return lost, gained
    return None
