"""The scripts of Vue and Svelte components, which stand among their markup."""

import re
from collections.abc import Iterator
from typing import Final

from jujucore.code.languages.blanking import blank

# An attribute's value may hold `>`, as in `generic="T extends Array<string>"`.
_OPENING: Final = re.compile(
    rb"""<!--|<(script|style|svelte:head)(?=[\s>])((?:[^<>"']|"[^"]*+"|'[^']*+')*+)>"""
    rb"|^<(template)(?=[\s>])",
    re.MULTILINE,
)
_LANGUAGE: Final = re.compile(rb"""\b(?:lang|type)=["']?(?:text/)?([\w/+]+)""")
_SCRIPTS: Final = (b"js", b"jsx", b"ts", b"tsx", b"javascript", b"typescript", b"module", b"babel")


def only_scripts(data: bytes) -> bytes:
    kept = bytearray(blank(data))
    for start, end, _ in _scripts(data):
        kept[start:end] = data[start:end]
    return bytes(kept)


def is_typescript(data: bytes) -> bool:
    return any(language in (b"ts", b"typescript") for _, _, language in _scripts(data))


def _scripts(data: bytes) -> Iterator[tuple[int, int, bytes]]:
    """The start, end and language of each script that is the component's own code."""
    at = 0
    while found := _OPENING.search(data, at):
        tag, attributes, at = found[1], found[2] or b"", found.end()
        if found[3]:
            # Templates nest, but only the outermost one closes at the start of a line.
            line_end = data.find(b"\n", at)
            is_closed = data.find(b"</template>", at, line_end) >= 0
            at = at if is_closed else max(data.find(b"\n</template>", at), at)
        elif not attributes.endswith(b"/"):
            end = data.find(b"</" + tag if tag else b"-->", at)
            end = len(data) if end < 0 else end
            language = named[1] if (named := _LANGUAGE.search(attributes)) else b"js"
            if tag == b"script" and language in _SCRIPTS:
                yield at, end, language
            at = end
