"""The two ways to ask for a fit."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from numbers import Integral, Real
from typing import Any, Literal

from steadfit.api.data import column_names, is_table, opened, source_of, with_column
from steadfit.api.result import Result
from steadfit.errors import OptionError, SteadfitWarning
from steadfit.estimators.warn import warn_about
from steadfit.fitting.options import Options
from steadfit.results.analysis import analyse
from steadfit.results.diagnosis import Diagnosis
from steadfit.results.findings import dropped
from steadfit.results.model import Estimand
from steadfit.results.plan import Plan, plan_columns, plan_formula
from steadfit.rows import quiet_blas


def fit(
    formula: str,
    data: Any,
    estimand: Estimand = "mean",
    weights: Any = None,
    weight_kind: Literal["sampling", "frequency"] = "sampling",
    cluster: Any = None,
    *,
    contamination: float | None = None,
    max_iter: int | None = None,
    random_state: int = 0,
    context: Mapping[str, Any] | None = None,
    **reader_options: Any,
) -> Result:
    """Fit a robust linear regression, with standard errors and diagnostics.

    Parameters
    ----------
    formula : str
        Such as ``"log(price) ~ bs(carat, df=4) + cut * color"``. Expressions in it run as Python, so it must
        not come from someone you do not trust.
    data : pandas, Polars or Dask DataFrame, or path
        Rows with a missing value in a column that the fit uses are dropped and counted.
    estimand : {"mean", "typical"}
        The mean response of the clean rows, or the response that the majority follows.
    weights : str or array-like of shape (n_rows,), optional
        A column's name or, for a frame in memory, its values.
    weight_kind : {"sampling", "frequency"}
        Survey weights, whose scale does not matter, or counts of identical rows.
    cluster : str or array-like of shape (n_rows,), optional
        Groups whose rows are not independent, for cluster-robust standard errors.
    contamination : float, optional
        For the mean: a known upper bound on the share of bad rows.
    max_iter : int, optional
        The most iterations that the solver may take.
    random_state : int
        Seeds the samples on which the searches run.
    context : mapping, optional
        Further functions and constants for the formula. A model that uses them cannot be saved.
    **reader_options
        For a path: `encoding`, `decimal`, `dayfirst`, `sheet` and `categorical`.

    Returns
    -------
    Result
    """
    if not isinstance(formula, str):
        raise OptionError('The first argument must be a formula, such as "price ~ carat + cut".')
    plan = partial(plan_formula, formula, context or {})
    options = _options(estimand, contamination, max_iter, random_state)
    data = opened(data, reader_options)
    diagnosis = _diagnose(plan, data, estimand, weights, weight_kind, cluster, options)
    warn_about(diagnosis.fit, diagnosis.model.design.names)  # from here, it points at the caller's line
    result = Result(diagnosis.model, diagnosis)
    return result._read_from(data) if is_table(data) else result


def fit_columns(
    response: str,
    predictors: Sequence[str],
    data: Any,
    *,
    categorical: Sequence[str] = (),
    estimand: Estimand = "mean",
    weights: Any = None,
    weight_kind: Literal["sampling", "frequency"] = "sampling",
    cluster: Any = None,
    contamination: float | None = None,
    max_iter: int | None = None,
    random_state: int = 0,
    **reader_options: Any,
) -> Result:
    """`fit` from column names, which are looked up and never run, so they may come from anywhere.

    Parameters
    ----------
    response : str
    predictors : sequence of str
        Text columns are categories, and date columns a time trend.
    categorical : sequence of str
        Numeric predictors that are codes for categories.

    The other parameters are those of `fit`.
    """
    plan = partial(plan_columns, response, predictors, categorical)
    options = _options(estimand, contamination, max_iter, random_state)
    data = opened(data, reader_options)
    diagnosis = _diagnose(plan, data, estimand, weights, weight_kind, cluster, options)
    warn_about(diagnosis.fit, diagnosis.model.design.names)
    result = Result(diagnosis.model, diagnosis)
    return result._read_from(data) if is_table(data) else result


def _options(estimand: str, contamination: Any, max_iter: Any, seed: Any) -> Options:
    if estimand not in ("mean", "typical"):
        raise OptionError(f"estimand must be 'mean' or 'typical', not {estimand!r}.")
    if contamination is not None and not (
        isinstance(contamination, Real) and 0 <= float(contamination) < 0.5
    ):
        raise OptionError(f"contamination must be a share from 0 to below 0.5, not {contamination!r}.")
    if contamination is not None and estimand == "typical":
        raise OptionError("contamination applies to the mean only. Leave it out for the typical estimand.")
    if max_iter is not None and not (isinstance(max_iter, Integral) and int(max_iter) > 0):
        raise OptionError(f"max_iter must be a whole number above zero, not {max_iter!r}.")
    if not (isinstance(seed, Integral) and int(seed) >= 0):
        raise OptionError(f"random_state must be a whole number, zero or more, not {seed!r}.")
    share = None if contamination is None else float(contamination)
    return Options(contamination=share, max_iter=None if max_iter is None else int(max_iter), seed=int(seed))


def _diagnose(
    make_plan: Callable[[Sequence[str], str | None, str | None], Plan],
    data: Any,
    estimand: Estimand,
    weights: Any,
    weight_kind: str,
    cluster: Any,
    options: Options,
) -> Diagnosis:
    if weight_kind not in ("sampling", "frequency"):
        raise OptionError(f"weight_kind must be 'sampling' or 'frequency', not {weight_kind!r}.")
    data, weights = with_column(data, "weights", weights)
    data, cluster = with_column(data, "cluster", cluster)
    plan = make_plan(column_names(data), weights, cluster)
    if is_table(data):
        data.read_cluster_as_labels(cluster, plan.modelled)
    with quiet_blas():  # one progress bar, from the first row read
        source = source_of(data, plan.columns, plan.labels)
        diagnosis, found = analyse(plan, source, estimand, weight_kind == "frequency", options)
    if found.undefined:
        warnings.warn(dropped(found), SteadfitWarning, stacklevel=3)
    return diagnosis
