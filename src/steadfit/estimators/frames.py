"""A large pandas or Polars frame as a matrix, without joining its columns into a copy."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from steadfit.arrays import Array

COPIED_CELLS = 2**22  # up to 32 MB, one copy is quicker than joining the columns in each pass


@dataclass(frozen=True)
class FrameColumns:
    """As much of a matrix as a `Chunk` needs: its shape, a choice of rows, and their values."""

    columns: Sequence[Any]

    @classmethod
    def of(cls, frame: Any) -> FrameColumns:
        if hasattr(frame, "get_columns"):
            return cls(frame.get_columns())
        return cls([column.values for _, column in frame.items()])

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.columns[0]), len(self.columns)

    def __getitem__(self, rows: Any) -> FrameColumns:
        return FrameColumns([column[rows] for column in self.columns])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.columns, dtype=dtype or float).T


def needs_view(X: Any) -> bool:
    """Whether X is a large frame of numbers whose columns lie apart, as they do after reading a file."""
    if not (hasattr(X, "iloc") or hasattr(X, "get_columns")) or len(X.shape) != 2:
        return False
    if X.shape[0] * X.shape[1] <= COPIED_CELLS or any(str(dtype) == "object" for dtype in X.dtypes):
        return False
    return hasattr(X, "get_columns") or not np.may_share_memory(
        X.head(1).to_numpy(), X.iloc[:1, 0].to_numpy()
    )
