import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Final

from jujucore.code.languages.brackets import are_paired
from jujucore.code.languages.declaration import Language
from jujucore.code.languages.imports import Import, Miss, Resolved, Resolver, line_of, text_of

if TYPE_CHECKING:
    from tree_sitter import Node

# The literal path after any base, such as `"$(dirname "$0")/lib.sh"`.
_PATH: Final = re.compile(r"(?:^|[)}`]/|\$\w+/)([\w./+@ -]+)$")
_SHELLS: Final = ("bash", "sh", "exec")
_SIMPLE: Final = rb"""\\(?s:.)|'[^']*+'"""
_SUBSTITUTION: Final = rb"""\$\((?:%b|"[^"]*+"|\([^()]*+\)|[^()'"\\])*+\)|\$\{[^{}]*+\}""" % _SIMPLE
_TOKEN: Final = re.compile(
    rb"""(?m)(?<![^\s;(])\#.*|\$'(?:\\.|[^'\\])*+'|%b|%b""" % (_SIMPLE, _SUBSTITUTION)
    + rb"""|"(?:\\(?s:.)|%b|`[^`]*+`|[^"\\])*+"|<<<""" % _SUBSTITUTION
    + rb"""|(?P<rest><<-?[ \t]*\\?["']?(?P<end>[A-Za-z_][\w-]*)(?s:.*?)(?:^\t*(?P=end)$|\Z))"""
    + rb"""|(?P<word>["']|[;&|()\n]|(?:[^\s;&|()"'\\$<]|\$(?![({']))++)"""
)
_CLOSERS: Final = {b"if": b"fi", b"case": b"esac", b"do": b"done", b"{": b"}", b'"': b"", b"'": b""}
_BEFORE_COMMAND: Final = (
    b"; & | ( ) { } ! if then else elif do while until time fi done esac".split()
)


def _repaired(data: bytes) -> bytes:
    data = re.sub(rb"(\bfor \w+) (?=do\b)", rb"\1;", data)
    # What an expansion does to its variable holds no declaration.
    return re.sub(rb"(\$\{\w+)([:/#%][^{}\n]*)\}", lambda m: m[1] + b"_" * len(m[2]) + b"}", data)


def _is_unbalanced(code: bytes) -> bool:
    return not are_paired(_keywords(code), _CLOSERS)


def _keywords(code: bytes) -> Iterator[bytes]:
    """The words that open and close blocks, and any quote that is left open."""
    earlier = last = b"\n"
    for token in _TOKEN.finditer(code):
        word = token["word"] or b"-"
        begins_command = last == b"\n" or last in _BEFORE_COMMAND or earlier == b"function"
        is_keyword = word in _CLOSERS or word in _CLOSERS.values()
        if word in (b'"', b"'") or (begins_command and is_keyword):
            yield word
        earlier, last = last, word


def _read_import(command: "Node") -> Iterator[Import]:
    name = text_of(command.child_by_field_name("name"))
    is_sourced = name in (".", "source")
    if is_sourced or name in _SHELLS:
        arguments = map(text_of, command.children_by_field_name("argument"))
        name = next((each for each in arguments if not each.startswith("-")), "")
    found = _PATH.search(re.sub("[\"']", "", name))
    if is_sourced or (found and found[1].endswith((".sh", ".bash"))):
        yield Import(line_of(command), found[1] if found else None)


class _ShellResolver(Resolver):
    def resolve(self, path: str, target: str, written: Import) -> Resolved:
        if target.startswith("/"):
            return Miss.EXTERNAL
        return self.layout.near(path, target) or Miss.UNRESOLVED

    def caveat(self, path: str) -> str:
        return "Makefiles, CI files and other programs that run a shell script are not followed."


SHELL: Final = Language(
    name="shell",
    extensions=(".sh", ".bash"),
    grammar="tree_sitter_bash.language",
    query="""
        (function_definition name: (_) @name body: (_) @body) @function
        (program (variable_assignment name: (variable_name) @name) @variable)
        (declaration_command (variable_assignment name: (variable_name) @name) @variable)
        (command) @import
    """,
    wrappers=("declaration_command",),
    name_characters=r"\w-",
    repair=_repaired,
    confirms_error=_is_unbalanced,
    read_import=_read_import,
    resolver=_ShellResolver,
)
