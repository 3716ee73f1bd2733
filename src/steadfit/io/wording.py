"""How messages list the cells of a file."""

from __future__ import annotations

from collections.abc import Sequence

from steadfit.results.text import LISTED, shortened

CELL_LENGTH = 40  # characters of a cell that a message shows


def by_row(examples: Sequence[tuple[int, str]], total: int = 0) -> str:
    """The first few of `total` cells, each with its row."""
    cells = [f"row {row} ('{shortened(text, CELL_LENGTH)}')" for row, text in examples[:LISTED]]
    return ", ".join(cells) + (f" and {total - len(cells):,} more" if total > len(cells) else "")
