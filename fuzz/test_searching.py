"""The cache and the needles only save time: they change no answer."""

from hypothesis import example, given, settings
from hypothesis import strategies as st

from fuzz.scratch import examples, scratch_project
from jujucore import JujuError, Limits
from jujucore.files.patterns import Query, compile_pattern

# fmt: off
PARTS = [
    "a", "b", "ab", "K", "s", "é", " ", ".", "\\.", "\\w", "\\b", "\\n", "[ab]", "[^a]", "[]a]",
    "*", "+", "?", "{0}", "{1,2}", "{e<=1}", "|", "(", ")", "(?:", "(?!", "(?<=", "(?i)", "(?x)",
    "\\1", "(a|b)", "(ab)?", "(?!b)", "[ab]{3}", "[A-K]{3,}", "\\w{3}", "[^a]{3}",
    "[][a]", "[]ab[b]", "[^][]", "{3}", "[[:alpha:]]",
]
# fmt: on
TEXTS = st.text("aabbAkKs\u212a\u017fé .]\n", max_size=8)
CONTENTS = st.builds(str.encode, TEXTS, st.sampled_from(["utf-8", "utf-16", "utf-16-le"]))


@settings(max_examples=10 * examples(quick=30))
@given(st.lists(st.sampled_from(PARTS), min_size=1, max_size=6).map("".join), TEXTS, st.booleans())
@example("K", "\u212a", True)
@example("a|", "b", False)
def test_a_file_that_matches_holds_a_needle(source, text, ignore_case):
    try:
        pattern = compile_pattern(Query(source, regex=True, ignore_case=ignore_case), Limits())
    except JujuError:
        return
    assert pattern.may_match(text.encode()) or not pattern.find(text, 0, float("1e9"))


@settings(max_examples=examples(quick=50) // 5)
@given(
    st.lists(
        st.tuples(st.sampled_from(["x", "d/x"]), CONTENTS)
        | st.tuples(st.just(".editorconfig"), st.sampled_from([b"", b"[*]\ncharset = utf-16le"])),
        max_size=8,
    )
)
@example([("x", "a".encode("utf-16-le")), (".editorconfig", b"[*]\ncharset = utf-16le")])
def test_a_search_from_memory_equals_one_from_disk(writes):
    with scratch_project() as project:
        files = project.open().files
        for path, content in writes:
            project.write({path: content})
            for query in ("a", "é", "a"):
                assert files.search(query) == files.search(query, include_ignored=True)
