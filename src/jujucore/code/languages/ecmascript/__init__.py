from typing import Final

import attrs

from jujucore.code.languages.declaration import Language
from jujucore.code.languages.ecmascript.components import is_typescript, only_scripts
from jujucore.code.languages.ecmascript.modules import EcmascriptModules, read_import
from jujucore.code.languages.ecmascript.repairs import repaired

_FUNCTION: Final = """[
    (arrow_function body: (_) @body)
    (function_expression body: (_) @body)
    (generator_function body: (_) @body)
]"""
_SHARED: Final = f"""
    (class_declaration name: (_) @name body: (_) @body) @class
    (function_declaration name: (_) @name body: (_) @body) @function
    (generator_function_declaration name: (_) @name body: (_) @body) @function
    (method_definition name: (_) @name body: (_) @body) @method
    (pair key: (property_identifier) @name value: {_FUNCTION}) @method
    (variable_declarator name: (identifier) @name value: {_FUNCTION}) @function
    (variable_declarator name: (identifier) @name value: (class body: (_) @body)) @class
    (variable_declarator name: (identifier) @name) @variable
    (export_statement (_ (variable_declarator name: [
        (object_pattern (shorthand_property_identifier_pattern) @name)
        (object_pattern (pair_pattern value: (identifier) @name))
        (array_pattern (identifier) @name)
    ]) @variable))
    [(arrow_function) (function_expression) (generator_function)] @closure
    (assignment_expression
        left: (member_expression object: (_) @owner property: (_) @name)
        right: {_FUNCTION}) @function
    (export_statement "default" @name value: {_FUNCTION}) @function
    (export_statement "default" @name value: (class body: (_) @body)) @class
    (import_statement source: (string) @import)
    (export_statement source: (string) @import)
    (program) @import
"""

JAVASCRIPT: Final = Language(
    name="javascript",
    extensions=(".js", ".jsx", ".mjs", ".cjs"),
    grammar="tree_sitter_javascript.language",
    query=f"""{_SHARED}
        (field_definition property: (_) @name value: {_FUNCTION}) @method
        (field_definition property: (_) @name) @field
    """,
    wrappers=(
        "ambient_declaration",
        "export_statement",
        "expression_statement",
        "lexical_declaration",
        "variable_declaration",
    ),
    leaders=("decorator",),
    repair=repaired,
    read_import=read_import,
    resolver=EcmascriptModules,
)
TYPESCRIPT: Final = attrs.evolve(
    JAVASCRIPT,
    name="typescript",
    extensions=(".ts", ".mts", ".cts"),
    grammar="tree_sitter_typescript.language_typescript",
    query=f"""{_SHARED}
        (abstract_class_declaration name: (_) @name body: (_) @body) @class
        (interface_declaration name: (_) @name body: (_) @body) @interface
        (enum_declaration name: (_) @name body: (_) @body) @enum
        (enum_body name: (_) @name @constant)
        (enum_assignment name: (_) @name) @constant
        (type_alias_declaration name: (_) @name) @type
        (internal_module name: (_) @name body: (_) @body) @module
        (module name: (_) @name body: (_) @body) @module
        (function_signature name: (_) @name) @function
        (method_signature name: (_) @name) @method
        (abstract_method_signature name: (_) @name) @method
        (public_field_definition name: (_) @name value: {_FUNCTION}) @method
        (public_field_definition name: (_) @name) @field
        (interface_body (property_signature name: (_) @name) @field)
        (import_require_clause source: (string) @import)
    """,
)
TSX: Final = attrs.evolve(
    TYPESCRIPT,
    name="tsx",
    extensions=(".tsx",),
    grammar="tree_sitter_typescript.language_tsx",
)
VUE: Final = attrs.evolve(
    TSX,
    name="vue",
    extensions=(".vue",),
    code_of=only_scripts,
    # Only this grammar reads `<T>x`, and only the other reads JSX.
    grammar_for=lambda data: TYPESCRIPT.grammar if is_typescript(data) else None,
)
SVELTE: Final = attrs.evolve(VUE, name="svelte", extensions=(".svelte",))
