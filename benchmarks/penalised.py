"""Rewrite the tables of docs/penalties.md: python benchmarks/penalised.py [part ...]"""

import argparse
import time

import numpy as np
from pages import DOCS, cell, publish, table
from scipy import sparse
from sklearn.linear_model import Lasso, LassoCV

from steadfit import SpectralRegressor, SpectralRegressorCV, robust_mean

N_TRUE, RUNS, SEED = 12, 5, 8000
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


def cloud(rng, n, d, kind, share=0.1):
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
    X, clean = cloud(rng, n, d, kind)
    return np.linalg.norm([robust_mean(X), X.mean(0), np.median(X, axis=0), X[clean].mean(0)], axis=1)


def ratios(errors):
    """Root mean square errors over the last one's."""
    size = np.sqrt(np.mean(np.square(errors), axis=0))
    return size[:-1] / size[-1]


def attacks(generators):
    def cells(attack, share):
        return map(cell, ratios([lasso_errors(g, 600, 1500, attack, share) for g in generators]))

    header = ["Attack", "steadfit, 5% bad", "Lasso, 5% bad", "steadfit, 20% bad", "Lasso, 20% bad"]
    return table(header, [[attack, *cells(attack, 0.05), *cells(attack, 0.2)] for attack in ATTACKS])


def shapes(generators):
    widths = [25, 60, 150, 300, 600, 1800]
    worst = [
        max(ratios([lasso_errors(g, 600, d, attack, 0.1) for g in generators])[0] for attack in ATTACKS)
        for d in widths
    ]
    return table(["Columns", *widths], [["steadfit, worst attack, 10% bad", *map(cell, worst)]])


def cv(generators):
    errors, seconds = [], np.zeros(2)
    for rng in generators:
        X, y, coef, clean = regression(rng, 600, 1500, "mixed")
        errors.append([])
        for k, (model, rows) in enumerate([(SpectralRegressorCV(), slice(None)), (LassoCV(), clean)]):
            start = time.perf_counter()
            errors[-1].append(error(model.fit(X[rows], y[rows]), coef))
            seconds[k] += time.perf_counter() - start
    return (
        f"Under the mixed attack, `SpectralRegressorCV` has {ratios(errors)[0]:.2f} times the error of "
        f"`LassoCV` on the clean rows,\nin {seconds[0] / seconds[1]:.1f} times its time."
    )


def mean(generators):
    errors = {kind: [mean_errors(g, 6000, 80, kind) for g in generators] for kind in TABLES}
    rows = [[kind, *map(cell, ratios(errors[kind]))] for kind in TABLES]
    return table(["Table, 6,000 x 80", "`robust_mean`", "Mean", "Median"], rows)


def sparse_input(generators):
    X, y, _ = one_hot(generators[0], 200_000, 1000)
    SpectralRegressor(alpha=1e-5, l1_ratio=1).fit(X, y)
    return (
        "A process that fits a lasso to 200,000 rows of 1,000 one-hot columns and five numeric ones peaks at "
        f"{peak_megabytes()} MB."
    )


if __name__ == "__main__":
    from large import peak_megabytes

    # Memory is measured first, before the others raise the peak.
    parts = {"sparse": sparse_input, "attacks": attacks, "shapes": shapes, "cv": cv, "mean": mean}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", default=list(parts), help=f"any of {', '.join(parts)}")
    for name in parser.parse_args().parts:
        publish(DOCS / "penalties.md", name, parts[name](np.random.default_rng(SEED).spawn(RUNS)))
