"""Regression problems with a known answer: a design, a noise law and an attack.

Every design has mean zero and identity covariance before it is mixed, and every noise law has mean zero, so
the clean population's least-squares coefficients are known exactly.
"""

import zlib
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Problem:
    X: np.ndarray
    y: np.ndarray
    coef: np.ndarray
    intercept: float
    mixing: np.ndarray  # X = white rows @ mixing + centre
    centre: np.ndarray
    clean: np.ndarray

    def error(self, coef, intercept):
        """Root excess prediction risk on clean data."""
        gap = np.asarray(coef, dtype=float) - self.coef
        offset = intercept - self.intercept + self.centre @ gap
        return float(np.hypot(np.linalg.norm(self.mixing @ gap), offset))

    def oracle_error(self):
        """The error of least squares when it is told which rows are clean."""
        X, y = self.X[self.clean], self.y[self.clean]
        coef = np.linalg.lstsq(X - X.mean(0), y - y.mean())[0]
        return self.error(coef, y.mean() - X.mean(0) @ coef)


def _lognormal(normal, sigma):
    return (np.exp(sigma * normal - sigma**2 / 2) - 1) / np.sqrt(np.expm1(sigma**2))


def _dummy_shares(d):
    return np.geomspace(0.5, 0.03, d // 3)


def _design(name, rng, n, d):
    Z = rng.standard_normal((n, d))
    match name:
        case "student":
            Z /= np.sqrt(rng.chisquare(3, (n, 1)))
        case "lognormal":
            Z = _lognormal(Z, 1.0)
        case "uniform":
            Z = rng.uniform(-np.sqrt(3), np.sqrt(3), (n, d))
        case "bimodal":  # two natural groups, well apart in the first column
            Z[:, 0] = (Z[:, 0] + 10 * ((rng.random(n) < 0.25) - 0.25)) / np.sqrt(1 + 100 * 0.25 * 0.75)
        case "tabular":  # a third each of normal, log-normal and 0/1 columns
            share = _dummy_shares(d)
            Z[:, 1::3] = _lognormal(Z[:, 1::3], 0.75)
            Z[:, 2::3] = ((rng.random(Z[:, 2::3].shape) < share) - share) / np.sqrt(share * (1 - share))
    return Z


def _noise(name, rng, Z):
    normal = rng.standard_normal(len(Z))
    match name:
        case "student":
            return rng.standard_t(3, len(Z)) / np.sqrt(3)
        case "fan":
            return normal * np.exp(0.5 * np.clip(Z[:, 0], -3, 3) - 0.25)
        case "skewed":
            return _lognormal(normal, 1.0)
        case "skewed-fan":
            return _lognormal(normal, 1.0) * (1 + 0.8 * np.tanh(Z[:, 0]))
        case "very-skewed":
            return _lognormal(normal, 1.5)
    return normal


def _attack(name, rng, Z, noise, beta):
    """The corrupted white rows and their responses."""
    k, d = Z.shape
    y = Z @ beta + noise
    measured = np.arange(d) % 3 != 2
    cell = np.arange(k), rng.choice(np.flatnonzero(measured), k)
    directions = rng.standard_normal((3, d)) * measured
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    v = directions[0]
    across = Z - np.outer(Z @ v, v)
    match name:
        case "huge":  # 1e9 added to or multiplied into inputs; responses set to 0 or 1e9
            kind = np.arange(k) % 4
            Z = np.where((kind == 0)[:, None], Z + 1e9 * (rng.random((k, d)) < 0.3), Z)
            Z = np.where((kind == 1)[:, None], Z * 1e9, Z)
            return Z, np.select([kind == 2, kind == 3], [0.0, 1e9], y)
        case "shift" | "end-run":
            return Z, y + 10
        case "near-shift":
            return Z, y + 6
        case "wide":
            return Z, y + 30 * rng.standard_normal(k)
        case "every-size":  # errors spread evenly over six orders of magnitude: no hump, no valley
            return Z, y + 10 ** rng.uniform(1, 7, k)
        case "typo":  # large, yet not apart from a long tail
            return Z, y + rng.uniform(100, 300, k)
        case "mean-filled":
            return Z, np.zeros(k)
        case "other-model":
            return Z, y + 8 * Z @ v
        case "wrong-unit":
            Z[cell] *= 1000
            return Z, y
        case "input-code":
            Z[cell] = 999
            return Z, y
        case "row-unit":  # inputs and response are both 1000 times too large
            return 1000 * (Z + 3), 1000 * (y + 5)
        case "scattered":  # far in every direction, with an ordinary response
            return 10 * Z, y
        case "far-cluster":
            Z, offset = Z + 100 * v, 100 + noise
        case "tight-cluster":
            Z, offset = 0.1 * Z + 10 * v, 10 + 0.1 * noise
        case "one-point":
            Z, offset = np.tile(8 * v, (k, 1)), 8
        case "hidden":  # every column looks ordinary; the rows stand out along one direction only
            Z, offset = 0.7 * across + 6 * v, 6 + 0.5 * noise
        case "hidden-pair":  # the same on both sides, so that the mean of X does not move
            side = rng.choice([-1.0, 1.0], k)
            Z, offset = 0.7 * across + 6 * np.outer(side, v), 6 * side + 0.5 * noise
        case "moved":  # a copy of the bulk, as wide and as noisy
            Z, offset = Z + 7 * v, 7 + noise
        case "subtle":  # a cluster only three noise scales off the plane
            Z, offset = 0.7 * across + 8 * v, 3 + 0.5 * noise
        case "three-clusters":
            Z, offset = 0.5 * Z + 8 * directions[np.arange(k) % 3], 8 + 0.5 * noise
        case "ray":  # a streak from the edge of the bulk outward, with no gap
            t = rng.uniform(3, 15, k)
            Z, offset = across + np.outer(t, v), 2 * t + noise
    return Z, Z @ beta + offset


@dataclass(frozen=True)
class Scenario:
    design: str
    noise: str
    attack: str = "none"
    share: float = 0.0

    @property
    def name(self):
        attack = f"{self.attack} {100 * self.share:g}%" if self.share else "clean"
        return f"{self.design}/{self.noise}/{attack}"

    def draw(self, n, d, seed):
        rng = np.random.default_rng([seed, n, d, zlib.crc32(self.name.encode())])
        Z = _design(self.design, rng, n, d)
        noise, beta = _noise(self.noise, rng, Z), np.ones(d)
        y, clean = Z @ beta + noise, np.ones(n, dtype=bool)
        if k := round(self.share * n):
            bad = np.argsort(Z[:, 0])[-k:] if self.attack == "end-run" else rng.choice(n, k, replace=False)
            Z[bad], y[bad] = _attack(self.attack, rng, Z[bad], noise[bad], beta)
            clean[bad] = False
        mixing, centre = np.eye(d), np.zeros(d)
        if self.design == "correlated":  # covariance with condition number 1e4, off centre
            left, right = (np.linalg.qr(rng.standard_normal((d, d)))[0] for _ in range(2))
            mixing, centre = left * np.geomspace(1, 100, d) @ right, rng.normal(0, 50, d)
        if self.design == "tabular":  # put the dummies back on 0 and 1
            share, dummies = _dummy_shares(d), np.arange(2, d, 3)
            mixing[dummies, dummies], centre[dummies] = np.sqrt(share * (1 - share)), share
        coef = np.linalg.solve(mixing, beta)
        return Problem(
            np.round(Z @ mixing + centre, 10), y, coef, float(-centre @ coef), mixing, centre, clean
        )


SCENARIOS = [
    Scenario("normal", "normal"),
    Scenario("student", "student"),
    Scenario("lognormal", "fan"),
    Scenario("bimodal", "normal"),
    Scenario("normal", "very-skewed"),
    Scenario("tabular", "skewed-fan"),
    Scenario("student", "student", "huge", 0.2),
    Scenario("normal", "skewed-fan", "huge", 0.05),
    Scenario("normal", "normal", "shift", 0.3),
    Scenario("normal", "normal", "near-shift", 0.1),
    Scenario("uniform", "normal", "end-run", 0.25),
    Scenario("tabular", "normal", "wide", 0.2),
    Scenario("normal", "normal", "every-size", 0.1),
    Scenario("normal", "skewed", "every-size", 0.005),
    Scenario("normal", "skewed", "typo", 0.002),
    Scenario("normal", "normal", "mean-filled", 0.1),
    Scenario("correlated", "normal", "other-model", 0.2),
    Scenario("tabular", "student", "wrong-unit", 0.1),
    Scenario("lognormal", "skewed", "input-code", 0.1),
    Scenario("normal", "normal", "row-unit", 0.1),
    Scenario("normal", "normal", "scattered", 0.2),
    Scenario("correlated", "student", "far-cluster", 0.3),
    Scenario("correlated", "normal", "tight-cluster", 0.2),
    Scenario("normal", "normal", "one-point", 0.25),
    Scenario("correlated", "normal", "hidden", 0.15),
    Scenario("tabular", "normal", "hidden", 0.1),
    Scenario("lognormal", "normal", "hidden", 0.1),
    Scenario("normal", "skewed", "hidden", 0.1),
    Scenario("student", "student", "hidden-pair", 0.1),
    Scenario("correlated", "normal", "moved", 0.2),
    Scenario("normal", "normal", "subtle", 0.1),
    Scenario("correlated", "normal", "three-clusters", 0.24),
    Scenario("normal", "normal", "ray", 0.15),
]
