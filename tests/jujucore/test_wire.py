from typing import Annotated

import attrs
import pytest

from jujucore import Create, Delete, Trust
from jujucore.wire import Between, Mismatch, from_wire, to_wire


@attrs.frozen
class Sample:
    name: str
    line_count: Annotated[int, Between(1, 9)] = 1
    flag: bool = False
    paths: tuple[str, ...] = ()
    mode: Trust | None = None
    steps: tuple[Create | Delete, ...] = ()


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({}, "`name` is required."),
        ({"name": None}, "`name` is required."),
        ({"name": 7}, "`name` must be a string, not a number."),
        ({"name": "\ud800"}, "`name` is not valid Unicode: it holds a lone surrogate."),
        ({"name": "a", "linecount": 1}, "`linecount` is unknown. Did you mean `lineCount`?"),
        ({"name": "a", "line_count": 1}, "`line_count` is unknown. Did you mean `lineCount`?"),
        ({"name": "a", "lineCount": True}, "`lineCount` must be a whole number, not a boolean."),
        ({"name": "a", "lineCount": 1.5}, "`lineCount` must be a whole number, not a fraction."),
        ({"name": "a", "lineCount": 10}, "`lineCount` must be between 1 and 9, not 10."),
        ({"name": "a", "flag": "maybe"}, "`flag` must be true or false, not a string."),
        ({"name": "a", "flag": 1}, "`flag` must be true or false, not a number."),
        ({"name": "a", "paths": ["a", 1]}, "`paths[1]` must be a string, not a number."),
        ({"name": "a", "steps": [{"op": "delete"}]}, "`steps[0].path` is required."),
        (
            {"name": "a", "steps": [{"op": "delet"}]},
            "`steps[0].op` must be one of create, delete, not 'delet'. Did you mean delete?",
        ),
    ],
)
def test_a_mismatch_names_the_field_and_what_would_fit(given, message):
    with pytest.raises(Mismatch) as caught:
        from_wire(given, Sample, lenient=True)
    assert str(caught.value) == message


@pytest.mark.parametrize(
    ("given", "field", "value"),
    [
        ({"lineCount": "3"}, "line_count", 3),
        ({"lineCount": 3.0}, "line_count", 3),
        ({"lineCount": None}, "line_count", 1),
        ({"flag": "false"}, "flag", False),
        ({"paths": '["a.py"]'}, "paths", ("a.py",)),
        ({"paths": "a.py"}, "paths", ("a.py",)),
        ({"paths": "[1]"}, "paths", ("[1]",)),
        ({"name": '{"a": 1}'}, "name", '{"a": 1}'),
        ({"steps": '[{"op": "delete", "path": "a"}]'}, "steps", (Delete("a"),)),
    ],
)
def test_json_text_is_understood_by_declared_type_only(given, field, value):
    assert getattr(from_wire({"name": "a", **given}, Sample, lenient=True), field) == value


def test_a_settings_file_gets_no_leniency():
    with pytest.raises(Mismatch, match="true or false"):
        from_wire({"name": "a", "flag": "true"}, Sample)


def test_a_value_survives_the_wire_without_its_defaults():
    sample = Sample("a", mode=Trust.EDIT, steps=(Create("p", "c"),))
    wire = {"name": "a", "mode": "edit", "steps": [{"op": "create", "path": "p", "content": "c"}]}
    assert to_wire(sample) == wire
    assert from_wire(wire, Sample) == sample
