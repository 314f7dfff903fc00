from typing import Final

from jujucore.code.languages.declaration import Language

GO: Final = Language(
    name="go",
    extensions=(".go",),
    grammar="tree_sitter_go.language",
    query="""
        (function_declaration name: (_) @name body: (_)? @body) @function
        (method_declaration
            receiver: (parameter_list (parameter_declaration type: (_) @owner))
            name: (_) @name body: (_)? @body) @method
        (type_spec name: (_) @name type: (struct_type (field_declaration_list) @body)) @struct
        (type_spec name: (_) @name type: (interface_type) @body) @interface
        (type_spec name: (_) @name) @type
        (type_alias name: (_) @name) @type
        (method_elem name: (_) @name) @method
        (field_declaration name: (_) @name) @field
        (const_spec (identifier) @name) @constant
        (var_spec name: (identifier) @name) @variable
    """,
    wrappers=("const_declaration", "type_declaration", "var_declaration"),
)
