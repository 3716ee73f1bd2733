"""Tukey's bisquare loss, as functions of u = residual / (tuning constant x scale)."""

from __future__ import annotations

from functools import cache

import numpy as np

from steadfit.arrays import Array

HALF_BREAKDOWN = 1.547645  # the tuning constant at which the mean loss of a standard normal is 1/2


def closeness(u: Array) -> Array:
    """1 - u^2 inside [-1, 1]; 0 outside, and for NaN. The rest are polynomials in it."""
    return np.fmax(1 - u * u, 0)


def loss(t: Array) -> Array:
    """rho, rising from 0 to 1, at closeness t."""
    return 1 - t * t * t


def weight(t: Array) -> Array:
    """psi(u) / u at closeness t."""
    return t * t


def curvature(t: Array) -> Array:
    """psi'(u) at closeness t."""
    return t * (5 * t - 4)


@cache
def tuning_constant(efficiency: float) -> float:
    """The constant whose M-estimate has this efficiency under normal noise: 4.685 for 0.95."""
    r = np.linspace(-8, 8, 1601)
    density = np.exp(-r * r / 2)
    density /= density.sum()
    low, high = 0.1, 1e3
    while high > low * (1 + 1e-9):
        c = np.sqrt(low * high)
        t = closeness(r / c)
        reached = (density @ curvature(t)) ** 2 / (density @ (r * weight(t)) ** 2)
        low, high = (c, high) if reached < efficiency else (low, c)
    return float(high)
