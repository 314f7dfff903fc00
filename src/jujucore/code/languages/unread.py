"""Source code for which there is no grammar, so that an answer can name what it has not seen."""

from collections.abc import Sequence
from posixpath import splitext
from typing import Final

from jujucore.fs import paths
from jujucore.messages import some_of
from jujucore.tree import TreeSnapshot

#: By family, the languages that can use its names.
_KIN: Final = {
    "c": "cu cuh ino m mm s S asm",
    "csharp": "cshtml fs fsx razor vb",
    "go": "s templ",
    "java": "clj cljc groovy scala",
    "javascript": "astro coffee gjs gts marko mdx",
    "python": "ipynb pxd pyx",
    "ruby": "erb haml slim",
    "shell": "bats ksh zsh",
    "swift": "m mm",
}
_OTHERS: Final = (
    "ada adb ads awk bat cbl cljs cmd cob cr dart el elm erl ex exs f F f03 f08 f77 f90 F90 f95"
    " fish for gd gleam glsl hrl hs hx jl lisp lua ml mli nim nix pas pl pm proto ps1 psm1 purs"
    " r R res rkt scm sol sv tcl v vala vhd vhdl vim zig"
)


def _endings(suffixes: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(f".{each}" for each in suffixes.split()))


_UNREAD_ENDINGS: Final = _endings(" ".join([*_KIN.values(), _OTHERS]))


def unread_endings_of(family: str) -> tuple[str, ...]:
    return _endings(_KIN.get(family, ""))


def unread_in(snapshot: TreeSnapshot, folder: str) -> list[str]:
    """The source files without a grammar, and the scripts whose names give no language."""
    return [
        path
        for path in snapshot.files_in(folder)
        if path.endswith(_UNREAD_ENDINGS)
        or (snapshot.stats[path].mode & 0o100 and _is_script_name(paths.split(path)[1]))
    ]


def unread_note(unread: Sequence[str]) -> tuple[str, ...]:
    """The warning about these files. It names one of each kind first."""
    firsts = {splitext(path)[1]: path for path in reversed(unread)}.values()
    ordered = list(dict.fromkeys([*sorted(firsts), *unread]))
    return (
        (f"These files were not read, as JUJU has no grammar for them: {some_of(ordered)}.",)
        if unread
        else ()
    )


def _is_script_name(name: str) -> bool:
    # On some file systems every file is executable, LICENSE and Makefile too.
    return "." not in name and name.islower()
