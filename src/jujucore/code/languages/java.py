from typing import Final

from jujucore.code.languages.declaration import Language

JAVA: Final = Language(
    name="java",
    extensions=(".java",),
    grammar="tree_sitter_java.language",
    query="""
        (class_declaration name: (_) @name body: (_) @body) @class
        (record_declaration name: (_) @name body: (_) @body) @class
        (interface_declaration name: (_) @name body: (_) @body) @interface
        (annotation_type_declaration name: (_) @name body: (_) @body) @interface
        (enum_declaration name: (_) @name body: (_) @body) @enum
        (enum_constant name: (_) @name) @constant
        (method_declaration name: (_) @name body: (_)? @body) @method
        (constructor_declaration name: (_) @name body: (_) @body) @constructor
        (compact_constructor_declaration name: (_) @name body: (_) @body) @constructor
        (field_declaration declarator: (variable_declarator name: (_) @name)) @field
        (constant_declaration declarator: (variable_declarator name: (_) @name)) @constant
    """,
)
