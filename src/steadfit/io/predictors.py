"""Which of a file's columns can explain a response, when the user has not said."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence

import numpy as np

from steadfit.errors import DataError
from steadfit.io.table import Table
from steadfit.results.text import quoted

MAX_LEVELS = 200  # more than there are countries; past it, labels name rows or are prose
SAMPLE_ROWS = 2**16  # enough to show that a column never repeats itself

_IDENTIFIER = re.compile(r"(^|[\W_])(?i:id|uuid|guid)$|[a-z]I[Dd]$|^(?i:id)[\W_]")
_SERIAL = re.compile(
    r"(^|[\W_])(no|n°|nº|nr|num|number|index|idx|key|code|ref)\W*$"
    r"|^(#|\.\.\.1|row|row[\W_]?names?|obs|observation|case|record|serial|order|invoice|sku)$",
    re.I,
)
_POSTAL = re.compile(r"(^|[\W_])(zip|(zip|post|postal)[\W_]?code|plz)$", re.I)


def postal_columns(names: Collection[str]) -> list[str]:
    """Their digits name places, and a slope along them would mean nothing."""
    return list(filter(_POSTAL.search, names))


def require_numeric(table: Table, name: str, role: str) -> None:
    column = table.describe(name)
    table.framer([name])
    if column.form.kind != "number":
        example = f", as in {column.example}" if column.example else ""
        holds = "dates" if column.form.kind == "date" else "text"
        raise DataError(
            f"The {role} {quoted(name)} is not numeric: it holds {holds}{example}. "
            "Choose a column of numbers."
        )
    if column.n_filled == 0:
        raise DataError(f"The {role} {quoted(name)} is empty. Choose a column of numbers.")


def usable_columns(
    table: Table, offered: Sequence[str], categorical: Collection[str]
) -> tuple[list[str], list[str]]:
    """The predictors among the `offered` columns, and a note on each one left out."""
    reasons = {name: "" if name in categorical else _why_not(table, name) for name in offered}
    notes = [
        table.describe(name).flaw + " It was left out."
        if table.describe(name).flaw
        else f"Left out the column {quoted(name)}: {reason}."
        for name, reason in reasons.items()
        if reason
    ]
    return [name for name, reason in reasons.items() if not reason], notes


def _why_not(table: Table, name: str) -> str:
    column = table.describe(name)
    if column.fault:
        return ""  # asking for it raises the error
    if column.flaw:
        return column.flaw
    if column.n_filled == 0:
        return "it is empty"
    if 2 * column.n_filled < table.n_rows:
        return f"it is filled in only {column.n_filled:,} of {table.n_rows:,} rows"
    if column.labels:
        n_levels = column.labels.n_levels
        if n_levels == 1:
            return "it has the same label in every row"
        if n_levels > min(MAX_LEVELS, column.labels.n_filled / 2):
            how_many = f"{n_levels:,}" if column.labels.dtype is not None else "so many"
            example = f", as in {column.example}" if column.example else ""
            return f"with {how_many} different labels{example}, it looks like an identifier or free text"
    elif column.form.kind == "number" and _numbers_rows(table, name):
        return "it looks like an identifier"
    return ""


def _numbers_rows(table: Table, name: str) -> bool:
    """Whole numbers under a name like customer_id, or under one like 'Order no' if they never repeat."""
    if not (_IDENTIFIER.search(name) or _SERIAL.search(name)):
        return False
    values = next(table.batches([name]))[name].dropna().to_numpy()[:SAMPLE_ROWS]
    n_distinct = len(np.unique(values))
    return not (values % 1).any() and (
        n_distinct == len(values) or (n_distinct > 2 and bool(_IDENTIFIER.search(name)))
    )
