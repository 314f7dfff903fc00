from typing import Final

from jujucore.code.languages.declaration import Blocks, Language

RUBY: Final = Language(
    name="ruby",
    extensions=(".rb", ".rake", ".gemspec"),
    grammar="tree_sitter_ruby.language",
    query="""
        (module name: (_) @name) @module
        (class name: (_) @name) @class
        (method name: (_) @name) @method
        (singleton_method name: (_) @name) @method
        (assignment left: (constant) @name) @constant
    """,
    blocks=Blocks.END,
)
