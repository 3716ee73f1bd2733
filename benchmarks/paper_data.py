"""The data of the paper's section 4. Sigma is the identity and every true coefficient is 1."""

from typing import NamedTuple

import numpy as np

HUGE = 1e9


class Problem(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    clean: np.ndarray


def heavy_tailed(n, d, rng, sigma=1.0):
    """A multivariate t(3) design, scaled to unit variance, and t(3) noise."""
    X = rng.standard_normal((n, d)) / np.sqrt(rng.chisquare(3, (n, 1)))
    return X, X.sum(1) + sigma * rng.standard_t(3, n)


def paper_problem(n, d, seed, sigma=1.0, contamination=0.005):
    """Bad rows have 1e9 added to or multiplied into a tenth of their inputs, and a response of 0 or 1e9."""
    rng = np.random.default_rng(seed)
    X, y = heavy_tailed(n, d, rng, sigma)
    clean = rng.permutation(n) >= round(contamination * n)
    for i in np.flatnonzero(~clean):
        cells = rng.choice(d, max(1, d // 10), replace=False)
        X[i, cells] = X[i, cells] + HUGE if rng.random() < 0.5 else X[i, cells] * HUGE
        y[i] = rng.choice([0, HUGE])
    return Problem(X, y, clean)


def aligned_problem(seed, n=2500, d=50):
    """2% of the rows sit at one point, too near to be pruned: only the reweighting can see past them."""
    rng = np.random.default_rng(seed)
    X, y = heavy_tailed(n, d, rng)
    clean = rng.permutation(n) >= 0.02 * n
    v = rng.standard_normal(d)
    X[~clean] = 5 * v / np.linalg.norm(v)
    y[~clean] = X[~clean].sum(1) + 30
    return Problem(X, y, clean)


def oracle(problem):
    """Least squares on the clean rows."""
    return np.linalg.lstsq(problem.X[problem.clean], problem.y[problem.clean])[0]


def error(coef):
    return float(np.linalg.norm(coef - 1))
