"""The path rules as they stand: the owner's, narrowed by what .juju.json says now."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

import attrs

from jujucore.config import HINTS_FILE, Hints, parse_hints, stricter
from jujucore.errors import ErrorCode, JujuError
from jujucore.fs.rules import PathRules


@attrs.frozen
class Narrowing:
    """What .juju.json says now. With a `problem`, it says nothing."""

    raw: bytes | None
    hints: Hints
    rules: PathRules
    problem: str | None = None
    #: The globs behind `rules`.
    secrets: frozenset[str] = frozenset()


class Narrower:
    """It reads .juju.json on every use, and builds new rules only when that has changed."""

    def __init__(
        self,
        read_hints: Callable[[], bytes | None],
        relative: Callable[[str], str],
        secret_globs: Sequence[str],
        rules_with: Callable[[Collection[str]], PathRules],
    ) -> None:
        self._read_hints = read_hints
        self._relative = relative
        self._secret_globs = secret_globs
        self._rules_with = rules_with
        self._unnarrowed = self._last = self._narrowed(None, Hints())
        self._joined: tuple[tuple[Narrowing, Narrowing], Narrowing] | None = None

    def now(self, outer: Narrowing | None) -> Narrowing:
        """For a worktree, `outer` is that of the workspace which it was made from."""
        if outer is None:
            return self._own()
        both, known = (self._own(), outer), self._joined
        if known is None or known[0] != both:
            self._joined = known = both, self._joined_with(*both)
        return known[1]

    def _joined_with(self, own: Narrowing, outer: Narrowing) -> Narrowing:
        def strictest(one: Any, other: Any) -> Any:
            return stricter(one, other) if one else other

        hints = attrs.evolve(
            own.hints,
            trust=strictest(own.hints.trust, outer.hints.trust),
            profile=strictest(own.hints.profile, outer.hints.profile),
            secret_globs=(*own.hints.secret_globs, *outer.secrets),
        )
        return attrs.evolve(self._narrowed(own.raw, hints), problem=own.problem or outer.problem)

    def _own(self) -> Narrowing:
        try:
            raw = self._read_hints()
            if raw == self._last.raw:
                return self._last
            self._last = now = self._narrowed(raw, parse_hints(raw or b"{}"))
        except JujuError as error:
            if error.code is ErrorCode.STALE_WORKSPACE:
                raise
            problem = f"{HINTS_FILE} is ignored, as it is not valid: {error.message}"
            # A file that merely cannot be read just now takes back none of its secrets.
            last = self._last if error.code is ErrorCode.IO_ERROR else self._unnarrowed
            return attrs.evolve(last, problem=problem)
        return now

    def _narrowed(self, raw: bytes | None, hints: Hints) -> Narrowing:
        secrets = {*self._secret_globs, *hints.secret_globs}
        # A leading slash may mean the root, as in .gitignore, or begin an absolute path.
        secrets |= {f"/{self._relative(glob)}" for glob in secrets if glob.startswith("/")}
        return Narrowing(raw, hints, self._rules_with(secrets), secrets=frozenset(secrets))
