"""Everything about a fit that outlives its rows. This is what a model file holds."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from numbers import Real
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from steadfit.arrays import Array, Mask
from steadfit.errors import OptionError
from steadfit.fitting.inference.noise import Noise
from steadfit.results.cells import batch_of
from steadfit.results.design import INTERCEPT, Design
from steadfit.results.sources import SLICE_CELLS

Estimand: TypeAlias = Literal["mean", "typical"]
Interval: TypeAlias = Literal["confidence", "prediction"] | None

ROWS_PER_DF = 3  # for the slope of a normal input: its kurtosis


@dataclass(frozen=True)
class Facts:
    response: str
    formula: str | None
    estimand: Estimand
    n_rows: int
    n_dropped: int
    n_outliers: int
    converged: bool
    r_squared: float
    scale: float
    n_clusters: int | None
    findings: tuple[str, ...]


@dataclass(frozen=True)
class Model:
    """Each vector has one entry per fitted coefficient, the intercept first."""

    design: Design
    is_aliased: Mask  # one entry per column of X
    coef: Array
    root: Array  # upper triangular, with root' root the covariance
    df: Array
    least_squares: Array
    noise: Noise
    facts: Facts

    @cached_property
    def names(self) -> pd.Index:
        fitted = list(compress(self.design.names, ~self.is_aliased))
        return pd.Index([INTERCEPT] * self.design.intercept + fitted, name="term")

    @cached_property
    def error(self) -> Array:
        """The standard errors."""
        with np.errstate(all="ignore"):
            return np.asarray(np.hypot.reduce(self.root, axis=0, initial=0.0))

    @property
    def aliased(self) -> list[str]:
        return list(compress(self.design.names, self.is_aliased))

    def freedom(self, directions: Array) -> Array:
        """The degrees of freedom of combinations a'b, given as the columns `root @ a` at length one.

        Each has those of the coefficient that it is most correlated with, raised by Satterthwaite's rule as
        far as its variance lies elsewhere.
        """
        facts = self.facts
        spare = facts.n_clusters or facts.n_rows - facts.n_outliers - len(self.coef)
        with np.errstate(all="ignore"):
            shared = np.nan_to_num(np.square((self.root / self.error).T @ directions))
            df = self.df[shared.argmax(0)]
            return np.asarray(np.clip(spare / ROWS_PER_DF, df, df / shared.max(0) ** 2))

    def tidy(self, level: float) -> pd.DataFrame:
        with np.errstate(all="ignore"):
            statistic, margin = self.coef / self.error, self.error * stdtrit(self.df, upper_tail(level))
        columns = {
            "estimate": self.coef,
            "std_error": self.error,
            "statistic": statistic,
            "p_value": 2 * stdtr(self.df, -np.abs(statistic)),
            "lower": self.coef - margin,
            "upper": self.coef + margin,
        }
        return pd.DataFrame(columns, index=self.names)

    def predict(self, frame: pd.DataFrame, interval: Interval, level: float) -> pd.DataFrame:
        """`frame` holds the design's inputs in order, however it spells them."""
        batch = batch_of(self.design.kinds, frame.set_axis(list(self.design.kinds), axis=1))
        columns = ["fit"] if interval is None else ["fit", "lower", "upper"]
        values = np.full((len(columns), len(batch)), np.nan)
        width = max(len(self.is_aliased), sum(len(variable.suffixes) for variable in self.design.variables))
        step = max(SLICE_CELLS // (width + 1), 1)
        for start in range(0, len(batch), step):
            X, rows = self.design.encode(batch.select(slice(start, start + step)))
            with np.errstate(all="ignore"):
                values[:, start : start + step][:, rows] = self._bounds(X, interval, level)
        return pd.DataFrame(values.T, index=frame.index, columns=columns)

    def _bounds(self, X: Array, interval: Interval, level: float) -> list[Array]:
        A = X[:, ~self.is_aliased] if self.is_aliased.any() else X
        first = int(self.design.intercept)
        fit = A @ self.coef[first:] + self.coef[:first].sum()
        if interval is None:
            return [fit]
        errors = self.root[:, first:] @ A.T + self.root[:, :first].sum(1, keepdims=True)
        error = np.linalg.norm(errors, axis=0)
        if interval == "prediction":
            return [fit, *self.noise.interval(fit, error, float(np.median(self.df)), level)]
        margin = error * stdtrit(self.freedom(errors / error), upper_tail(level))
        return [fit, fit - margin, fit + margin]


def upper_tail(level: float) -> float:
    if not (isinstance(level, Real) and 0 < level < 1):
        raise OptionError(f"level must lie between 0 and 1, such as 0.95, not {level!r}.")
    return (1 + level) / 2
