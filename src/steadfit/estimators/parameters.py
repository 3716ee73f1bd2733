"""Checks of the estimators' arguments. Each returns the value as the pipelines take it."""

from __future__ import annotations

from numbers import Integral, Real
from typing import Any

import numpy as np

from steadfit.arrays import Array
from steadfit.errors import OptionError

ASYMMETRY = 1e-6  # what rounding, even in single precision, leaves in a correlation matrix


def require(allowed: Any, name: str, value: Any, remedy: str) -> None:
    if not allowed:
        raise OptionError(f"{name}={value!r} is not allowed. Give {remedy}.")


def flag(name: str, value: Any) -> bool:
    require(isinstance(value, bool | np.bool_), name, value, "True or False")
    return bool(value)


def count(name: str, value: Any, alternative: str = "") -> int:
    require(_is(Integral, value) and value >= 1, name, value, f"a whole number of at least 1{alternative}")
    return int(value)


def number(name: str, value: Any, low: float, high: float, ends: str = "[]") -> float:
    """A number in an interval, where `ends` says which of its ends belong to it, as in "[)"."""
    included = [end for end, bracket in zip((low, high), ends, strict=True) if bracket in "[]"]
    inside = _is(Real, value) and (low < value < high or value in included)
    require(inside, name, value, f"a number in {ends[0]}{low:g}, {high:g}{ends[1]}")
    return float(value)


def numbers(name: str, values: Any, low: float, high: float, ends: str = "[]") -> list[float]:
    """One such number, or several."""
    given = np.array(values, dtype=object).ravel()
    require(len(given), name, values, "at least one number")
    return [number(name, value, low, high, ends) for value in given]


def shared_options(estimator: Any) -> dict[str, Any]:
    """The fields of `Options` that every estimator of the mean has."""
    share, steps = estimator.contamination, estimator.max_iter
    return {
        "contamination": None if share is None else number("contamination", share, 0, 0.5),
        "fit_intercept": flag("fit_intercept", estimator.fit_intercept),
        "max_iter": None if steps is None else count("max_iter", steps, ", or None"),
        "seed": seed(estimator.random_state),
    }


def block_count(value: Any, n_rows: int) -> int | None:
    """None for "auto"."""
    if isinstance(value, str) and value == "auto":
        return None
    n_blocks = count("n_blocks", value, ', or "auto"')
    require(n_blocks <= n_rows, "n_blocks", value, f'at most the number of rows, {n_rows}, or "auto"')
    return n_blocks


def seed(random_state: Any) -> int:
    if _is(Integral, random_state) and random_state >= 0:
        return int(random_state)
    drawn = random_state is None or isinstance(random_state, np.random.RandomState | np.random.Generator)
    require(drawn, "random_state", random_state, "a whole number of at least 0, a NumPy generator or None")
    return int(np.random.default_rng().integers(2**32) if random_state is None else _draw(random_state))


def covariance(value: Any, n_columns: int) -> Array:
    remedy = f"Give a symmetric, positive definite {n_columns} x {n_columns} matrix, or None to estimate it."
    try:
        matrix = np.array(value, dtype=float)
    except (TypeError, ValueError) as error:
        raise OptionError(f"covariance is not a matrix of numbers. {remedy}") from error
    if matrix.shape != (n_columns, n_columns):
        raise OptionError(f"covariance has shape {matrix.shape}, but X has {n_columns} columns. {remedy}")
    if not np.isfinite(matrix).all():
        raise OptionError(f"covariance contains NaN or infinity. {remedy}")
    size = np.sqrt(np.abs(matrix.diagonal()))
    if (np.abs(matrix - matrix.T) > ASYMMETRY * np.outer(size, size)).any():
        raise OptionError(f"covariance is not symmetric. {remedy}")
    try:
        np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError as error:
        raise OptionError(f"covariance is not positive definite. {remedy}") from error
    return matrix


def _is(kind: type, value: Any) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool)


def _draw(generator: np.random.RandomState | np.random.Generator) -> int:
    return int.from_bytes(generator.bytes(4))
