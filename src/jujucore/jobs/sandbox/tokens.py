"""Taking the tokens out of a settings file, and leaving its other settings as they are."""

import os
import re
from collections.abc import Collection
from typing import Final

_NAME: Final = (
    r"(?:token|secret|pass(?:word|wd|phrase)?|pwd|_auth|authident|authorization|extraheader"
    r"|(?:api|access|private|secret)[-_.]?key|(?<![a-z.-])key|signing\.key|bundle_\w+__\w+)"
)
_IS_SET: Final = r"""(?!["']?(?:true|false)\b|["']?[ \t]*(?:\r?\n|\Z))"""
_USER_IN_ADDRESS: Final = re.compile(r"""(?<=://)(?<!ssh://)[^\s/"'<>]+@""")
_IN_QUERY: Final = re.compile(rf"""(?<=[?&])[\w-]*?{_NAME}=[^\s&"'<]*""", re.IGNORECASE)
# With the lines that a backslash joins to it.
_LINE: Final = re.compile(r"(?:[^\n\\]|\\\r?\n|\\)*+\n?")
_SETTING: Final = re.compile(rf"""{_NAME}(?:"[ \t]+(?=\S)|"?[ \t]*[=:])[ \t]*+{_IS_SET}""", re.I)
_QUOTED: Final = r'''""".*?"""|\'\'\'.*?\'\'\'|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+\''''
_IN_TOML: Final = re.compile(rf"""({_NAME}["']?[ \t]*=[ \t]*)({_QUOTED})""", re.I | re.DOTALL)
_IN_YAML: Final = re.compile(
    rf"""({_NAME}["']?[ \t]*:[ \t]++){_IS_SET}"""
    rf"""({_QUOTED}|[|>][-+]?\r?\n([ \t]++)[^\n]*+(?:\n\3[^\n]*+)*+"""
    r"""|(?:\$\{.*?\}|[^\r\n,}])++)""",
    re.IGNORECASE,
)
_IN_XML: Final = re.compile(rf"<(httpHeaders|[\w.-]*?{_NAME})>.*?</\1>", re.IGNORECASE | re.DOTALL)
_VARIABLE: Final = re.compile(r"""["']?\$\{(?:env\.)?(\w+)[^}]*\}["']?\s*""")


def without_tokens(name: str, raw: bytes, variables: Collection[str] = ()) -> bytes:
    """A setting that only names one of these `variables`, as `${NPM_TOKEN}` does, is kept."""
    if b"\0" in raw:  # It is in a wide encoding, which none of these programs reads.
        return b""

    def is_reference(value: str) -> bool:
        found = _VARIABLE.fullmatch(value)
        return bool(found and found[1] in variables)

    def emptied(found: re.Match[str]) -> str:
        return found[0] if is_reference(found[2]) else f'{found[1]}""'

    def kept(line: re.Match[str]) -> str:
        setting = _SETTING.search(line[0])
        return "" if setting and not is_reference(line[0][setting.end() :]) else line[0]

    text = _USER_IN_ADDRESS.sub("", os.fsdecode(raw))
    if name.endswith(".xml"):
        text = _IN_XML.sub(lambda found: found[0] if _VARIABLE.search(found[0]) else "", text)
    elif name.endswith((".toml", ".cargo/config")):
        text = _IN_TOML.sub(emptied, text)
    elif name.endswith((".yml", ".yaml", ".condarc", ".gemrc")):
        text = _IN_YAML.sub(emptied, text)
    else:
        text = _LINE.sub(kept, _IN_QUERY.sub("", text))
    return os.fsencode(_IN_QUERY.sub("", text))
