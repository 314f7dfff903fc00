"""For any encoding and line endings, an edit leaves other bytes alone, and undo restores all."""

import codecs

from hypothesis import assume, given, settings
from hypothesis import strategies as st

from fuzz.scratch import examples, scratch_project
from jujucore import ReplaceExact, Write

UNICODE = "é日😀\x0c\u2028\x85"
# For each form: the codec, how the file begins, its characters, and bytes that stand for a
# character which would be encoded otherwise.
FORMS = {
    "utf-8": ("utf-8", b"", UNICODE, {}),
    "utf-8 with BOM": ("utf-8", codecs.BOM_UTF8, UNICODE, {}),
    "utf-16-le": ("utf-16-le", codecs.BOM_UTF16_LE, UNICODE + "\u0a0d\u0d0a", {}),
    "utf-16-be": ("utf-16-be", codecs.BOM_UTF16_BE, UNICODE + "\u0a0d\u0d0a", {}),
    "utf-32": ("utf-32-le", codecs.BOM_UTF32_LE, UNICODE, {}),
    "latin-1": ("latin-1", b"# coding: latin-1\n", "é\x85ÿ", {}),
    "cp932": ("cp932", b"# coding: cp932\n", "表ソ\\", {"≒": b"\x87\x90"}),
    "euc-jp": ("euc-jp", b"# coding: euc-jp\n", "日é", {"~": b"\x8f\xa2\xb7"}),
    "gb18030": ("gb18030", b"# coding: gb18030\n", "日😀é", {}),
    "undeclared": ("ascii", b"\xf1\n", "", {"€": b"\x80", "\x81": b"\x81"}),
}


@st.composite
def files(draw):
    """A file as (text, bytes) units, so that the right result needs no decoder."""
    codec, start, characters, odd = FORMS[draw(st.sampled_from(sorted(FORMS)))]
    endings = draw(st.sampled_from([["\n"], ["\r\n"], ["\n", "\r\n"]]))
    units = [(character, character.encode(codec)) for character in "ab \t" + characters]
    units += [("\n", ending.encode(codec)) for ending in endings] * 2
    units += [("\rb", "\rb".encode(codec)), *odd.items()]
    before, after = (draw(st.lists(st.sampled_from(units), max_size=12)) for _ in range(2))
    inner = draw(st.lists(st.sampled_from(units), max_size=6))
    found = [("<", "<".encode(codec)), *inner, (">", ">".encode(codec))]
    return codec, start, before, found, after, draw(st.text("XY\n" + characters, max_size=6))


def text(units):
    return "".join(unit[0] for unit in units)


def raw(units):
    return b"".join(unit[1] for unit in units)


def changed_then_undone(original, operation):
    with scratch_project() as project:
        project.write({"f.py": original})
        ws = project.open()
        old = ws.files.read("f.py").content
        changeset = ws.changes.make([operation(old)])
        result = project.files()["f.py"], old, ws.files.read("f.py").content
        if changeset.changeset_id:
            ws.changes.rollback(changeset.changeset_id)
        assert project.files() == {"f.py": original}
        return result


@settings(max_examples=examples(quick=25))
@given(files(), st.booleans())
def test_an_edit_changes_only_the_bytes_that_it_names(file, caller_uses_crlf):
    codec, start, before, found, after, replacement = file
    assume(codec != "ascii" or text(found).isascii())
    find, replace = (
        each.replace("\n", "\r\n") if caller_uses_crlf else each
        for each in (text(found), replacement)
    )
    original = start + raw(before + found + after)

    result, old, new = changed_then_undone(original, lambda _: ReplaceExact("f.py", find, replace))

    head, tail = start + raw(before), raw(after)
    assert (result[: len(head)], result[len(result) - len(tail) :]) == (head, tail)
    assert new == old.replace(text(found), replacement)
    middle = result[len(head) : len(result) - len(tail)].decode(codec)
    endings = {unit[1].decode(codec) for unit in before + found + after if unit[0] == "\n"}
    if endings == {"\r\n"} and b"\n" not in start:
        assert middle == replacement.replace("\n", "\r\n")
    elif "\r\n" not in endings:
        assert middle == replacement


@settings(max_examples=examples(quick=15))
@given(files())
def test_overwriting_with_one_line_changed_keeps_every_other_byte(file):
    codec, start, before, found, after, _ = file
    assume(codec != "ascii")
    original = start + raw(before + found + after)

    result, _, _ = changed_then_undone(original, lambda old: Write("f.py", old.replace("<", "Z")))

    assert result == start + raw(before) + "Z".encode(codec) + raw(found[1:] + after)
