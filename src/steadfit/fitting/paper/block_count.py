"""The number of blocks K: from Theorem 1 if the contamination is known, else by Lepski's method."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TypeAlias

from steadfit.core.plane import Plane
from steadfit.errors import OptionError
from steadfit.fitting.paper.descent import Descended

BLOCKS_PER_OUTLIER = 3  # then at most a third of the blocks are bad
MOST_FEWEST = 1000  # the search need not start higher: 2 sqrt(N) would only slow a large table down
LENGTH_JUMP = 2.0  # longer blocks should be less noisy; if they are this much more so, most hold an outlier
AGREEMENT = 3.0  # standard errors of one block's mean along a direction

Attempt: TypeAlias = Callable[[int, Plane | None], Descended]  # (K, warm start) -> fit


def theorem_block_count(n_rows: int, p: int, contamination: float, failure_probability: float) -> int:
    """K = max(d, 3 x the number of bad rows, ln(1 / delta))."""
    needs = {
        "the number of coefficients": p,
        f"contamination={contamination:g}": BLOCKS_PER_OUTLIER * math.ceil(round(contamination * n_rows, 6)),
        f"failure_probability={failure_probability:g}": math.ceil(-math.log(failure_probability)),
    }
    cause = max(needs, key=needs.__getitem__)
    if needs[cause] > n_rows:
        raise OptionError(
            f"{cause} needs {needs[cause]} blocks, but there are only {n_rows} rows. Without the screen, "
            "contamination can be at most 1/3: ask for less, add rows or use screen=True."
        )
    return needs[cause]


def candidate_block_counts(n_rows: int, p: int) -> list[int]:
    """max(d, 2 sqrt N) and its doublings up to N / 2, largest first.

    With fewer, clean and lightly corrupted versions of one table would choose very different K.
    """
    counts = [min(max(p, min(round(2 * math.sqrt(n_rows)), MOST_FEWEST)), n_rows)]
    while 4 * counts[-1] <= n_rows:
        counts.append(2 * counts[-1])
    return counts[::-1]


def lepski(attempt: Attempt, n_rows: int, p: int, distance: Callable[[Plane, Plane], float]) -> Descended:
    """The fit with the fewest blocks that agrees with all those with more, which are safer but biased."""
    accepted: list[Descended] = []
    for n_blocks in candidate_block_counts(n_rows, p):
        fit = attempt(n_blocks, accepted[-1].plane if accepted else None)
        agrees = all(
            distance(fit.plane, safer.plane) <= AGREEMENT * safer.median_length / math.sqrt(p)
            for safer in accepted
        )
        jumps = bool(accepted) and fit.median_length > LENGTH_JUMP * accepted[-1].median_length
        if fit.status.converged and agrees and not jumps:
            accepted.append(fit)
        elif accepted:
            break
    return accepted[-1] if accepted else attempt(n_rows, None)
