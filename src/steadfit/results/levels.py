"""Order and code the levels that a survey found, which fixes the design."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from steadfit.errors import DataError, OptionError
from steadfit.results.design import Design, block_width, full_rank_blocks
from steadfit.results.formula import contrast_matrix
from steadfit.results.names import level_name
from steadfit.results.plan import Plan
from steadfit.results.sources import Source
from steadfit.results.survey import Survey
from steadfit.results.text import listed, quoted
from steadfit.results.variables import Coding, Variable

# A baseline with fewer rows than both, the share being of the commonest level's, blurs every contrast.
RARE_ROWS, RARE_SHARE = 10, 0.1
EXACT_WHOLE = 2**53  # a float holds every whole number below this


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
    if any(isinstance(level, float) and abs(level) >= EXACT_WHOLE for level in seen):
        raise DataError(
            f"The codes of {quoted(variable.name)} are too long to be told apart as numbers. Read the column "
            "as text: for a file, with --categorical (categorical= in Python)."
        )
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
