"""The sandwich against formulas written out with whole matrices, for fits whose weights are known."""

from dataclasses import dataclass

import numpy as np
import pytest
from scipy.linalg import fractional_matrix_power

from steadfit.core.plane import Plane
from steadfit.core.status import Status
from steadfit.core.whitening import whiten
from steadfit.errors import DataError
from steadfit.fitting.fit import Fit
from steadfit.fitting.inference.sandwich import infer
from steadfit.rows import ArrayRows, Chunk, StreamRows, quiet_blas


@dataclass(frozen=True)
class Known:
    w: np.ndarray
    h: np.ndarray

    def outliers(self, chunk):
        return self.w[chunk.position] == 0

    def weights(self, chunk):
        return self.w[chunk.position], self.h[chunk.position]


def problem(n=60, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, 3))
    return X, X.sum(1) + rng.standard_normal(n) * np.exp(X[:, 0] / 2)


def run(X, y, w=None, h=None, weight=None, group=None, counts=False, batch=None):
    w = np.ones(len(y)) if w is None else w
    root = np.sqrt(w * (1 if weight is None else weight))[w > 0]
    whitening = whiten(X[(w > 0) & (np.abs(X) < 1e8).all(1)], True)
    with quiet_blas():
        b = np.linalg.lstsq((whitening(X[w > 0]) * root).T, y[w > 0] * root, rcond=1e-15)[0]
        fit = Fit(whitening.plane(b), 1.3, whitening, Known(w, w if h is None else h), Status.CONVERGED, 1)
        whole = Chunk(X, y, weight, group)
        parts = [whole.select(slice(i, i + batch)) for i in range(0, len(y), batch)] if batch else None
        return infer(
            StreamRows(lambda: parts) if batch else ArrayRows(whole), fit, fit_intercept=True, counts=counts
        )


def covariance(inference):
    return inference.root.T @ inference.root


def hc2(X, y, w, h=None):
    A = np.c_[np.ones(len(y)), X]
    solver = np.linalg.solve(A.T * w @ A, A.T * w)
    scores = A.T * w * (y - A @ solver @ y) / np.sqrt(1 - np.diag(A @ solver))
    influence = np.linalg.solve(A.T * (w if h is None else h) @ A, scores)
    return influence @ influence.T


@pytest.mark.parametrize("batch", [None, 7])
def test_least_squares_gets_hc2(batch):
    X, y = problem()
    assert covariance(run(X, y, batch=batch)) == pytest.approx(hc2(X, y, np.ones(60)))


def test_the_bread_is_the_derivative_of_the_estimating_equation():
    X, y = problem()
    w = np.random.default_rng(1).uniform(0.5, 1, 60)
    assert covariance(run(X, y, w, 2 * w - 1)) == pytest.approx(hc2(X, y, w, 2 * w - 1))


def test_rows_set_aside_do_not_count_even_where_they_overflow():
    X, y = problem()
    X[0], y[1] = 1.7e308, -1e300
    inference = run(X, y, np.r_[0, 0, np.ones(58)])
    assert covariance(inference) == pytest.approx(hc2(X[2:], y[2:], np.ones(58)))
    assert (inference.n_outliers, inference.outlier_share) == (2, pytest.approx(1))


def test_sampling_weights_enter_the_scores_twice():
    X, y = problem()
    weight = np.random.default_rng(1).lognormal(size=60)
    assert covariance(run(X, y, weight=weight)) == pytest.approx(hc2(X, y, weight))


@pytest.mark.parametrize("clustered", [False, True])
def test_counts_are_copies(clustered):
    X, y = problem()
    k, group = np.random.default_rng(1).integers(1, 5, 60), np.arange(60) % 12
    counted = run(X, y, weight=k * 1.0, counts=True, group=group if clustered else None)
    copied = run(X.repeat(k, 0), y.repeat(k), group=group.repeat(k) if clustered else None)
    assert covariance(counted) == pytest.approx(covariance(copied))
    assert counted.df == pytest.approx(copied.df)
    assert counted.r_squared == pytest.approx(copied.r_squared)


def test_plain_least_squares_keeps_its_digits_beside_a_row_at_1e9():
    X, y = problem()
    X[0] *= 1e9
    plain = run(X, y, np.r_[0, np.ones(59)], batch=9).least_squares
    assert plain == pytest.approx(np.linalg.lstsq(np.c_[np.ones(60), X], y, rcond=1e-15)[0], rel=1e-5)


