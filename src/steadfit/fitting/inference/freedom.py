"""Bell and McCaffrey's degrees of freedom, without their n x n matrix.

For a coefficient whose squared influences are a_i, they are (sum a_i)^2 / sum_ij c_i c_j M_ij^2, where
M = I - H and c_i = a_i / (1 - h_i). Since c_i c_j <= (c_i^2 + c_j^2) / 2, the denominator is at most
sum c_i^2 (1 - h_i), which one pass can add up. The slack matters only for rows of high leverage.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from steadfit.arrays import Array

HIGH = 0.02  # below this leverage, a row's share of the bound is within 2% of the truth
MOST_ROWS = 500  # of high leverage, whose pairs are all formed


@dataclass(frozen=True)
class Levers:
    """The rows of highest leverage."""

    u: Array  # (k, p), scaled so that H_ij = u_i . u_j
    weight: Array  # (k,) of one copy
    copies: Array  # (k,)

    def __add__(self, other: Levers) -> Levers:
        u = np.vstack([self.u, other.u])
        top = np.argsort(-np.einsum("ij,ij->i", u, u), kind="stable")[:MOST_ROWS]
        return Levers(u[top], np.r_[self.weight, other.weight][top], np.r_[self.copies, other.copies][top])

    def slack(self, directions: Array, bound: Array, total: Array) -> Array:
        """By how much `bound` overstates each denominator: the sum of H_ij^2 (c_i - c_j)^2 over pairs.

        `total` is the sum of a. The rows that are not held here count as having their a-weighted mean of c.
        """
        hat = self.u @ self.u.T
        leverage, pairs = hat.diagonal(), hat**2 * np.outer(self.copies, self.copies)
        c = (directions @ self.u.T) ** 2 * self.weight / (1 - leverage)
        a = c * (1 - leverage) * self.copies
        usual = np.nan_to_num((bound - (a * c).sum(1)) / (total - a.sum(1)))
        among = c**2 @ pairs.sum(1) - np.einsum("ji,ji->j", c @ pairs, c)
        outside = np.maximum(self.copies * leverage - pairs.sum(1), 0)
        return np.asarray(among + np.maximum(c - np.abs(usual)[:, None], 0) ** 2 @ outside)


def levers(U: Array, weight: Array, copies: Array, leverage: Array) -> Levers:
    """From the columns of U, shape (p, n)."""
    high = np.flatnonzero(leverage > HIGH)
    high = high[np.argsort(-leverage[high], kind="stable")[:MOST_ROWS]]
    return Levers((U[:, high] * np.sqrt(weight[high])).T, weight[high], copies[high])
