"""What each cell of a column could be, and the tally from which the column's form is decided."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from steadfit.arrays import Array, Index
from steadfit.io.dates import DATE_TYPE, parse_dates
from steadfit.io.numbers import is_missing, matches, parse_numbers, plain_spelling
from steadfit.io.source import Arrow
from steadfit.results.text import LISTED, shortened

CELL_LENGTH = 40  # characters of a cell that a message shows
MAX_UNITS = 8  # with more in one block, the words after the numbers are street names or the like
_COMMON_MISSING = pa.array(["NA", "N/A", "n/a", "NULL", "null", "None", "#N/A"])


class Shape(IntEnum):
    """What a cell looks like, before its column says how to read it."""

    MISSING = 0
    TEXT = 1
    WHOLE = 2  # 1234: the same number under either decimal mark
    POINT = 3  # 1.5 or 1,234.5
    COMMA = 4  # 1,5 or 1.234,5
    EITHER_POINT = 5  # 1.234
    EITHER_COMMA = 6  # 1,234
    DATE = 7  # 2024-01-31: the same date in either order
    DAY_FIRST = 8  # 31/01/2024
    MONTH_FIRST = 9  # 01/31/2024
    EITHER_ORDER = 10  # 01/02/2024


class Look(NamedTuple):
    shape: Shape
    unit: str = ""


@dataclass(frozen=True)
class Seen:
    """The cells of a column that have one look."""

    count: int = 0
    examples: tuple[tuple[int, str], ...] = ()  # the first rows, with their text
    last_row: int = 0

    def __add__(self, other: Seen) -> Seen:
        examples = tuple(sorted(self.examples + other.examples)[:LISTED])
        return Seen(self.count + other.count, examples, max(self.last_row, other.last_row))

    @property
    def first_row(self) -> int:
        return self.examples[0][0]

    @property
    def first(self) -> str:
        """The first cell with its row, for a message; empty if there is none."""
        return str(Seen(0, self.examples[:1]))

    def __str__(self) -> str:
        cells = [f"row {row} ('{shortened(text, CELL_LENGTH)}')" for row, text in self.examples]
        more = self.count - len(cells)
        return ", ".join(cells) + (f" and {more:,} more" if more > 0 else "")


Tally: TypeAlias = dict[Look, Seen]


def seen(tally: Tally, shapes: Iterable[Shape]) -> Seen:
    wanted = set(shapes)
    return sum((cells for look, cells in tally.items() if look.shape in wanted), Seen())


class Readings:
    """Every way to read some distinct texts. Their `looks[code]` say which ways apply."""

    def __init__(self, texts: Arrow) -> None:
        texts = plain_spelling(texts)
        point, comma, units = parse_numbers(texts)
        is_number = ~(np.isnan(point) & np.isnan(comma))
        day_first, month_first = parse_dates(pc.if_else(is_number, None, texts))
        self.numbers = {".": point, ",": comma}
        self.dates = {True: day_first, False: month_first}
        tests = {
            Shape.WHOLE: point == comma,
            Shape.POINT: is_number & np.isnan(comma),
            Shape.COMMA: is_number & np.isnan(point),
            Shape.EITHER_POINT: np.abs(point) < np.abs(comma),
            Shape.EITHER_COMMA: is_number,
            Shape.DATE: day_first == month_first,
            Shape.EITHER_ORDER: ~np.isnat(day_first) & ~np.isnat(month_first),
            Shape.DAY_FIRST: ~np.isnat(day_first),
            Shape.MONTH_FIRST: ~np.isnat(month_first),
            Shape.MISSING: is_missing(texts),
        }
        self.shapes = np.select(list(tests.values()), list(tests), Shape.TEXT)
        units = pc.if_else(is_number, units, "").dictionary_encode()
        unit = units.indices.to_numpy()
        if len(units.dictionary) > MAX_UNITS:
            worded = ~matches(units.dictionary, "^$")[unit]
            self.shapes[worded] = Shape.TEXT
            names, unit = [""], np.zeros_like(unit)
        else:
            names = units.dictionary.to_pylist()
        keys, self.code = np.unique(unit * len(Shape) + self.shapes, return_inverse=True)
        self.looks = [Look(Shape(key % len(Shape)), names[key // len(Shape)]) for key in keys.tolist()]


class Cells:
    """One column of a block of text. Each distinct text is parsed once."""

    def __init__(self, texts: Arrow) -> None:
        self.encoded = texts.fill_null("").dictionary_encode()
        self.readings = Readings(self.encoded.dictionary)
        self._which = self.encoded.indices.to_numpy()

    def tally(self, rows: Index) -> Tally:
        code = self.readings.code[self._which]
        return {
            look: _seen_at(np.flatnonzero(code == i), rows, self.encoded)
            for i, look in enumerate(self.readings.looks)
            if look.shape != Shape.MISSING
        }

    def spread(self, values: Any, looks: Iterable[Look]) -> Any:
        """One of the readings, row by row, for the cells that have one of `looks`; the rest are missing."""
        wanted = set(looks)
        kept = np.array([look in wanted for look in self.readings.looks], bool)[self.readings.code]
        return np.where(kept, values, np.array(None, values.dtype))[self._which]


def bare_numbers(texts: Arrow, decimal: str) -> Array | None:
    """The fast path: the values where every cell is a bare finite number or missing, else None."""
    if decimal == ",":
        if holds(texts, "."):
            return None
        texts = pc.replace_substring(texts, ",", ".")
    values = cast(texts, pa.float64())
    if values is None:
        texts = pc.ascii_trim_whitespace(texts)
        values = cast(pc.if_else(pc.is_in(texts, _COMMON_MISSING), None, texts), pa.float64())
    return None if values is None or np.isinf(values).any() else values


def bare_dates(texts: Arrow) -> Any:
    """The fast path: the values where every cell is an ISO 8601 date or missing, else None."""
    for zone in (None, "UTC"):
        if (values := cast(texts, pa.timestamp("us", zone))) is not None:
            return values.astype(DATE_TYPE, copy=False)
    return None


def tally_of_values(values: Any, shape: Shape, rows: Index, cells: Arrow) -> Tally:
    """The tally of cells that all have one shape, but for those missing in `values`."""
    filled = np.flatnonzero(values == values)
    return {Look(shape): _seen_at(filled, rows, cells)} if len(filled) else {}


def holds(texts: Arrow, character: str) -> bool:
    """Whether any text holds an ASCII character, by one scan of the array's bytes."""
    data = texts.buffers()[2]
    return data is not None and bool((np.frombuffer(data, np.uint8) == ord(character)).any())


def cast(texts: Arrow, target: Any) -> Any:
    """The texts as a NumPy array of an Arrow type, or None if any does not convert."""
    try:
        texts[:LISTED].cast(target)  # Arrow words an error for every bad cell, so fail early if possible
        return texts.cast(target).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None


def _seen_at(positions: Index, rows: Index, cells: Arrow) -> Seen:
    examples = tuple((int(rows[i]), str(cells[i].as_py())) for i in positions[:LISTED].tolist())
    return Seen(len(positions), examples, int(rows[positions[-1]]))
