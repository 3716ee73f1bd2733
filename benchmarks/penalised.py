"""Errors of the penalised fits and of the robust mean, over those of a plain method on the clean rows alone.

python benchmarks/penalised.py [attacks | shapes | cv | mean | sparse] [--repeats 5] [--seed 0]
"""

from __future__ import annotations

import argparse
import resource
import time

import numpy as np
from scipy import sparse
from sklearn.linear_model import Lasso, LassoCV

from steadfit import SpectralRegressor, SpectralRegressorCV, robust_mean

N_TRUE = 12
ATTACKS = ["none", "mixed", "scattered", "clustered", "hidden", "active columns", "wrong unit", "shift"]
TABLES = ["normal", "student", "skewed", "hidden", "moved", "scattered", "gross cells"]


def regression(rng, n, d, attack, share=0.05):
    """X, y, the true coefficients and the clean rows' mask. Inputs and noise are standard normal."""
    X, coef = rng.standard_normal((n, d)), np.r_[rng.choice([-1.0, 1.0], N_TRUE), np.zeros(d - N_TRUE)]
    y = X @ coef + rng.standard_normal(n)
    bad = rng.choice(n, round(share * n) * (attack != "none"), replace=False)
    half, v = len(bad) // 2, _unit(rng, d)
    match attack:
        case "mixed":  # half are leverage points on the opposite plane, and half are wrong in y alone
            X[bad[:half]] *= 10
            y[bad] = np.r_[-X[bad[:half]] @ coef, y[bad[half:]] + 30]
        case "scattered":
            X[bad] *= 5
        case "clustered":
            X[bad] = 0.1 * X[bad] + 2 * np.sqrt(d) * v
            y[bad] = X[bad] @ coef + 20
        case "hidden":  # ordinary in every column, and nearly so in norm
            X[bad] += 8 * v
            y[bad] += 8 * v @ coef + 10
        case "active columns":
            X[bad, :N_TRUE] += 4 * coef[:N_TRUE]
        case "wrong unit":
            X[bad, rng.integers(N_TRUE, size=len(bad))] *= 1000
        case "shift":
            y[bad] += 10
    return X, y, coef, ~np.isin(np.arange(n), bad)


def table(rng, n, d, kind, share=0.1):
    """Rows whose clean population has mean zero, and the clean rows' mask."""
    X, v, k = rng.standard_normal((n, d)), _unit(rng, d), round(share * n)
    match kind:
        case "normal":
            k = 0
        case "student":
            X, k = X / np.sqrt(rng.chisquare(2.5, (n, 1))), 0
        case "skewed":
            X, k = np.exp(X) - np.exp(0.5), 0
        case "hidden":  # flat along v, and as wide as the bulk across it
            X[:k] += np.outer(5 - X[:k] @ v, v)
        case "moved":
            X[:k] += 7 * v
        case "scattered":
            X[:k] = 10 * X[:k] + 5
        case "gross cells":
            X[np.arange(k), rng.integers(d, size=k)] = 999
    order = rng.permutation(n)
    return X[order], order >= k


def one_hot(rng, n, n_levels):
    """A sparse X with five numeric columns, y with its first 5% shifted, and the true means."""
    levels = sparse.csr_array((np.ones(n), (np.arange(n), rng.integers(n_levels, size=n))), (n, n_levels))
    X = sparse.hstack([levels, sparse.csr_array(rng.standard_normal((n, 5)))], format="csr")
    truth = X @ rng.standard_normal(n_levels + 5)
    return X, truth + rng.standard_normal(n) + 50 * (np.arange(n) < n // 20), truth


def _unit(rng, d):
    v = rng.standard_normal(d)
    return v / np.linalg.norm(v)


def error(model, coef):
    return np.hypot(np.linalg.norm(model.coef_ - coef), model.intercept_)


def lasso_errors(rng, n, d, attack, share):
    """Of steadfit, of the lasso on all rows, and of the lasso on the clean rows, at one alpha."""
    X, y, coef, clean = regression(rng, n, d, attack, share)
    alpha = np.sqrt(2 * np.log(d / N_TRUE) / n)
    fits = SpectralRegressor(alpha=alpha, l1_ratio=1).fit(X, y), Lasso(alpha, max_iter=100_000).fit(X, y)
    return [error(model, coef) for model in (*fits, Lasso(alpha).fit(X[clean], y[clean]))]


def mean_errors(rng, n, d, kind):
    X, clean = table(rng, n, d, kind)
    return np.linalg.norm([robust_mean(X), X.mean(0), np.median(X, axis=0), X[clean].mean(0)], axis=1)


def ratios(errors):
    """Root mean square errors over the last one's."""
    size = np.sqrt(np.mean(np.square(errors), axis=0))
    return " | ".join(f"{ratio:.2f}" for ratio in size[:-1] / size[-1])


def attacks(generators):
    print("| Attack | steadfit, 5% | Lasso, 5% | steadfit, 20% | Lasso, 20% |")
    for attack in ATTACKS:
        cells = [ratios([lasso_errors(g, 600, 1500, attack, s) for g in generators]) for s in (0.05, 0.2)]
        print(f"| {attack} | {' | '.join(cells)} |")


def shapes(generators):
    print("| Columns, for 600 rows | Worst attack at 10% |")
    for d in (25, 60, 150, 300, 600, 1800):
        errors = np.array([[lasso_errors(g, 600, d, a, 0.1)[::2] for g in generators] for a in ATTACKS])
        print(f"| {d} | {max(map(ratios, errors), key=float)} |")


def cv(generators):
    errors, seconds = [], np.zeros(2)
    for rng in generators:
        X, y, coef, clean = regression(rng, 600, 1500, "mixed")
        errors.append([])
        for k, (model, rows) in enumerate([(SpectralRegressorCV(), slice(None)), (LassoCV(), clean)]):
            start = time.process_time()
            errors[-1].append(error(model.fit(X[rows], y[rows]), coef))
            seconds[k] += time.process_time() - start
    print(f"Over LassoCV on the clean rows: error {ratios(errors)}, CPU time {seconds[0] / seconds[1]:.2f}")


def mean(generators):
    print("| Table, 6,000 x 80 | robust_mean | Mean | Median |")
    for kind in TABLES:
        print(f"| {kind} | {ratios([mean_errors(g, 6000, 80, kind) for g in generators])} |")


def sparse_input(generators):
    X, y, truth = one_hot(generators[0], 200_000, 1000)
    model = SpectralRegressor(alpha=1e-5, l1_ratio=1).fit(X, y)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"200,000 x 1,005: error {np.std(model.predict(X) - truth):.3f}, peak memory {peak:.0f} MB (Linux)")


if __name__ == "__main__":
    parts = {"sparse": sparse_input, "attacks": attacks, "shapes": shapes, "cv": cv, "mean": mean}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", nargs="?", choices=parts)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    for name in [arguments.part] if arguments.part else parts:
        parts[name](np.random.default_rng(arguments.seed).spawn(arguments.repeats))
