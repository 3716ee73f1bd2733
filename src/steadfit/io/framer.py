"""From a file's blocks to pandas frames."""

from __future__ import annotations

from typing import Any

import pandas as pd

from steadfit.io.source import Block
from steadfit.io.store import Typed
from steadfit.io.verdict import Column


class Framer:
    """`columns` gives each name its position and form. It is picklable, so that a Dask worker can use it."""

    def __init__(self, columns: dict[str, tuple[int, Column]]) -> None:
        self._columns = columns
        self.positions = sorted({position for position, _ in columns.values()})

    def of_cells(self, block: Block) -> pd.DataFrame:
        values = {p: column.form.values(block.cells[p], block.rows) for p, column in self._columns.values()}
        return self.of_values(Typed(block.rows, values))

    def of_values(self, block: Typed) -> pd.DataFrame:
        data: dict[str, Any] = {
            name: column.labels.values(block.values[position]) if column.labels else block.values[position]
            for name, (position, column) in self._columns.items()
        }
        return pd.DataFrame(data, pd.Index(block.rows, name="row"), copy=False)
