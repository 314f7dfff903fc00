"""Conversion of rows and JSON columns to attrs classes, and back."""

import json
import os
from collections.abc import Mapping, Set
from datetime import datetime
from functools import cache
from pathlib import Path
from sqlite3 import Row
from typing import TYPE_CHECKING, Any, TypeVar

import cattrs

from jujucore.ids import moment

if TYPE_CHECKING:
    from cattrs.preconf.json import JsonConverter

_T = TypeVar("_T")


def from_row(row: Row | Mapping[str, Any], cls: type[_T], /, **fields: Any) -> _T:
    """Build `cls` from the columns that are named like its fields, and from `fields`."""
    return _row_converter().structure({**row, **fields}, cls)


@cache
def json_converter() -> "JsonConverter":
    """The converter for a JSON column. It sorts sets, so that equal values have equal digests."""
    from cattrs.preconf.json import make_converter

    return make_converter(unstruct_collection_overrides={Set: sorted})


@cache
def _row_converter() -> cattrs.Converter:
    converter = cattrs.Converter(detailed_validation=False)
    converter.register_structure_hook(datetime, lambda seconds, _: moment(seconds))
    converter.register_structure_hook(Path, lambda raw, _: Path(os.fsdecode(raw)))
    converter.register_structure_hook_func(
        lambda kind: kind == tuple[str, ...], lambda text, _: tuple(json.loads(text))
    )
    return converter
