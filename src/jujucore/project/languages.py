"""Which language a file's name suggests."""

from typing import Final

_SUFFIXES: Final = {
    "c": "c h",
    "cpp": "cc cpp cxx hh hpp hxx",
    "csharp": "cs",
    "css": "css less scss",
    "dart": "dart",
    "elixir": "ex exs",
    "go": "go",
    "haskell": "hs",
    "html": "htm html",
    "java": "java",
    "javascript": "cjs js jsx mjs",
    "kotlin": "kt kts",
    "lua": "lua",
    "perl": "pl pm",
    "php": "php",
    "python": "py pyi pyw pyx",
    "r": "r",
    "ruby": "rb",
    "rust": "rs",
    "scala": "scala",
    "shell": "bash sh zsh",
    "sql": "sql",
    "svelte": "svelte",
    "swift": "swift",
    "typescript": "cts mts ts tsx",
    "vue": "vue",
    "zig": "zig",
}
_BY_SUFFIX: Final = {
    each: name for name, suffixes in _SUFFIXES.items() for each in suffixes.split()
}


def language_of(path: str) -> str | None:
    _, dot, suffix = path.rpartition(".")
    return _BY_SUFFIX.get(suffix.lower()) if dot else None
