import ast
import re
import threading
import warnings
from contextlib import suppress
from typing import Final

from jujucore.code.languages.declaration import Blocks, Language
from jujucore.code.languages.python.modules import PythonModules, read_import

# What only a newer Python than this one may read: type parameters, freer f-strings, t-strings,
# `except A, B`, lazy imports and unpacking in comprehensions.
_NEWER_SYNTAX: Final = re.compile(
    r"""\btype \w|\b(?:def|class) \w+ *\[|\b(?i:r?[ft]r?)["']|\bexcept\b.*,|^\s*lazy |[\[({]\*"""
)
# `catch_warnings` swaps the whole process's filters, and two at once would leave ours in place.
_WARNINGS_LOCK: Final = threading.Lock()


def _compile_error(text: str) -> tuple[int, str] | None:
    with (
        suppress(ValueError, RecursionError, MemoryError),
        _WARNINGS_LOCK,
        warnings.catch_warnings(),
    ):
        warnings.simplefilter("ignore")
        try:
            ast.parse(text)
        except IndentationError as error:
            return error.lineno or 1, "bad indentation"
        except SyntaxError as error:
            if not ("f-string" in error.msg or _NEWER_SYNTAX.search(error.text or "")):
                return error.lineno or 1, "invalid syntax"
    return None


PYTHON: Final = Language(
    name="python",
    extensions=(".py", ".pyi", ".pyw"),
    grammar="tree_sitter_python.language",
    query="""
        (class_definition name: (_) @name body: (_) @body) @class
        (function_definition name: (_) @name body: (_) @body) @function
        (assignment left: (identifier) @name) @variable
        (assignment left: (pattern_list (identifier) @name)) @variable
        (type_alias_statement
            left: (type [(identifier) @name (generic_type (identifier) @name)])) @type
        [(module) (import_statement) (import_from_statement)] @import
    """,
    blocks=Blocks.INDENTATION,
    wrappers=("decorated_definition", "expression_statement"),
    read_import=read_import,
    resolver=PythonModules,
    stricter_check=_compile_error,
)
