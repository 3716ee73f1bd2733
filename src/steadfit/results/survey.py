"""Learn from the whole table what a design needs to be fixed: kinds, states, levels and usable rows."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from steadfit.errors import DataError, OptionError
from steadfit.results.cells import Batch, as_kind, kind_of, level_name
from steadfit.results.design import Design, block_width, full_rank_blocks
from steadfit.results.encoder import usable_rows
from steadfit.results.formula import contrast_matrix
from steadfit.results.limits import MAX_COLUMNS
from steadfit.results.plan import Plan
from steadfit.results.sources import Source
from steadfit.results.text import counted, listed, quoted
from steadfit.results.variables import Coding, Variable
from steadfit.rows.base import add, require_rows

STATE_ROWS = 500_000  # centres, scales and knots come from all rows, or from this many of a longer table
ONE_EACH = 0.9  # levels per row, past which a column names its rows instead of grouping them
FEW_LEVELS = 20  # a table this small may well have one row per level
# A baseline with fewer rows than both, the share being of the commonest level's, blurs every contrast.
RARE_ROWS, RARE_SHARE = 10, 0.1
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


def fix_design(plan: Plan, source: Source, found: Survey) -> Design:
    variables = tuple(
        _with_levels(variable, seen, order, plan.contrasts.get(variable.name, {}), plan.formula is None)
        if variable.categorical
        else variable
        for variable, seen, order in zip(plan.variables, found.levels, found.orders[0], strict=True)
    )
    blocks = full_rank_blocks(plan.terms, [variable.categorical for variable in variables])
    names = (":".join(variables[v].name for v in term) for term in plan.terms)
    filled = (tuple(block for block in parts if block_width(variables, block)) for parts in blocks)
    terms = tuple((name, parts) for name, parts in zip(names, filled, strict=True) if parts)
    return Design({name: source.kinds[name] for name in plan.inputs}, variables, () in plan.terms, terms)


def _with_levels(
    variable: Variable, seen: Counter[Any], declared: list[Any], options: dict[str, Any], free: bool
) -> Variable:
    """If the baseline is `free`, since no formula defines it, a rare first level yields to the commonest."""
    if "levels" in options:
        declared = list(options["levels"])
    elif not set(declared) >= set(seen):
        declared = sorted(seen, key=lambda level: (isinstance(level, str), level))
    names = set(map(level_name, seen))
    by_name = {level_name(level): level for level in declared if level_name(level) in names}
    levels = tuple(by_name)
    if options.get("contrasts") is None or len(levels) < 2:
        counts = [seen[level] for level in by_name.values()]
        rare = free and counts[0] < min(RARE_ROWS, RARE_SHARE * max(counts))
        baseline = int(np.argmax(counts)) if rare else 0
        suffixes = tuple(f"[T.{level}]" for k, level in enumerate(levels) if k != baseline)
        return replace(variable, levels=levels, coding=Coding(suffixes, baseline))
    try:
        pattern, fields, matrix = contrast_matrix(options["contrasts"], list(by_name.values()))
    except (ValueError, TypeError) as error:
        raise OptionError(
            f"The contrasts of {quoted(variable.name)} do not suit its levels, "
            f"{listed(map(quoted, levels))}. Name a level exactly as the data does."
        ) from error
    suffixes = tuple(pattern.format(name="", field=level_name(field)) for field in fields)
    baseline = int(np.argmin(np.abs(matrix).sum(1)))
    treatment = np.array_equal(matrix, np.delete(np.eye(len(levels)), baseline, axis=1))
    return replace(variable, levels=levels, coding=Coding(suffixes, baseline, None if treatment else matrix))
