"""The elastic net of the clean population: screen the rows once, then penalise least squares on the rest."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from steadfit.arrays import Array, Mask
from steadfit.core import elastic_net
from steadfit.core.elastic_net import FINE, Solution, Squares
from steadfit.core.status import Status
from steadfit.core.whitening import Whitening
from steadfit.errors import DataError, OptionError
from steadfit.fitting.fit import Fit
from steadfit.fitting.mean import BOUND_SLACK
from steadfit.fitting.options import Options
from steadfit.fitting.penalty.kept import Kept, keep_rows, marked
from steadfit.rows import Chunk, Rows, quiet_blas

MAX_SWEEPS = 10_000
LEAD_UP = 0.3  # a small penalty is reached through larger ones in these steps, which is quicker than at once


@dataclass(frozen=True)
class Listed:
    """A judge that knows the table's bad rows by position."""

    bad: Mask

    def outliers(self, chunk: Chunk) -> Mask:
        return marked(self.bad, chunk)

    def weights(self, chunk: Chunk) -> tuple[Array, Array]:
        kept = 1.0 * ~self.outliers(chunk)
        return kept, kept


def fit_penalised(rows: Rows, alpha: float, l1_ratio: float, options: Options) -> Fit:
    """`alpha` and `l1_ratio` mean what they do in scikit-learn's ElasticNet."""
    with quiet_blas():
        kept = keep_rows(rows, options)
        return solve(kept, all_squares(kept, options), alpha, l1_ratio, options)


def all_squares(kept: Kept, options: Options) -> Squares:
    squares = kept.squares(kept.used, options.fit_intercept)
    if squares is None:
        raise DataError("Every row looks corrupted, so none is left to fit. Check the columns for codes.")
    return squares


def penalise(fit: Fit, alpha: float, l1_ratio: float, fit_intercept: bool) -> Fit:
    """The elastic net of a population with the plane and the Sigma of an unpenalised fit.

    Its squared error at b is (b - coef)' Sigma (b - coef) plus a constant, so no row is needed.
    """
    if fit.status is Status.UNDERDETERMINED:
        raise OptionError(
            "The paper's descent needs more rows than columns, even with alpha. Leave screen, n_blocks, "
            "covariance and schedule at their defaults."
        )
    whitening, first = fit.whitening, int(fit_intercept)
    if whitening.aliased.all():
        return fit
    root = np.zeros_like(whitening.matrix[first:], order="F")  # root' root = Sigma
    root[:, ~whitening.aliased] = np.linalg.inv(whitening.matrix[first:, ~whitening.aliased]).T
    centre = -whitening.shift[first:] @ root
    squares = Squares(root, root @ fit.plane.coef, centre, float(fit.plane(centre[None])[0]))
    solution = _minimise(squares, alpha, l1_ratio, MAX_SWEEPS)
    return replace(fit, plane=solution.plane, status=fit.status if solution.converged else Status.STALLED)


def _minimise(squares: Squares, alpha: float, l1_ratio: float, sweeps: int) -> Solution:
    larger = squares.largest_alpha(l1_ratio) * LEAD_UP ** np.arange(1, 10)
    *_, solution = elastic_net.path(squares, [*larger[larger > alpha], alpha], l1_ratio, FINE, sweeps)
    return solution


def solve(kept: Kept, squares: Squares, alpha: float, l1_ratio: float, options: Options) -> Fit:
    solution = _minimise(squares, alpha, l1_ratio, options.max_iter or MAX_SWEEPS)
    status = Status.CONVERGED
    if options.contamination is not None and kept.bad.any():
        set_aside, rest = kept.rows(kept.bad).total_weight, kept.rows(~kept.bad).total_weight
        if set_aside > (options.contamination + BOUND_SLACK) * (set_aside + rest):
            status = Status.UNDERSTATED
    d = len(squares.x_mean)
    # A penalty shares an effect among collinear columns, so none is aliased, and no distance is defined.
    whitening = Whitening(np.empty((0, d)), np.empty(0), np.zeros(d, dtype=bool))
    return Fit(
        solution.plane,
        kept.scale,
        whitening,
        Listed(kept.bad),
        status if solution.converged else Status.STALLED,
        solution.n_iter,
    )
