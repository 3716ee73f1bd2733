"""How a column is read (as numbers, dates or text, and by which convention), given all that it holds."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
import pyarrow as pa

from steadfit.arrays import Array, Index
from steadfit.io.cells import (
    Cells,
    Look,
    Seen,
    Shape,
    Tally,
    bare_dates,
    bare_numbers,
    holds,
    seen,
    tally_of_values,
)
from steadfit.io.dates import DATE_TYPE
from steadfit.io.numbers import CURRENCY, matches
from steadfit.io.source import Arrow
from steadfit.io.stored import as_text, plain

Kind: TypeAlias = Literal["number", "date", "text"]
# Codes are labels that are numbers; a category may or may not be.
Asked: TypeAlias = Kind | Literal["codes", "category"]

TYPED_SHARE = 0.95  # of the filled cells; the rest are strays, and count as missing

_EITHER = {Shape.EITHER_POINT, Shape.EITHER_COMMA}
_NUMBERS = {".": {Shape.WHOLE, Shape.POINT, *_EITHER}, ",": {Shape.WHOLE, Shape.COMMA, *_EITHER}}
_DATES = {
    True: {Shape.DATE, Shape.DAY_FIRST, Shape.EITHER_ORDER},
    False: {Shape.DATE, Shape.MONTH_FIRST, Shape.EITHER_ORDER},
}
_MARKED = {".": (Shape.POINT, Shape.EITHER_POINT), ",": (Shape.COMMA, Shape.EITHER_COMMA)}


@dataclass(frozen=True)
class Conventions:
    """What the user said about the file."""

    decimal: str | None
    dayfirst: bool | None
    separator: str


@dataclass(frozen=True)
class Form:
    kind: Kind = "number"
    decimal: str = "."
    unit: str = ""
    dayfirst: bool = True
    settled: bool = False  # whether the column itself, or the user, has shown the decimal mark

    @property
    def is_plain(self) -> bool:
        """Whether the column is known to write numbers as a program does."""
        return self.kind == "number" and self.settled and self.decimal == "." and not self.unit

    def reads(self, look: Look) -> bool:
        if self.kind == "date":
            return look.shape in _DATES[self.dayfirst]
        return self.kind == "text" or (look.shape in _NUMBERS[self.decimal] and look.unit in ("", self.unit))

    def agrees(self, other: Form, tally: Tally) -> bool:
        """Whether both forms give the same values to the cells of `tally`."""
        return (
            self.kind == other.kind
            and all(self.reads(look) == other.reads(look) for look in tally)
            and (self.decimal == other.decimal or not seen(tally, _EITHER).count)
            and (self.dayfirst == other.dayfirst or not seen(tally, [Shape.EITHER_ORDER]).count)
        )

    def convert(self, column: Arrow, rows: Index) -> tuple[Any, Tally]:
        """A block's values (float64, datetime64 or dictionary-encoded text), and its tally."""
        column = plain(column)
        if self.is_plain and column.type == pa.float64():  # converted by the parser
            numbers = column.to_numpy(zero_copy_only=False)
            return numbers, tally_of_values(numbers, Shape.POINT, rows, column)
        if column.type != pa.string():  # typed by the file
            own = Form("date" if pa.types.is_timestamp(column.type) else "number")
            shape = Shape.DATE if own.kind == "date" else Shape.WHOLE
            return self.values(column, rows), tally_of_values(own.values(column, rows), shape, rows, column)
        if (
            self.kind == "number"
            and not self.unit
            and (values := bare_numbers(column, self.decimal)) is not None
        ):
            return values, self._tally_of_bare(values, column, rows)
        if self.kind == "date" and (values := bare_dates(column)) is not None:
            return values, tally_of_values(values, Shape.DATE, rows, column)
        cells = Cells(column)
        if self.kind == "text":
            return cells.encoded, cells.tally(rows)
        readings = cells.readings
        read = readings.numbers[self.decimal] if self.kind == "number" else readings.dates[self.dayfirst]
        return cells.spread(read, filter(self.reads, readings.looks)), cells.tally(rows)

    def _tally_of_bare(self, values: Array, column: Arrow, rows: Index) -> Tally:
        if not holds(column, self.decimal):
            return tally_of_values(values, Shape.WHOLE, rows, column)
        sure, either = _MARKED[self.decimal]
        if self.settled:
            return tally_of_values(values, sure, rows, column)
        marked = matches(column, f"[{self.decimal}]")
        doubtful = matches(column, rf"^\s*[-+]?[1-9]\d{{0,2}}[{self.decimal}]\d{{3}}\s*$")
        tally: Tally = {}
        for shape, cells in ((Shape.WHOLE, ~marked), (sure, marked & ~doubtful), (either, doubtful)):
            tally |= tally_of_values(np.where(cells, values, np.nan), shape, rows, column)
        return tally

    def values(self, column: Arrow, rows: Index) -> Any:
        """A block's values alone."""
        column = plain(column)
        if self.kind == "text":
            return as_text(column).fill_null("").dictionary_encode()
        if column.type == pa.string():
            return self.convert(column, rows)[0]
        if pa.types.is_timestamp(column.type) != (self.kind == "date"):
            return np.full(len(column), None, DATE_TYPE if self.kind == "date" else float)
        values = column.to_numpy(zero_copy_only=False)
        return values if self.kind == "date" else values.astype(float, copy=False)

    def split(self, tally: Tally) -> tuple[Seen, Seen]:
        """The cells that this form reads, and the strays."""
        read, strays = Seen(), Seen()
        for look, cells in tally.items():
            read, strays = (read + cells, strays) if self.reads(look) else (read, strays + cells)
        return read, strays


