"""Cells that a file has typed itself, as the reader's few types or as text."""

from __future__ import annotations

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from steadfit.io.source import Arrow

_PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}
_PLAIN = {
    pa.float64(): (types.is_floating, types.is_decimal, types.is_duration, types.is_null),
    pa.timestamp("us"): (types.is_timestamp, types.is_date),
    pa.string(): (types.is_large_string, types.is_string_view, types.is_boolean, types.is_time),
}


def plain_type(stored: Any) -> Any:
    """float64, timestamp or string. Integers stay, since a code needs every digit; so do lists and bytes."""
    return next((target for target, tests in _PLAIN.items() if any(test(stored) for test in tests)), stored)


def plain(column: Arrow) -> Arrow:
    """The column in its `plain_type`: times in UTC, and durations in seconds."""
    if types.is_duration(column.type):
        ticks = column.cast(pa.int64()).cast(pa.float64(), safe=False)
        return pc.divide(ticks, _PER_SECOND[column.type.unit])
    return column if column.type in _PLAIN else column.cast(plain_type(column.type), safe=False)


def as_text(column: Arrow) -> Arrow:
    """Cells of any type as text: 12 for 12.0 however long, and no time where it is midnight."""
    if types.is_nested(column.type) or "binary" in str(column.type) or hasattr(column.type, "storage_type"):
        return pa.array([None if cell is None else str(cell) for cell in column.to_pylist()], pa.string())
    if types.is_duration(column.type) or types.is_float16(column.type):
        column = plain(column)
    text = column.cast(pa.string())
    if types.is_floating(column.type):
        whole = pc.and_(pc.equal(pc.trunc(column), column), pc.less(pc.abs(column), 2.0**53))
        return pc.if_else(whole, column.cast(pa.int64(), safe=False).cast(pa.string()), text)
    if types.is_timestamp(column.type):
        return pc.replace_substring_regex(text, r"( 00:00:00)?\.0+$|\.0+([-+Z])", r"\2")
    return text
