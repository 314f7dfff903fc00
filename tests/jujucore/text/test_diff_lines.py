from hypothesis import given
from hypothesis import strategies as st

from jujucore.text.diff_lines import diff_lines
from jujucore.text.lines import lines_of

ALL = slice(0, 10**6)
PIECES = st.sampled_from(
    ["\n", "\n", "x = 1\n", "'''", "\r", "\t", " ", "é", "# c", "\f", "\ufeff"]
)
TEXTS = st.lists(PIECES, max_size=40).map("".join)


def text_of(line):
    return "".join(text for text, _, _ in line.spans)


@given(st.sampled_from(["a.py", "a.md", "a.c", "a.yaml", "a"]), TEXTS, TEXTS)
def test_each_line_has_exactly_the_text_that_its_numbers_name(name, old, new):
    for line in diff_lines(name, old, new, ALL)[1]:
        for number, text in ((line.old, old), (line.new, new)):
            if number:
                assert text_of(line) == lines_of(text)[number - 1].removesuffix("\n")
    whole = diff_lines(name, old, new, ALL, whole=True)[1]
    if old != new:
        assert [line.new for line in whole if line.new] == [*range(1, len(lines_of(new)) + 1)]


def test_only_the_changed_words_of_a_reworded_line_are_marked():
    old, new = "send(the old cart, 1)\n", "import something_else\nsend(a new cart, 1)\n"
    marked = [
        [text for text, _, is_changed in line.spans if is_changed]
        for line in diff_lines("a", old, new, ALL)[1]
    ]
    assert marked == [["the old"], [], ["a new"]]


def test_a_line_deep_in_a_string_is_read_as_one():
    old = '"""\n' + "if so\n" * 50 + '"""\n'
    _, lines = diff_lines("a.py", old, old.replace('so\n"""', 'not\n"""'), ALL)
    assert text_of(lines[0]) == "47 unchanged lines"
    assert {kind for line in lines[1:] for _, kind, _ in line.spans} == {"string"}


def test_a_window_far_down_has_its_numbers_and_colours():
    total, (line,) = diff_lines("a.py", "", "return 1\n" * 5000, slice(4999, 6000))
    assert (total, line.new, line.spans[0]) == (5000, 5000, ("return", "keyword", False))
