"""Choose the penalty by cross-validation, with a loss that the held-out outliers cannot decide."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from steadfit.arrays import Array, Mask
from steadfit.core import elastic_net
from steadfit.core.capped_loss import cap_of, capped_squares
from steadfit.core.elastic_net import RIDGE_LIKE, Squares
from steadfit.errors import DataError
from steadfit.fitting.fit import Fit
from steadfit.fitting.options import Options
from steadfit.fitting.penalty.kept import keep_rows
from steadfit.fitting.penalty.penalised import all_squares, solve
from steadfit.fitting.sampling import MIN_SAMPLE
from steadfit.fitting.ties import usual_response
from steadfit.rows import ArrayRows, Chunk, Rows, draw_sample, quiet_blas

SMALLEST = 1e-3  # of the largest penalty, as in scikit-learn


@dataclass(frozen=True)
class Validated:
    fit: Fit
    alpha: float
    l1_ratio: float
    alphas: Array  # (n_ratios, n_alphas), falling
    losses: Array  # (n_ratios, n_alphas, n_folds)


def validation_loss(rows: Rows, coefs: Array, intercepts: Array) -> Array:
    """The capped mean square of each of k planes, where `coefs` has shape (k, d).

    The rows of a mostly-constant response that differ set the cap, which would otherwise hide them all.
    """
    sample = draw_sample(rows, MIN_SAMPLE, seed=0)
    telling = sample.y != usual_response(sample.y)
    table = Chunk(sample.X, sample.y)
    cap = cap_of(_residuals(coefs, intercepts, table.select(telling) if telling.any() else table))
    return np.asarray(rows.map_reduce(partial(_losses, coefs, intercepts, cap)) / rows.census.weight)


def _residuals(coefs: Array, intercepts: Array, chunk: Chunk) -> Array:
    return np.asarray(chunk.y - coefs @ chunk.X.T - intercepts[:, None])


def _losses(coefs: Array, intercepts: Array, cap: Array, chunk: Chunk) -> Array:
    weight = chunk.weighted(np.ones(len(chunk)))
    return capped_squares(_residuals(coefs, intercepts, chunk.select(weight > 0)), cap) @ weight[weight > 0]


def prediction_loss(y: Array, prediction: Array, weight: Array | None) -> float:
    """The same loss, of any model's predictions."""
    with quiet_blas():
        rows = ArrayRows(Chunk(prediction[:, None], y, weight))
        return float(validation_loss(rows, np.ones((1, 1)), np.zeros(1))[0])


def fit_validated(
    rows: Rows,
    alphas: Array | int,
    l1_ratios: Sequence[float],
    folds: Iterable[tuple[Mask, Mask]],
    options: Options,
) -> Validated:
    """`folds` marks each training and held-out set. Rows that the screen sets aside are in neither."""
    with quiet_blas():
        kept = keep_rows(rows, options)
        squares = all_squares(kept, options)
        grid = np.array([_penalties(squares, alphas, l1_ratio) for l1_ratio in l1_ratios])
        by_fold = []
        for train, test in folds:
            training, scored = kept.squares(train & kept.used, options.fit_intercept), test & ~kept.bad
            if training is None or not scored.any() or not (held_out := kept.rows(scored)).total_weight:
                continue
            planes = [
                solution.plane
                for penalties, l1_ratio in zip(grid, l1_ratios, strict=True)
                for solution in elastic_net.path(training, penalties, l1_ratio)
            ]
            coefs, intercepts = np.array([p.coef for p in planes]), np.array([p.intercept for p in planes])
            by_fold.append(validation_loss(held_out, coefs, intercepts).reshape(grid.shape))
        if not by_fold:
            raise DataError("No fold of cv has usable rows on both sides. Add rows, or choose other folds.")
        losses = np.stack(by_fold, axis=-1)
        i, j = np.unravel_index(losses.mean(-1).argmin(), grid.shape)
        alpha, l1_ratio = float(grid[i, j]), l1_ratios[i]
        return Validated(solve(kept, squares, alpha, l1_ratio, options), alpha, l1_ratio, grid, losses)


def _penalties(squares: Squares, alphas: Array | int, l1_ratio: float) -> Array:
    """A path that starts higher, since its penalty is mostly a ridge, must not end higher."""
    if not isinstance(alphas, int):
        return np.sort(alphas)[::-1]
    return (squares.largest_alpha(l1_ratio) or 1) * np.geomspace(
        1, SMALLEST * max(l1_ratio, RIDGE_LIKE), alphas
    )
