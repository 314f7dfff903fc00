"""The source files as they were at a point, and which diagnostics are new since then."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from posixpath import splitext
from typing import TYPE_CHECKING, Final

from jujucore.code.gone_modules import (
    PYTHON,
    is_about_a_lookup,
    led_to_new_modules,
    module_names,
    names_one_of,
)
from jujucore.code.sources import SourceFile
from jujucore.errors import JujuError
from jujucore.files.editorconfig import Charsets
from jujucore.fs import WorkspaceFS
from jujucore.messages import some_of
from jujucore.text.diffs import differences

if TYPE_CHECKING:
    from jujucore.code.diagnostics import Diagnostic

_SETTINGS: Final = re.compile(
    r"(?:^|/)(?:[jt]sconfig[^/]*\.json|package\.json|(?:pyproject|ty|Cargo)\.toml|go\.(?:mod|work))$"
)
# Past this, a moved file is recognised only if its content or its name is the same.
_MOST_COMPARED: Final = 200


class Baseline:
    def __init__(
        self,
        fs: WorkspaceFS,
        then: Mapping[str, Callable[[], bytes] | None],
        is_source: Callable[[str], bool],
    ) -> None:
        """`then` has a way to read each file that differs now, or None for one that is new."""
        self._fs = fs
        self.changed = frozenset(filter(is_source, then))
        #: The old text of each source file that has changed or gone.
        self._old: dict[str, SourceFile] = {}
        charsets, lost = Charsets(fs), []
        for path in sorted(self.changed):
            try:
                if read := then[path]:
                    self._old[path] = SourceFile(path, read(), charsets)
            except JujuError:
                lost.append(path)
        created = sorted(path for path in self.changed if not then[path])
        self.gone = [path for path in self._old if not fs.peek(path)]
        self._gone_modules = module_names(self.gone)
        self._origins = self._moves(created)
        # A server cannot be told that a file is absent, so a new one is empty.
        texts = {path: SourceFile(path, b"", charsets) for path in created} | self._old
        #: What a server is to see in place of the files on disk.
        self.texts = texts | self._with_python_moved()
        settings = sorted(filter(_SETTINGS.search, then))
        notes = {
            f"All problems count as new where the old text is not kept: {some_of(lost)}.": lost,
            "The old files were checked under today's settings, so a problem that comes from the"
            f" change to {some_of(settings)} is not listed.": settings,
        }
        self.warnings = [note for note, is_due in notes.items() if is_due]

    def earlier(self, source: SourceFile) -> SourceFile | None:
        """The file as it was, under the path that it had. None if it is new."""
        if source.path not in self.changed:
            return source
        origin = self._origins.get(source.path, source.path)
        if origin not in self._old:
            return None
        return self.texts[source.path if source.path.endswith(PYTHON) else origin]

    def versions(self, path: str) -> list[SourceFile]:
        """A changed file's old text and its new one, where it has them."""
        both = (self._old.get(path), SourceFile.read_optional(self._fs, path))
        return [each for each in both if each]

    def was_there(self, old: SourceFile, found: "Diagnostic") -> bool:
        """Whether a problem in an earlier text is its own, and not that of a gone module."""
        if not (self._gone_modules and old.path.endswith(PYTHON) and is_about_a_lookup(found.code)):
            return True
        line, origin = old.lines[found.line - 1], self._origins.get(old.path, old.path)
        is_rewritten = line != self._old.get(origin, old).lines[found.line - 1]
        is_uprooted = origin != old.path and re.match(r"\s*from\s+\.", line)
        return not (
            is_rewritten or is_uprooted or names_one_of(self._gone_modules, line, found.column)
        )

    def _with_python_moved(self) -> dict[str, SourceFile]:
        texts = {}
        for path in self.changed if self._gone_modules else ():
            if path.endswith(PYTHON) and (old := self._old.get(self._origins.get(path, path))):
                new = SourceFile.read_optional(self._fs, path)
                texts[path] = led_to_new_modules(old, new) if new else old
        return texts

    def _moves(self, created: list[str]) -> dict[str, str]:
        """For each new file that is mostly the same as one that has gone, that one's path."""
        left = {path: Counter(filter(str.strip, self._old[path].lines)) for path in self.gone}
        by_hash = {self._old[path].hash: path for path in self.gone}
        by_name = {path.rpartition("/")[2]: path for path in self.gone}
        origins = {}
        for path in created if left else ():
            with suppress(JujuError):
                source = SourceFile.read(self._fs, path)
                lines = Counter(filter(str.strip, source.lines))
                likely = [by_hash.get(source.hash), by_name.get(path.rpartition("/")[2])]
                shared = {
                    old: (lines & left[old]).total()
                    for old in (left if len(self.gone) <= _MOST_COMPARED else likely)
                    if old in left and splitext(old)[1][-2:] == splitext(path)[1][-2:]
                }
                best = max(shared, key=shared.__getitem__, default=None)
                if best and 2 * shared[best] >= max(left[best].total(), 1):
                    origins[path] = best
                    del left[best]
        return origins


def only_new(
    old: SourceFile, before: Sequence["Diagnostic"], new: SourceFile, after: Sequence["Diagnostic"]
) -> list["Diagnostic"]:
    """The diagnostics in `after` for which `before` has no counterpart. Each has one at most."""
    old_places, new_places = _places(old.lines, new.lines)
    # An old problem is at its old place, or on a line that was moved, or in a rewritten stretch.
    keys: list[Callable[[Diagnostic, SourceFile, list[tuple[bool, int]]], Hashable]] = [
        lambda d, _, places: (places[d.line - 1], d.code, d.message, d.column),
        lambda d, source, _: (source.lines[d.line - 1].strip(), d.code, d.message),
        lambda d, _, places: (places[d.line - 1], d.code, d.message),
        # A message spells the names of types and modules, which may have been renamed.
        lambda d, source, places: (places[d.line - 1], source.lines[d.line - 1], d.code, d.column),
    ]
    for key in keys:
        old_keys = [key(each, old, old_places) for each in before]
        new_keys = [key(each, new, new_places) for each in after]
        before = _unmatched(before, old_keys, Counter(new_keys))
        after = _unmatched(after, new_keys, Counter(old_keys))
    return list(after)


def _unmatched(
    found: Sequence["Diagnostic"], keys: Sequence[Hashable], others: Counter[Hashable]
) -> list["Diagnostic"]:
    left = []
    for each, key in zip(found, keys, strict=True):
        others[key] -= 1
        if others[key] < 0:
            left.append(each)
    return left


def _places(old: list[str], new: list[str]) -> list[list[tuple[bool, int]]]:
    """For both texts, a key for each line. A kept line or a changed stretch has one in both."""
    changes = differences(old, new)
    sides = []
    for length, stretches in (
        (len(old), [(each.old_start, each.old_end) for each in changes]),
        (len(new), [(each.new_start, each.new_end) for each in changes]),
    ):
        changed = {at: n for n, stretch in enumerate(stretches) for at in range(*stretch)}
        kept = iter(range(length))
        sides.append(
            [(True, changed[at]) if at in changed else (False, next(kept)) for at in range(length)]
        )
    return sides
