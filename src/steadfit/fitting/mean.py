"""The mean response: pilot, screen, descent."""

from __future__ import annotations

from dataclasses import replace

from steadfit.fitting.fit import Fit
from steadfit.fitting.typical import fit_typical
from steadfit.rows import Rows


def fit_mean(
    rows: Rows, *, fit_intercept: bool = True, contamination: float | None = None, seed: int = 0
) -> Fit:
    pilot = fit_typical(rows, fit_intercept=fit_intercept, seed=seed)
    return replace(pilot, pilot=pilot)
