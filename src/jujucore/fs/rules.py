"""Which paths are secret or protected. Names are compared in their folded form."""

from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import Final

from jujucore.config import HINTS_FILE
from jujucore.fs import paths
from jujucore.fs.globs import Glob
from jujucore.fs.paths import Denial
from jujucore.fs.secret_names import SecretNames, is_doubtful, marks_its_entries

IGNORE_FILE: Final = ".jujuignore"

# "git~1" is the short name of .git on a Windows drive.
_GIT_NAMES: Final = frozenset({".git", "git~1"})
_READ_ONLY_NAMES: Final = frozenset({HINTS_FILE, IGNORE_FILE})


@lru_cache(maxsize=16_384)
def _may_be_hidden(name: str) -> bool:
    """Whether the name alone could hide an entry. It is cached, since most names recur."""
    return _DEFAULT_RULES.hides(name) or is_doubtful(name)


class PathRules:
    """The rules of one workspace. `hidden` is JUJU's state in it, and `read_only` JUJU's code."""

    def __init__(
        self,
        secret_globs: Iterable[str] = (),
        hidden: Iterable[str] = (),
        read_only: Iterable[str] = (),
        names: SecretNames | None = None,
    ) -> None:
        self.names = names or SecretNames()
        self._globs = [Glob(paths.folded_path(glob), any_depth=True) for glob in secret_globs]
        self._hidden = {paths.folded_path(path) for path in hidden}
        self._read_only = [paths.folded_path(path) for path in read_only]

    def check(self, path: str, *, write: bool = False) -> None:
        if reason := self.denial(path, write=write):
            raise paths.denied(path, reason)

    def allows(self, path: str, *, write: bool = False) -> bool:
        return self.denial(path, write=write) is None

    def hides(self, path: str) -> bool:
        """Whether an entry of a folder that is itself allowed must stay out of sight."""
        return self._entry_denial(path, paths.folded_path(path)) is not None

    def hidden_among(self, folder: str, names: Iterable[str]) -> list[str]:
        """The names in an allowed folder that must stay out of sight."""
        lead = "" if folder == paths.ROOT else f"{paths.folded_path(folder)}/"
        if not (self._globs or self._hidden or "/." in f"/{lead}" or marks_its_entries(folder)):
            names = filter(_may_be_hidden, names)
        return [
            n for n in names if self._entry_denial(paths.join(folder, n), lead + paths.folded(n))
        ]

    def suspects_among(self, folder: str, names: Collection[str]) -> set[str]:
        """The names that are hidden, or that can become so while their folder stays as it is."""
        doubtful = names if marks_its_entries(folder) else filter(is_doubtful, names)
        return {*self.hidden_among(folder, names), *doubtful}

    def check_entry(self, path: str, *, carried: bool = False) -> None:
        """Check a write to an entry of a folder that has passed this check itself.

        What is `carried` along with an installed folder is refused only if it is JUJU's own.
        """
        folded = paths.folded_path(path)
        name = folded.rpartition("/")[2]
        is_own = name.startswith(paths.STAGING_PREFIX) or folded in self._hidden
        if is_own or any(paths.is_within(folded, folder) for folder in self._read_only):
            raise paths.denied(path, Denial.PROTECTED)
        if not carried and (name in _READ_ONLY_NAMES or self.hides(path)):
            self.check(path, write=True)

    def is_secret(self, path: str) -> bool:
        return self.denial(path) is Denial.SECRET

    def denial(self, path: str, *, write: bool = False) -> Denial | None:
        """Why a path is refused, for its own name or that of a folder above it."""
        real = so_far = paths.ROOT
        for name in paths.names_of(path):
            real, so_far = paths.join(real, name), paths.join(so_far, paths.folded(name))
            if reason := self._entry_denial(real, so_far):
                return reason
            if write and paths.folded(name) in _READ_ONLY_NAMES:
                return Denial.PROTECTED
        if write and any(paths.is_within(so_far, folder) for folder in self._read_only):
            return Denial.PROTECTED
        return None

    def _entry_denial(self, path: str, folded: str) -> Denial | None:
        name = folded.rpartition("/")[2]
        if name in _GIT_NAMES or name.startswith(paths.STAGING_PREFIX) or folded in self._hidden:
            return Denial.PROTECTED
        if any(glob.matches(folded) for glob in self._globs) or self.names.is_secret(path, folded):
            return Denial.SECRET
        return None


_DEFAULT_RULES: Final = PathRules()
