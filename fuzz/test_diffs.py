from unittest import mock

from hypothesis import given
from hypothesis import strategies as st

from jujucore.text import diffs

LINES = st.lists(st.integers(0, 25).map(str), max_size=30)


@given(LINES, LINES, st.sampled_from([0, 10**6]))
def test_the_differences_lead_from_the_old_lines_to_the_new(old, new, most_uncut):
    with mock.patch.object(diffs, "_MOST_PAIRS_UNCUT", most_uncut):
        found = diffs.differences(old, new)
    result = list(old)
    for old_start, old_end, new_start, new_end in reversed(found):
        assert old_start <= old_end
        assert new_start <= new_end
        result[old_start:old_end] = new[new_start:new_end]
    assert result == new
