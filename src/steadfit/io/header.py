"""Find the row of column names among titles, export details, group names and units."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from steadfit.arrays import Index, Mask
from steadfit.errors import DataError
from steadfit.io.cells import Cells, Shape
from steadfit.results.names import tidy

HEAD_ROWS = 200  # the header is among these; the rest show which columns hold numbers
HEAD_CELLS, MIN_HEAD_ROWS = 50_000, 12  # fewer rows of a wide table, since each cell is tried in every way
MAX_COLUMNS = 20_000  # above Excel's 16,384

_UNIT = re.compile(
    r"[(\[].*[)\]]|\W{1,2}|[km]?g|[kcm]?m[23²³]?|s|min|h|lbs?|ft|usd|eur|gbp|years?|days?|units?"
)


class Header(NamedTuple):
    row: int  # of the names, from 0
    first_data_row: int


def find_header(head: Sequence[Sequence[str]], width: int, name: str) -> Header:
    """Where the names are in a file's first rows. Rows longer than `width` are cut."""
    if width > MAX_COLUMNS:
        raise DataError(f"{name} has {width:,} columns, over the limit of {MAX_COLUMNS:,}. Save fewer.")
    head = head[: max(MIN_HEAD_ROWS, HEAD_CELLS // max(width, 1))]
    grid = [[cell.strip() for cell in row[:width]] + [""] * (width - len(row)) for row in head]
    filled = np.array([[bool(cell) for cell in row] for row in grid], bool).reshape(len(grid), width)
    if not filled.any():
        raise DataError(f"{name} is empty. Save a table with a header and rows of data in it.")
    cells = Cells(pa.array([cell for row in grid for cell in row], pa.string()))
    shapes = cells.readings.shapes[cells.encoded.indices.to_numpy()].reshape(filled.shape)
    typed, text = shapes > Shape.TEXT, shapes == Shape.TEXT
    n_filled = filled.sum(axis=1)
    has_index = (width == 2) * filled[:, -1]  # a header may leave the first of two columns unnamed
    wide: Index = np.flatnonzero(n_filled + has_index > n_filled.max() / 2)
    body = wide[len(wide) // 2 :]
    is_date = shapes >= Shape.DATE
    text |= is_date & (is_date[body].sum(axis=0) == 0)  # months as the names of columns of numbers
    typed &= ~text
    numeric = typed[body].sum(axis=0) > text[body].sum(axis=0)
    is_data = typed[:, numeric].sum(axis=1) > text[:, numeric].sum(axis=1)
    is_worded = ~(filled & ~text)[:, numeric].any(axis=1)
    is_heading = is_worded & numeric.any() & filled[:, numeric].all(axis=1)
    wide = wide[wide >= _below_details(grid, wide, is_data, is_heading)]
    if not numeric.any() or is_data[wide[0]]:
        row = int(wide[0])
        if not text[row, numeric].any():
            _require_names(list(compress(grid[row], typed[row])), row, name)
        return Header(row, row + 1)
    first_data = next((row for row in range(wide[0], len(grid)) if is_data[row]), wide[0] + 1)

    # With one or two columns, titles and details are as wide as the header, and above it.
    direction = 1 if width <= 2 and numeric.all() else -1

    def merit(row: int) -> tuple[bool, int, int]:
        names = [cell for cell in grid[row] if cell]
        are_units = row > wide[0] and _are_units(names)
        is_remark = grid[row][0].startswith("# ") or (names[0].endswith(":") and names[-1][-1] != ":")
        return is_worded[row] and not are_units and not is_remark, len(set(names)), direction * row

    row = max((int(row) for row in wide if row < first_data), key=merit)
    start = row + 1
    for below in (start + np.flatnonzero(n_filled[start:first_data])).tolist():
        words = list(compress(grid[below], text[below] & numeric))
        if typed[below].any() or (len(words) < 2 and not _are_units(words)):
            break
        start = below + 1  # units, or a second row of names
    return Header(row, start)


def _are_units(cells: Sequence[str]) -> bool:
    return 2 * sum(bool(_UNIT.fullmatch(cell.lower())) for cell in cells) > len(cells)


def _below_details(grid: list[list[str]], wide: Index, is_data: Mask, is_heading: Mask) -> int:
    """The header's row, where details as wide as the table stand above it; else 0.

    Details end at a blank row, or hold numbers. Numbers under a heading are the table itself, unless they
    are 'name, value' pairs.
    """
    for row in wide[1:][is_heading[wide[1:]]].tolist():
        above, names = wide[wide < row], [cell for cell in grid[row] if cell]
        in_pairs = all(sum(map(bool, grid[i])) <= 2 and grid[i][0][:1].isalpha() for i in above)
        if (is_data[above] & np.logical_or.accumulate(is_heading[above])).any() and not in_pairs:
            break
        is_apart = not any(grid[row - 1]) or is_data[above].all()
        are_names = len(set(names)) == len(names) and not _are_units(names)
        if (
            is_apart
            and are_names
            and grid[row] != grid[wide[0]]
            and is_data[row:].sum() > is_data[:row].sum()
        ):
            return int(row)
    return 0


def _require_names(numbers: list[str], row: int, name: str) -> None:
    """A first row that looks like data is a header only if its numbers are like 2019, 2020 or 0, 1, 2."""
    rising = all(cell.isdecimal() and len(cell) < 9 for cell in numbers) and numbers == sorted(
        set(numbers), key=int
    )
    are_names = (
        len(numbers) > 2 or numbers == ["0", "1"] or all(re.fullmatch(r"(19|20)\d\d", n) for n in numbers)
    )
    if not (rising and are_names):
        raise DataError(f"{name} has no header: row {row + 1} holds data. Add a first row of column names.")


def column_names(header: Sequence[str], name: str) -> dict[str, int]:
    """The position of each column that has a name."""
    positions: dict[str, int] = {}
    for position, cell in enumerate(header):
        column = tidy(cell)
        if position == 0:
            column = re.sub(r"^# (?!of )", "", column)  # as numpy.savetxt writes it
        if column and not re.fullmatch(r"Unnamed: \d+(\.\d+)?|__index_level_\d+__", column):
            if column in positions:
                raise DataError(
                    f"{name} has a duplicate header: columns {positions[column] + 1} and {position + 1} are "
                    f"both named {column!r}. Rename one."
                )
            positions[column] = position
    return positions
