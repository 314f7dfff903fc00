from typing import Final

from jujucore.code.languages.declaration import Language
from jujucore.code.languages.rust.crates import Crates, read_import

RUST: Final = Language(
    name="rust",
    extensions=(".rs",),
    grammar="tree_sitter_rust.language",
    query="""
        (function_item name: (_) @name body: (_) @body) @function
        (function_signature_item name: (_) @name) @function
        (struct_item name: (_) @name body: (field_declaration_list)? @body) @struct
        (union_item name: (_) @name body: (_) @body) @struct
        (enum_item name: (_) @name body: (_) @body) @enum
        (enum_variant name: (_) @name) @constant
        (field_declaration name: (_) @name) @field
        (trait_item name: (_) @name body: (_) @body) @interface
        (mod_item name: (_) @name body: (_)? @body) @module
        (type_item name: (_) @name) @type
        (associated_type name: (_) @name) @type
        (const_item name: (_) @name) @constant
        (static_item name: (_) @name) @variable
        (macro_definition name: (_) @name) @macro
        (impl_item type: (_) @name) @scope
        [(source_file) (use_declaration) (extern_crate_declaration)] @import
    """,
    leaders=("attribute_item",),
    read_import=read_import,
    resolver=Crates,
)