def test_a_kept_row_at_1e9_leaves_the_other_directions_their_errors():
    X, y = problem()
    near = run(np.r_[X, [[1e4, 0, 0]]], np.r_[y, 1e4])
    far = run(np.r_[X, [[1e9, 0, 0]]], np.r_[y, 1e9])
    assert np.diag(covariance(far))[2:] == pytest.approx(np.diag(covariance(near))[2:], rel=0.01)


def test_r_squared_is_the_usual_one_on_the_kept_rows_whatever_the_offset():
    X, y = problem()
    r = y - np.c_[np.ones(60), X] @ np.linalg.lstsq(np.c_[np.ones(60), X], y)[0]
    assert run(X + 1e6, y + 1e9).r_squared == pytest.approx(1 - r.var() / y.var(), rel=1e-5)


def test_a_rare_level_has_the_degrees_of_freedom_of_its_own_rows():
    y = np.random.default_rng(0).standard_normal(2000)
    assert run((np.arange(2000) < 4)[:, None] * 1.0, y).df[1] == pytest.approx(3, rel=0.01)


@pytest.mark.parametrize(("n", "batch"), [(20, None), (60, 7), (1500, 400)])
def test_rows_of_high_leverage_leave_the_degrees_of_freedom_of_bell_and_mccaffrey(n, batch):
    X, y = problem(n)
    X[0, 0], X[1, 1] = 1.5 * np.sqrt(n), 0.7 * np.sqrt(n)
    A = np.c_[np.ones(n), X]
    solver = np.linalg.pinv(A)
    free = np.eye(n) - A @ solver
    c = solver**2 / np.diag(free)
    exact = (solver**2).sum(1) ** 2 / np.einsum("ij,ij->i", c @ free**2, c)
    assert run(X, y, batch=batch).df == pytest.approx(np.minimum(exact, n - 4), rel=0.03)


def test_a_level_with_one_row_borrows_the_variance_of_the_others():
    y = np.random.default_rng(0).standard_normal(200)
    inference = run((np.arange(200) < 1)[:, None] * 1.0, y)
    assert covariance(inference)[1, 1] == pytest.approx(y[1:].var(ddof=1) * (1 + 1 / 199))
    assert inference.n_alone == 1


def test_a_level_that_lost_all_its_rows_is_not_called_certain():
    y = np.random.default_rng(0).standard_normal(200)
    X, w = (np.arange(200) < 2)[:, None] * 1.0, np.r_[0, 0, np.ones(198)]
    fit = Fit(Plane(np.zeros(1), y[2:].mean()), 1.0, whiten(X, True), Known(w, w), Status.CONVERGED, 1)
    with quiet_blas():
        variances = np.diag(covariance(infer(ArrayRows(Chunk(X, y)), fit, fit_intercept=True)))
    assert variances[1] > 1e6
    assert variances[0] == pytest.approx(y[2:].var(ddof=1) / 198, rel=1e-3)


def test_clusters_of_one_row_change_nothing():
    X, y = problem()
    assert covariance(run(X, y, group=np.arange(60))) == pytest.approx(covariance(run(X, y)))


@pytest.mark.parametrize("batch", [None, 11])
def test_clustered_errors_are_close_to_bell_and_mccaffrey(batch):
    X, y = problem(300)
    group = np.random.default_rng(2).choice(15, 300, p=np.arange(1, 16) / 120)
    X[:, 2], y = np.sin(group), y + np.cos(3 * group)
    A = np.c_[np.ones(300), X]
    solver = np.linalg.pinv(A)
    r, free = y - A @ solver @ y, np.eye(300) - A @ solver
    members = [group == g for g in np.unique(group)]
    influence = np.array(
        [solver[:, m] @ fractional_matrix_power(free[m][:, m], -0.5) @ r[m] for m in members]
    )
    inference = run(X, y, group=group, batch=batch)
    assert np.diag(covariance(inference)) == pytest.approx((influence**2).sum(0), rel=0.01)
    assert inference.n_clusters == len(members)
    assert (inference.df <= len(members) - 1).all()


def test_a_clusters_own_effect_is_not_called_certain():
    X, y = problem(600)
    group = np.arange(600) % 10
    X = np.c_[X, group[:, None] == np.arange(1, 10)]
    clustered, plain = (np.diag(covariance(run(X, y, group=g)))[4:] for g in (group, None))
    assert clustered == pytest.approx(plain, rel=0.2)


def test_one_cluster_is_refused():
    with pytest.raises(DataError, match="one cluster"):
        run(*problem(), group=np.zeros(60, dtype=int))
