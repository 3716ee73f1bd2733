"""The settings of a mean fit."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from steadfit.arrays import Array


@dataclass(frozen=True)
class Options:
    """As `SpectralRegressor` documents them, already validated."""

    n_blocks: int | None = None  # None chooses it
    covariance: Array | None = None
    contamination: float | None = None
    failure_probability: float = 0.01
    schedule: Literal["practical", "theory"] = "practical"
    fit_intercept: bool = True
    max_iter: int | None = None  # None is the schedule's own limit
    seed: int = 0
