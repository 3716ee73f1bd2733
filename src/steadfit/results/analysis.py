"""From a plan and a source to a fitted model: survey, encode, fit, infer."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from steadfit.errors import DataError, OptionError
from steadfit.fitting.inference.sample import read_sample
from steadfit.fitting.inference.sandwich import infer
from steadfit.fitting.mean import fit_mean
from steadfit.fitting.options import Options
from steadfit.fitting.typical import fit_typical
from steadfit.results.diagnosis import Diagnosis
from steadfit.results.encoder import ChunkEncoder
from steadfit.results.findings import findings
from steadfit.results.levels import fix_design
from steadfit.results.model import Estimand, Facts, Model
from steadfit.results.plan import Plan
from steadfit.results.settle import settle
from steadfit.results.sources import Source
from steadfit.results.survey import Survey, survey
from steadfit.results.text import quoted


def analyse(
    plan: Plan, source: Source, estimand: Estimand, counts: bool, options: Options
) -> tuple[Diagnosis, Survey]:
    """With `counts`, weights are frequencies. It runs inside `quiet_blas`."""
    if plan.weights is not None and source.kinds[plan.weights] != "number":
        raise DataError(f"The weights {quoted(plan.weights)} are not numbers. Choose a numeric column.")
    plan = settle(plan, source)
    found = survey(plan, source, counts)
    design = fix_design(plan, source, found)
    # The estimators read whole numbers as copies. Sampling weights are not, and their scale must not matter.
    unit = 1.0 if counts else max(found.largest_weight, default=1.0)
    rows = source.rows(ChunkEncoder(plan, design, unit), found.sizes)
    rows.bounded = design.splines()
    options = replace(options, fit_intercept=design.intercept)
    if estimand == "mean":
        fit = fit_mean(rows, options)
    else:
        limit = {} if options.max_iter is None else {"max_iter": options.max_iter}
        fit = fit_typical(rows, fit_intercept=design.intercept, seed=options.seed, **limit)
    fitted = np.r_[design.intercept, ~fit.whitening.aliased]
    if not fitted.any():
        raise OptionError("Every predictor is zero throughout. Add one that varies, or keep the intercept.")
    inference = infer(rows, fit, fit_intercept=design.intercept, counts=counts)
    noise, gap = read_sample(rows, fit, estimand == "mean", inference, options)
    facts = Facts(
        response=plan.response.name,
        formula=plan.formula,
        estimand=estimand,
        n_rows=found.n_usable,
        n_dropped=found.n_read - found.n_usable,
        n_outliers=inference.n_outliers,
        converged=fit.status.converged,
        r_squared=inference.r_squared,
        # A mean fit's own scale is that of its pilot, whose residuals may be several times smaller.
        scale=inference.noise if estimand == "mean" else float(fit.scale),
        n_clusters=inference.n_clusters,
        findings=(),
    )
    coef, root = np.r_[fit.plane.intercept, fit.plane.coef], inference.covariance_root(fitted)
    df, plain = inference.df[fitted], inference.least_squares[fitted]
    model = Model(design, fit.whitening.aliased, coef[fitted], root, df, plain, noise, facts)
    sentences = tuple(findings(model, plan, found, inference, gap, fit.status))
    model = replace(model, facts=replace(facts, findings=sentences))
    cell = plan.response.columns[0] if len(plan.response.columns) == 1 else plan.response.name
    return Diagnosis(model, rows, fit, source.index, cell), found
