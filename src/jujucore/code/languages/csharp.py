from typing import Final

from jujucore.code.languages.declaration import Language

CSHARP: Final = Language(
    name="csharp",
    extensions=(".cs",),
    grammar="tree_sitter_c_sharp.language",
    query="""
        (namespace_declaration name: (_) @name body: (_) @body) @module
        (class_declaration name: (_) @name body: (_)? @body) @class
        (record_declaration name: (_) @name body: (_)? @body) @class
        (struct_declaration name: (_) @name body: (_)? @body) @struct
        (interface_declaration name: (_) @name body: (_)? @body) @interface
        (enum_declaration name: (_) @name body: (_)? @body) @enum
        (enum_member_declaration name: (_) @name) @constant
        (delegate_declaration name: (_) @name) @type
        (method_declaration name: (_) @name body: (_)? @body) @method
        (constructor_declaration name: (_) @name body: (_)? @body) @constructor
        (local_function_statement name: (_) @name body: (_)? @body) @function
        (property_declaration name: (_) @name accessors: (_)? @body) @field
        (event_declaration name: (_) @name accessors: (_)? @body) @field
        (event_field_declaration (_ (variable_declarator name: (_) @name))) @field
        (operator_declaration operator: _ @name body: (_)? @body) @method
        (field_declaration (variable_declaration (variable_declarator name: (_) @name))) @field
    """,
)
