import ast
import warnings
from contextlib import suppress
from typing import Final

from jujucore.code.languages.declaration import Blocks, Language
from jujucore.code.languages.python.modules import Modules, read_import


def _misplaced_indent(text: str) -> int | None:
    """Any other complaint of this Python's may only mean that the project uses a newer one."""
    with suppress(SyntaxError, ValueError, RecursionError, MemoryError), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            ast.parse(text)
        except IndentationError as error:
            return error.lineno or 1
    return None


PYTHON: Final = Language(
    name="python",
    extensions=(".py", ".pyi", ".pyw"),
    grammar="tree_sitter_python.language",
    query="""
        (class_definition name: (_) @name body: (_) @body) @class
        (function_definition name: (_) @name body: (_) @body) @function
        (assignment left: (identifier) @name) @variable
        (type_alias_statement
            left: (type [(identifier) @name (generic_type (identifier) @name)])) @type
        [(module) (import_statement) (import_from_statement)] @import
    """,
    blocks=Blocks.INDENTATION,
    wrappers=("decorated_definition", "expression_statement"),
    read_import=read_import,
    resolver=Modules,
    stricter_check=_misplaced_indent,
)
