"""Rows that are not data: titles, blank rows, comments, repeated headers, totals and footers."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from steadfit.arrays import Mask
from steadfit.io.cells import Seen
from steadfit.io.header import Header
from steadfit.io.labels import is_average_label, is_total_label
from steadfit.io.source import Arrow, Block
from steadfit.results.text import counted

MAX_FOOTER_ROWS = 30  # notes below a table run to a few lines

_PROSE = re.compile(r"\W+|(?=.*[^\W\d]{2}).*[ :].*", re.S)  # a code fence, or words; not a row cut short


def is_footer(cells: Sequence[str], after_blank: bool) -> bool:
    """Whether a row's filled cells are a note, given that no data follows."""
    if len(cells) == 1 and _PROSE.fullmatch(cells[0]):
        return True
    return bool(cells[0].endswith(":") or is_total_label(cells[0]) or (after_blank and cells[0][0].isalpha()))


class Extras:
    """Marks the rows that are not data, and remembers them for the summary."""

    def __init__(self, head: Sequence[Sequence[str]], header: Header) -> None:
        self._names = [cell.strip() for cell in head[header.row]]
        self._skipped: dict[str, Seen] = defaultdict(Seen)
        for row, cells in enumerate(head[: header.first_data_row]):
            if row != header.row and (text := " ".join(cell.strip() for cell in cells if cell.strip())):
                self.skip("above the header" if row < header.row else "below the header", row + 1, text)

    def skip(self, why: str, row: int, text: str) -> None:
        self._skipped[why] += Seen(1, ((int(row), text),), int(row))

    @property
    def notes(self) -> list[str]:
        return [f"Skipped {counted(rows.count, 'row')} {why}: {rows}." for why, rows in self._skipped.items()]

    def mark(self, block: Block, is_last: bool) -> Block:
        """The block with `is_data` set."""
        is_data = ~_blank_rows(block)
        first = block.cells[0]
        if first.type == pa.string() and len(self._names) > 1:
            comments = _true(pc.starts_with(first, "# "))
            if 2 * comments.sum() < len(comments):  # else it is how the labels are written
                self._drop(block, is_data, comments, "of comments")
            repeats = _true(pc.equal(first, self._names[0])) & is_data
            for position, name in enumerate(self._names[: len(block.cells)]):
                if name and repeats.any():
                    repeats &= _true(pc.equal(_text(block.cells[position]), name))
            self._drop(block, is_data, repeats, "repeating the header")
        if is_last and len(block.cells) > 1:
            self._drop_footer(block, is_data)
        return Block(block.rows, block.cells, is_data)

    def _drop(self, block: Block, is_data: Mask, rows: Mask, why: str) -> None:
        for i in np.flatnonzero(rows & is_data).tolist():
            self.skip(why, block.rows[i], block.cells[0][i].as_py())
        is_data &= ~rows

    def _drop_footer(self, block: Block, is_data: Mask) -> None:
        filled = np.flatnonzero(is_data)[-MAX_FOOTER_ROWS:].tolist()
        tail: list[tuple[int, list[str], bool]] = []  # from the last row up, while the rows could be extras
        for i in filled[:0:-1]:
            cells = _filled(block, i)
            position, label = next(iter(cells.items()), (0, ""))
            # A total, unless that is one of the column's labels.
            is_total = (
                is_total_label(label) and _true(pc.equal(_text(block.cells[position]), label)).sum() == 1
            )
            # 'Average' is a rating too, and a true average that is taken for a row moves no fit.
            if is_total and is_average_label(label) and _is_like_row_above(block, i, cells):
                break
            if not is_total and (position or not 0 < len(cells) <= min(2, len(block.cells) - 1)):
                break
            tail.append((i, list(cells.values()), is_total))
        extras, above, apart = [], filled[-len(tail) - 1] if tail else 0, False
        for i, texts, is_total in reversed(tail):
            apart |= bool(block.rows[i] > block.rows[above] + 1)
            # 'New York' alone may be a row whose other cells are missing, but not in a column of numbers.
            is_foreign = _cell(block.cells[0], above).lstrip("-+")[:1].isdigit() or above in extras
            could_be_label = not (apart or is_foreign or ":" in texts[0] or texts[0].count(" ") > 2)
            if is_total or (not could_be_label and is_footer(texts, apart and len(texts) == 1)):
                extras.append(i)
            else:
                extras, apart = [], False
            above = i
        for i, texts, _ in tail:
            if i in extras:
                self.skip("below the data", block.rows[i], texts[0])
        is_data[extras] = False


def _is_like_row_above(block: Block, i: int, cells: dict[int, str]) -> bool:
    """Whether row i fills the same cells as the one above, which also starts with a word and is no total."""
    above = _filled(block, i - 1)
    label = next(iter(above.values()), "")
    is_next = block.rows[i] == block.rows[i - 1] + 1
    return bool(
        is_next and above.keys() == cells.keys() and label[:1].isalpha() and not is_total_label(label)
    )


def _filled(block: Block, i: int) -> dict[int, str]:
    return {position: text for position, column in block.cells.items() if (text := _cell(column, i))}


def _blank_rows(block: Block) -> Mask:
    blank = np.ones(len(block.rows), bool)
    for column in block.cells.values():
        if not blank.any():
            break
        cells = column if blank.all() else column.filter(blank)
        lengths = (
            pc.binary_length(_text(cells)) if cells.type == pa.string() else cells.is_valid().cast(pa.int8())
        )
        blank[blank] = lengths.fill_null(0).to_numpy() == 0
    return blank


def _text(column: Arrow) -> Arrow:
    return pc.ascii_trim_whitespace(column.cast(pa.string()))


def _cell(column: Arrow, i: int) -> str:
    value = column[i].as_py()
    return "" if value is None else str(value).strip()


def _true(flags: Arrow) -> Mask:
    mask: Mask = flags.fill_null(False).to_numpy(zero_copy_only=False)
    return mask
