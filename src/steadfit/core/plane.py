"""A fitted linear function."""

from __future__ import annotations

from dataclasses import dataclass

from steadfit.arrays import Array


@dataclass(frozen=True)
class Plane:
    coef: Array
    intercept: float

    def __call__(self, X: Array) -> Array:
        return X @ self.coef + self.intercept

    def __add__(self, other: Plane) -> Plane:
        return Plane(self.coef + other.coef, self.intercept + other.intercept)
