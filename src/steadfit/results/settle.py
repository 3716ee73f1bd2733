"""Learn from a sample what each variable is, and the states of its transforms."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from steadfit.errors import DataError, OptionError
from steadfit.results.cells import Batch, as_kind, kind_of
from steadfit.results.plan import Plan
from steadfit.results.sources import Source
from steadfit.results.text import quoted
from steadfit.results.variables import Variable
from steadfit.rows.base import require_rows

STATE_ROWS = 500_000  # centres, scales and knots come from all rows, or from this many of a longer table


def settle(plan: Plan, source: Source) -> Plan:
    """Decide each variable's kind, and fix the states of its transforms."""
    everything = (plan.response, *plan.variables)
    learning = {v.name: v for v in everything if v.code or source.kinds[v.columns[0]] == "time"}
    columns = list({column: None for variable in learning.values() for column in variable.columns})
    sample = source.sample(columns, STATE_ROWS) if columns else None
    response, *variables = (
        _learn(v, sample)
        if sample is not None and v.name in learning
        else replace(v, categorical=v.categorical or source.kinds[v.columns[0]] == "text")
        for v in everything
    )
    if response.categorical or response.origin or len(response.suffixes) > 1:
        raise DataError(
            f"The response {quoted(response.name)} is not numeric. Choose a column of numbers, or convert it."
        )
    return replace(plan, response=response, variables=tuple(variables))


def _learn(variable: Variable, sample: Batch) -> Variable:
    require_rows(len(sample))
    raw = variable.raw(sample)  # the first evaluation fills the states in
    kind = "number" if raw.ndim == 2 else kind_of(raw)
    _require_row_by_row(variable, sample, raw)
    if variable.categorical or kind == "text":
        return replace(variable, categorical=True)
    if kind == "time":
        middle = pd.Series(as_kind(raw, "time")).median()
        return replace(variable, origin="1970-01-01" if pd.isna(middle) else middle.date().isoformat())
    return replace(variable, suffixes=tuple(map(str, raw.columns))) if raw.ndim == 2 else variable


def _require_row_by_row(variable: Variable, sample: Batch, whole: Any) -> None:
    """An expression such as `x - x.mean()` would mean something else in each batch, and at prediction."""
    rows = np.arange(1, len(sample), max(2, len(sample) // 50))
    expected, part = pd.DataFrame(whole).iloc[rows], pd.DataFrame(variable.raw(sample.select(rows)))
    if all(dtype.kind == "f" for dtype in expected.dtypes) and expected.shape == part.shape:
        same = np.allclose(expected, part, rtol=1e-9, atol=1e-12, equal_nan=True)
    else:
        same = np.array_equal(expected.to_numpy(dtype=str), part.to_numpy(dtype=str))
    if not same:
        raise OptionError(
            f"{quoted(variable.name)} depends on other rows, so it could not be repeated on new data. "
            "Use center() or scale(), or compute it as a column first."
        )
