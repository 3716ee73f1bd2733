"""What to tell the user about a column: notes for the summary, or the reason why it cannot be used."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from steadfit.errors import DataError
from steadfit.io.cells import Look, Seen, Shape, Tally, seen
from steadfit.io.forms import TYPED_SHARE, Asked, Decision, Form
from steadfit.io.labels import Labels
from steadfit.results.text import counted, quoted

MAX_CODES = 12  # a mixed column with so few distinct values is a category, as in 1, 2, 3, 4+
MIN_RUN = 10  # cells of one type, then as many of another, are a change of type and no accident

_PACKED_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])(\.0)?")


@dataclass(frozen=True)
class Column:
    """One column of a file, after every row has been seen."""

    form: Form
    n_filled: int = 0
    labels: Labels | None = None
    notes: list[str] = field(default_factory=list)
    flaw: str = ""  # why a fit cannot use it, if the user asks for it
    fault: str = ""  # the same, where leaving it out would hide something that the user must settle
    example: str = ""  # a cell that is not a number


def judge(name: str, tally: Tally, decision: Decision, labels: Labels | None, kind: Asked | None) -> Column:
    form, nearest, name = decision.form, decision.nearest, quoted(name)
    read, strays = nearest.split(tally)
    noun = nearest.kind + "s"
    change = _change(name, tally, nearest, read, strays)
    if labels is not None:
        example = strays.first or read.first
        notes, flaw = labels.notes(name), ""
        varied = kind is None and labels.n_levels > min(MAX_CODES, labels.n_filled / 2)
        if varied and read.count + strays.count > 2 * seen(tally, [Shape.TEXT]).count:
            flaw = (
                f"Column {name} mixes {noun} with cells written otherwise, in {strays}: over "
                f"{1 - TYPED_SHARE:.0%} of its cells. Correct or empty those cells, or mark it --categorical."
            )
        return Column(form, labels.n_filled, labels, notes, flaw, change if varied else "", example)
    notes, fault = [], change
    if strays.count:
        notes.append(
            f"Column {name}: {counted(strays.count, 'cell')} counted as missing, not {noun}: {strays}."
        )
        if strays.count > read.count and not change:
            fault = (
                f"Column {name} should hold {noun}, but does not in {strays}. Correct or empty those cells."
            )
    if form.unit:
        bare = sum(cells.count for look, cells in tally.items() if form.reads(look) and not look.unit)
        also = f", as are its {counted(bare, 'cell')} without one" if bare else ""
        notes.append(f"Column {name} is in {quoted(form.unit)}{also}.")
    if decision.doubtful.count:
        cell = decision.doubtful.first
        if decision.guessed:
            fault = fault or f"Column {name} is ambiguous: {cell} {_QUESTION[form.kind]}"
        else:
            notes.append(f"Column {name}: {cell} was read {_convention(form)}.")
    if read.count > 1 and all(_PACKED_DATE.fullmatch(text) for _, text in read.examples):
        notes.append(f"Column {name}: {read.first} was read as a number. Write a date as 2024-01-31.")
    return Column(form, read.count, None, notes, "", fault, read.first)


def require_same_unit(name: str, unit: str, fitted: str) -> None:
    """A bare number passes for any unit but per cent, since 12% is 12 here and 0.12 in a workbook's cell."""
    if unit == fitted or not ((unit and fitted) or "%" in (unit, fitted)):
        return
    now, then = (f"in {quoted(each)}" if each else "bare numbers" for each in (unit, fitted))
    hint = " The text 12% is read as 12, and a workbook's percent cell as 0.12." * ("%" in (unit, fitted))
    raise DataError(
        f"Column {quoted(name)} is {now}, but was {then} in the fit.{hint} Write it as it was then."
    )


_QUESTION = {
    "number": "could hold a decimal mark or a thousands separator. Name the decimal mark with --decimal . or "
    "--decimal , (decimal= in Python).",
    "date": "could have the day or the month first. Pass --dayfirst or --monthfirst (dayfirst= in Python).",
}


def _convention(form: Form) -> str:
    if form.kind == "date":
        first, other = ("day", "month") if form.dayfirst else ("month", "day")
        return f"with the {first} first, like the file's other dates (--{other}first overrides this)"
    mark = "point" if form.decimal == "." else "comma"
    return f"with a decimal {mark}, like the file's other numbers (--decimal overrides this)"


def _change(name: str, tally: Tally, nearest: Form, read: Seen, strays: Seen) -> str:
    """The error for a column that is of one type down to some row, and of another below it."""
    if strays.count < MIN_RUN:
        return ""
    # Where only the convention changes, cells such as 12 or 01/02/2024 are readable on both sides.
    telling = [Shape.POINT, Shape.COMMA, Shape.DAY_FIRST, Shape.MONTH_FIRST]
    sure = seen(tally, [shape for shape in telling if nearest.reads(Look(shape))])
    rival = seen(tally, [shape for shape in telling if not nearest.reads(Look(shape))])
    for one, other in ((read, strays), (sure, rival)):
        if min(one.count, other.count) >= MIN_RUN:
            above, below = sorted((one, other), key=lambda cells: cells.first_row)
            if above.last_row < below.first_row:
                return (
                    f"Column {name} changes type at row {below.first_row}, from cells like "
                    f"{quoted(above.examples[0][1])} to {quoted(below.examples[0][1])}. "
                    "Write all of its rows in one way, or leave the column out."
                )
    return ""
