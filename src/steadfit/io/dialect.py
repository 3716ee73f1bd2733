"""What the first lines of a delimited file say: its separator, its width, and where its data starts."""

from __future__ import annotations

import codecs
import csv
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from steadfit.errors import DataError
from steadfit.io.header import HEAD_ROWS, Header, find_header
from steadfit.results.text import counted, quoted

SEPARATORS = "\t;|,"  # on a tie the comma loses, since it also appears in numbers and in prose


@dataclass(frozen=True)
class Dialect:
    separator: str
    padded: bool  # a space stands between each separator and the quote after it
    head: list[list[str]]
    layout: Header
    header: list[str]
    data_start: int  # in bytes


def find_dialect(lines: list[bytes], name: str) -> Dialect:
    """From the file's first lines, each with its line end."""
    text = [line.decode() for line in (lines and [lines[0].removeprefix(codecs.BOM_UTF8), *lines[1:]])]
    if told := text and re.fullmatch(r'"?sep=([ -~\t])"?[\s,;]*', text[0], re.I):
        separator, text[0] = told[1], "\n"
    else:
        separator = _separator(text)
    padded = any(f'{separator} "' in line for line in text) and all(
        f'{separator}"' not in line for line in text
    )
    if padded:
        text = [line.replace(f'{separator} "', f'{separator}"') for line in text]
    head, ends = _records(text, separator)
    width = _width(head)[1]
    first = next((i for i, row in enumerate(head) if len(row) == width), 0)
    # Prose above the table may hold any number of separators.
    shown = [[separator.join(row)] if i < first and any(row[width:]) else row for i, row in enumerate(head)]
    try:
        layout = find_header(shown, width, name)
    except DataError:
        if first and len(head[first - 1]) > 1:
            raise ragged(name, first + 1, separator.join(head[first]), width, len(head[first - 1])) from None
        raise
    names, start = head[layout.row], layout.first_data_row
    for i, row in enumerate(head[start:], start):
        if len(row) == width and ("".join(row[len(names) :]).strip() or "".join(names[width:]).strip()):
            raise ragged(name, i + 1, separator.join(row), width, len(names))
    data_start = sum(map(len, lines[: ends[start - 1]]))
    return Dialect(separator, padded, head, layout, (names + [""] * width)[:width], data_start)


def ragged(name: str, row: int, text: str, n_cells: int, width: int) -> DataError:
    remedy = (
        "Put quotes around any cell that holds the separator, or remove the extra cells."
        if n_cells > width
        else "If the file was truncated, export it again; else complete or delete that row."
    )
    return DataError(
        f"{name} is ragged: row {row} has {counted(n_cells, 'cell')} where the header has {width} "
        f"({quoted(text)}). {remedy}"
    )


def _separator(text: list[str]) -> str:
    """The one that gives the most rows the same width."""
    text = [re.sub(r"(?<=[,;])\t+", "", line) for line in text]  # such tabs are padding
    title, body = "".join(text[:1]), "".join(text[1:])
    are_numbers = all(re.fullmatch(r"[^\w,]*+[\d.\s]*+(,\d+)?[^\w,]*", line) for line in text[1:])
    if are_numbers and "," in body and not set(title) & set(SEPARATORS):
        return ";"  # one column, with decimal commas
    present = [separator for separator in SEPARATORS if any(separator in line for line in text)]
    agreeing = {separator: _width(_records(text, separator)[0]) for separator in present}
    several = [separator for separator in present if agreeing[separator][1] > 1]
    return max(several, key=lambda separator: agreeing[separator][0], default=",")


def _width(records: list[list[str]]) -> tuple[int, int]:
    """How many rows have the table's width, and that width."""
    widths = Counter(len(row) for row in records if "".join(row).strip() and not row[0].startswith("# "))
    n_single = widths.pop(1, 0)
    width = max(widths, key=lambda width: widths[width] * width, default=1)
    return (widths[width], width) if 4 * widths[width] > n_single else (n_single, 1)


def _records(text: list[str], separator: str) -> tuple[list[list[str]], list[int]]:
    """The first rows, and the number of lines up to the end of each."""
    reader = csv.reader(text, delimiter=separator)
    rows, ends = [], []
    with suppress(csv.Error):  # a cell too long for this reader ends the head; Arrow reads it
        for row in islice(reader, HEAD_ROWS):
            rows.append(row)
            ends.append(reader.line_num)
    return rows, ends
