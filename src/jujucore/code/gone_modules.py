"""Going back to before a Python module was moved or deleted.

ty finds modules on disk, whatever texts it is given. So a moved module's old text is checked at
its new path, old imports are led there, and an import that fails only now is not taken as old.
"""

import re
from collections.abc import Iterable
from itertools import accumulate
from typing import Final

from jujucore.code.sources import SourceFile
from jujucore.text.diffs import differences

PYTHON: Final = (".py", ".pyi")

# The name that such a line binds, whatever module it takes it from.
_FROM_IMPORT: Final = re.compile(r"(\s*)from\s+[\w.]+\s+import\s+(?:\w+ as (?=\w+\s*$))?(.*)")
_NAME: Final = re.compile(r"[\w.]*")


def led_to_new_modules(old: SourceFile, new: SourceFile) -> SourceFile:
    """The old text at the new path, with today's form of each import that binds the same names."""
    lines = old.lines.copy()
    for change in differences(old.lines, new.lines):
        found = map(_FROM_IMPORT.fullmatch, new.lines[change.new_start : change.new_end])
        now = {each.groups(): each[0] for each in found if each}
        for at in range(change.old_start, change.old_end):
            if was := _FROM_IMPORT.fullmatch(lines[at]):
                lines[at] = now.get(was.groups(), was[0])
    return new.with_text("\n".join(lines))


def module_names(paths: Iterable[str]) -> frozenset[str]:
    """Each module's name as seen from each folder above it."""
    stems = (path.rpartition(".")[0] for path in paths if path.endswith(PYTHON))
    split = (stem.removesuffix("/__init__").split("/") for stem in stems)
    return frozenset(".".join(parts[at:]) for parts in split for at in range(len(parts)))


def is_about_a_lookup(code: str | None) -> bool:
    """Whether a diagnostic's code is for a module, or a member, that was not found."""
    return bool(re.search("import|module|attribute", code or ""))


def names_one_of(modules: frozenset[str], line: str, column: int) -> bool:
    found = _NAME.match(line, column - 1)
    parts = found[0].strip(".").split(".") if found else []
    # An import spells a name from its start. Elsewhere the package may go by an alias.
    is_import = line.lstrip().startswith(("from ", "import "))
    return not modules.isdisjoint(accumulate(parts, "{}.{}".format) if is_import else parts)
