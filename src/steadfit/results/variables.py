"""A variable is a column, or an expression of columns, that gives each row some numbers or one level."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from steadfit.arrays import Array, Index, Mask
from steadfit.errors import DataError
from steadfit.results.cells import Batch, as_kind
from steadfit.results.expressions import evaluate
from steadfit.results.names import fold, level_name, nearest
from steadfit.results.text import listed, quoted

_FILLS_GAPS = ("fillna", "isna", "isnan", "isnull", "nan_to_num", "notna", "notnull", "isfinite")


@dataclass(frozen=True)
class Coding:
    """The columns that stand for a category beside an intercept."""

    suffixes: tuple[str, ...]
    baseline: int = 0  # the level without a column of its own, where there is no matrix
    matrix: Array | None = None  # (levels, columns), for contrasts other than treatment


@dataclass(frozen=True)
class Variable:
    name: str
    columns: tuple[str, ...]
    code: str | None = None  # None looks the one column up
    states: tuple[dict[str, Any], ...] = ()
    context: Mapping[str, Any] = field(default_factory=dict)
    categorical: bool = False
    suffixes: tuple[str, ...] = ("",)  # of a numeric variable's columns
    origin: str | None = None  # the date from which a time is counted, in days
    levels: tuple[str, ...] = ()
    coding: Coding = Coding(())

    def raw(self, batch: Batch) -> Any:
        """The column itself, or the expression as a pandas Series or DataFrame."""
        inputs = [batch.cells[column] for column in self.columns]
        if self.code is None:
            return pd.Series(inputs[0], copy=False)
        value = evaluate(self.name, self.code, inputs, self.states, self.context)
        if np.ndim(value) not in (1, 2) or len(value) != len(batch):
            raise DataError(f"{quoted(self.name)} does not give one value per row. Base it on a column.")
        if np.ndim(value) == 2:
            return (
                value
                if isinstance(value, pd.DataFrame)
                else pd.DataFrame(value).rename(columns="[{}]".format)
            )
        return pd.Series(value, name=self.name)

    def values(self, batch: Batch) -> Any:
        """A pandas Categorical, or a list of float64 columns. Both mark the rows that lack an input."""
        if self.code is None and not self.categorical and self.origin is None:
            return [batch.cells[self.columns[0]]]
        raw = self.raw(batch)
        # A comparison turns a missing cell into False, which would pass for data.
        if (
            self.code
            and not any(word in self.code for word in _FILLS_GAPS)
            and (gaps := self.gaps(batch)).any()
        ):
            raw = raw.reset_index(drop=True).mask(pd.Series(gaps), axis=0)
        if self.categorical:
            return as_kind(raw, "text")
        if self.origin is not None:
            return [(as_kind(raw, "time") - np.datetime64(self.origin)) / np.timedelta64(1, "D")]
        if (columns := pd.DataFrame(raw)).shape[1] != len(self.suffixes):
            raise DataError(
                f"{quoted(self.name)} no longer has the columns that it was fitted with. Fit again."
            )
        return [as_kind(column, "number") for _, column in columns.items()]

    def gaps(self, batch: Batch) -> Mask:
        """The rows in which an input cell is empty."""
        empty: Mask = np.any([pd.isna(batch.cells[column]) for column in self.columns], axis=0)
        return empty

    @property
    def bounded(self) -> bool:
        """Whether its columns stay within about [-1, 1] on ordinary rows, as levels' and splines' do."""
        return self.categorical or (self.code or "").startswith(("bs(", "cc(", "cr(", "cs("))

    def width(self, reduced: bool) -> int:
        return len(self.levels) if self.categorical and not reduced else len(self.fields(reduced))

    def fields(self, reduced: bool) -> tuple[str, ...]:
        """What each of the variable's columns adds to its name."""
        if not self.categorical:
            return self.suffixes
        return self.coding.suffixes if reduced else tuple(f"[{level}]" for level in self.levels)

    def level_codes(self, values: pd.Categorical, labels: Any) -> Index:
        """Each row's position in `levels`. A level that the fit never saw is an error."""
        position = {level: k for k, level in enumerate(self.levels)}
        names = [level_name(category) for category in values.categories]
        if not position.keys() >= set(names):
            by_fold = {fold(level): k for level, k in position.items()}
            if len(by_fold) == len(position):  # a file's reader merges such spellings too
                position |= {name: by_fold[fold(name)] for name in names if fold(name) in by_fold}
        codes: Index = np.array([position.get(name, -1) for name in names], dtype=np.int16)[values.codes]
        if len(codes) and codes.min() < 0:
            unseen = [names[k] for k in pd.unique(values.codes[codes < 0])]
            raise DataError(
                f"{quoted(self.name)} has the level {listed(map(quoted, unseen))}, which the model does not "
                f"know, first at row {quoted(labels[np.argmin(codes)])}. {nearest(unseen[0], self.levels)} "
                "Otherwise drop those rows, or fit again with them."
            )
        return codes

    def coded(self, codes: Index, reduced: bool) -> Iterator[Any]:
        """A category's columns."""
        if reduced and self.coding.matrix is not None:
            return (column[codes] for column in self.coding.matrix.T)
        return (codes == k for k in range(len(self.levels)) if not reduced or k != self.coding.baseline)


def usable(values: Any) -> Mask:
    """The rows in which `Variable.values` are all present and finite."""
    if isinstance(values, pd.Categorical):
        return np.asarray(values.codes >= 0)
    finite: Mask = np.isfinite(values[0]) if len(values) == 1 else np.isfinite(values).all(0)
    return finite
