import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Final

from jujucore.code.languages.declaration import Blocks, Language
from jujucore.code.languages.imports import Import, Miss, Resolved, Resolver, line_of, mentions
from jujucore.fs import paths
from jujucore.fs.paths import folder_of, path_from

if TYPE_CHECKING:
    from tree_sitter import Node

_REQUIRE: Final = re.compile(rb"""require(?:_relative)?\b[ (]*(?:(["'])[^"'#\n]+\1(?! *[+%.]))?""")


def _read_import(root: "Node") -> Iterator[Import]:
    for token, text in mentions(root, _REQUIRE):
        # Rails has `params.require(:user)`.
        if token.type == "identifier" and not token.prev_sibling and token.next_sibling:
            form, *rest = re.split("""[ (]*["']""", text)
            yield Import(line_of(token), rest[0] if rest else None, form=form)


class _RubyResolver(Resolver):
    def resolve(self, path: str, target: str, written: Import) -> Resolved:
        name = target.removesuffix(".rb") + ".rb"
        if written.form == "require_relative":
            return self.layout.among(path_from(folder_of(path), name)) or Miss.UNRESOLVED
        # What RubyGems, RSpec and Rake put on the load path.
        for folder in paths.parents(path):
            places = (path_from(folder, each, name) for each in ("lib", "spec", "test"))
            if found := self.layout.among(*places):
                return found
        return Miss.EXTERNAL

    def caveat(self, path: str) -> str:
        return "Ruby constants that are autoloaded, or required by another file, are not followed."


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
        (alias name: (_) @name) @method
        (program) @import
    """,
    blocks=Blocks.END,
    # As in `private def`.
    wrappers=("argument_list", "call"),
    read_import=_read_import,
    resolver=_RubyResolver,
)