@dataclass(frozen=True)
class Decision:
    form: Form
    nearest: Form  # the reading as numbers or dates that fits the most cells; `form` too, unless that is text
    doubtful: Seen  # cells that the other convention would read differently, where the column cannot tell
    guessed: bool  # True if nothing else in the file tells either


def decide(
    tallies: Mapping[int, Tally], kinds: Mapping[int, Asked], told: Conventions
) -> dict[int, Decision]:
    """Each column's form. One that cannot tell its own convention follows the others, if they agree."""
    alone = {
        position: _decide(tally, kinds.get(position), told, None, None) for position, tally in tallies.items()
    }
    marks, orders = set(), set()
    for position, decision in alone.items():
        form, tally = decision.form, tallies[position]
        if form.kind == "number" and form.settled:
            marks.add(form.decimal)
        if form.kind == "date" and _order_shown(tally) is not None:
            orders.add(form.dayfirst)
    mark, order = (next(iter(found)) if len(found) == 1 else None for found in (marks, orders))
    return {p: _decide(tally, kinds.get(p), told, mark, order) for p, tally in tallies.items()}


def _decide(tally: Tally, kind: Asked | None, told: Conventions, file_mark: Any, file_order: Any) -> Decision:
    mark = _mark(tally, told.decimal)
    order = _order_shown(tally) if told.dayfirst is None else told.dayfirst
    # 1.234 is a plain decimal, but for a file with semicolons or with decimal commas elsewhere.
    point_is_plain = file_mark == "." or (file_mark is None and told.separator != ";")
    number = Form("number", mark or file_mark or ".", _unit(tally), settled=mark is not None)
    date = Form("date", dayfirst=order if order is not None else file_order is not False)
    typed = {"number": number, "date": date}
    nearest = typed.get(kind or "") or max(number, date, key=lambda form: form.split(tally)[0].count)
    read, strays = nearest.split(tally)
    if kind is None:
        is_text = read.count < TYPED_SHARE * (read.count + strays.count)
    else:  # words alone, where a model expects numbers, may be true and false
        is_text = kind not in typed or (kind == "number" and not read.count and strays.count > 0)
    if is_text:
        return Decision(Form("text"), nearest, Seen(), False)
    if nearest.kind == "date":
        doubtful = seen(tally, [Shape.EITHER_ORDER] if order is None else [])
        return Decision(nearest, nearest, doubtful, file_order is None)
    doubtful = seen(tally, [] if mark else [Shape.EITHER_COMMA] if point_is_plain else _EITHER)
    return Decision(nearest, nearest, doubtful, file_mark is None)


def _mark(tally: Tally, told: str | None) -> str | None:
    """The mark that the column shows. The user's holds unless most of its marked cells say otherwise."""
    point, comma, either = (seen(tally, shapes) for shapes in ([Shape.POINT], [Shape.COMMA], _EITHER))
    mark, other, sure = (",", ".", comma) if comma.count > point.count else (".", ",", point)
    if told:
        return mark if sure.count > either.count + min(point.count, comma.count) else told
    # A few typos such as 1,5 must not turn a column of 1.234 into thousands, but 1.234,5 is no typo.
    is_grouped = any(other in text for _, text in sure.examples)
    return mark if is_grouped or sure.count > (1 - TYPED_SHARE) * either.count else None


def _order_shown(tally: Tally) -> bool | None:
    day, month = seen(tally, [Shape.DAY_FIRST]).count, seen(tally, [Shape.MONTH_FIRST]).count
    return None if day == month else day > month


def _unit(tally: Tally) -> str:
    """The column's one unit. A currency sign may be on few cells; '3 M' among bare numbers is a stray."""
    counts: Counter[str] = Counter()
    for look, cells in tally.items():
        counts[look.unit] += cells.count
    for unit, count in counts.most_common():
        if unit and (count > counts[""] or matches(pa.array([unit]), f"^({CURRENCY})$")[0]):
            return unit
    return ""
