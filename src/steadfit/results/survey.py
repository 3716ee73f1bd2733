"""One pass over the whole table, which counts its usable rows, its gaps and its levels."""

from __future__ import annotations

from collections import Counter
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from steadfit.errors import DataError
from steadfit.results.cells import Batch
from steadfit.results.encoder import usable_rows
from steadfit.results.limits import MAX_COLUMNS
from steadfit.results.plan import Plan
from steadfit.results.sources import Source
from steadfit.results.text import counted, listed, quoted
from steadfit.results.variables import Variable
from steadfit.rows.base import add, require_rows

ONE_EACH = 0.9  # levels per row, past which a column names its rows instead of grouping them
FEW_LEVELS = 20  # a table this small may well have one row per level
_NOT_A_CATEGORY = (
    "If it is an identifier, leave it out or use it as the cluster; if it holds numbers, convert it."
)


class Survey(NamedTuple):
    n_read: int
    sizes: list[int]  # the usable rows of each batch
    missing: Counter[str]  # rows that lack each variable
    undefined: Counter[str]  # rows in which a variable has its inputs, yet is not a finite number
    n_weightless: int
    largest_weight: list[float]
    levels: tuple[Counter[Any], ...]  # usable rows in each level, for each variable
    orders: list[list[list[Any]]]  # each variable's declared order of levels, by batch

    @property
    def n_usable(self) -> int:
        return sum(self.sizes)

    @property
    def causes(self) -> str:
        """Why rows were dropped."""
        kinds = {"missing": self.missing, "infinite or undefined": self.undefined}
        causes = [
            f"{quoted(name)} is {kind} in {count:,}"
            for kind, counts in kinds.items()
            for name, count in counts.most_common()
        ]
        return listed(causes + [f"the weight is zero in {self.n_weightless:,}"] * bool(self.n_weightless))


def survey(plan: Plan, source: Source, whole_weights: bool) -> Survey:
    """One pass. It stops at the first batch that shows a category to have too many levels."""
    parts = iter(source.map(partial(_survey, plan, whole_weights)))
    total = next(parts)
    for part in parts:
        total = add(total, part._replace(orders=[]))
        for variable, levels in zip(plan.variables, total.levels, strict=True):
            _require_few(variable, len(levels))
    require_rows(total.n_read)
    if not total.n_usable:
        raise DataError(
            f"None of the {counted(total.n_read)} can be used: {total.causes}. "
            "Leave that column out, or fill it in."
        )
    for variable, levels in zip(plan.variables, total.levels, strict=True):
        if len(levels) > max(FEW_LEVELS, ONE_EACH * total.n_usable) and not whole_weights:
            raise DataError(
                f"{quoted(variable.name)} has another level in almost every row. {_NOT_A_CATEGORY}"
            )
    return total


def _survey(plan: Plan, whole_weights: bool, batch: Batch) -> Survey:
    (_, *values), present, rows = usable_rows(plan, batch)
    missing, undefined = Counter[str](), Counter[str]()
    for variable, mask in zip(plan.everything, present, strict=True):
        if lacking := len(mask) - int(np.count_nonzero(mask)):
            missing[variable.name] = int(np.count_nonzero(variable.gaps(batch) & ~mask))
            undefined[variable.name] = lacking - missing[variable.name]
    weights = np.ones(0) if plan.weights is None else batch.cells[plan.weights]
    if (wrong := weights[(weights < 0) | (whole_weights & (weights % 1 > 0))]).size:
        fault = (
            "negative. Weights must be zero or more"
            if wrong[0] < 0
            else "not a count. Give such weights the kind 'sampling', which is the default"
        )
        raise DataError(f"{quoted(plan.weights)} holds the weight {wrong[0]:g}, which is {fault}.")
    levels, orders = [], []
    for variable, value in zip(plan.variables, values, strict=False):
        counts = np.bincount(value.codes[rows]) if variable.categorical else np.zeros(0)
        seen = np.flatnonzero(counts)
        _require_few(variable, len(seen))
        orders.append(value.categories[seen].tolist() if len(seen) else [])
        levels.append(Counter(dict(zip(orders[-1], counts[seen].tolist(), strict=True))))
        if variable.categorical and len(value.categories) <= MAX_COLUMNS:
            orders[-1] = value.categories.tolist()
    largest = [float(weights[rows].max(initial=0))] if len(weights) else []
    n_usable, n_weightless = int(np.count_nonzero(rows)), int(np.count_nonzero(weights == 0))
    return Survey(
        len(batch), [n_usable], +missing, +undefined, n_weightless, largest, tuple(levels), [orders]
    )


def _require_few(variable: Variable, n_levels: int) -> None:
    if n_levels > MAX_COLUMNS:
        raise DataError(
            f"{quoted(variable.name)} has at least {n_levels:,} levels, and a design may have "
            f"{MAX_COLUMNS:,} columns. {_NOT_A_CATEGORY}"
        )
