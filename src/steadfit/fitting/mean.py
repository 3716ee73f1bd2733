"""The mean response: pilot, screen, descent."""

from __future__ import annotations

from dataclasses import replace

from steadfit.fitting.fit import Fit
from steadfit.fitting.options import Options
from steadfit.fitting.typical import fit_typical
from steadfit.rows import Rows


def fit_mean(rows: Rows, options: Options) -> Fit:
    pilot = fit_typical(rows, fit_intercept=options.fit_intercept, seed=options.seed)
    return replace(pilot, pilot=pilot)
