"""How often 95% confidence intervals hold the true coefficients. Exits 1 where that is under 92%.

python benchmarks/coverage.py [--repeats 400] [--seed 0] [--only TEXT]
"""

from __future__ import annotations

import argparse
import sys
from dataclasses import dataclass

import numpy as np
import pandas as pd

import steadfit

TARGET = 0.92
SLOPES = {"a": 1.0, "b": -2.0, "c": 0.5}
INTERCEPT = 3.0


@dataclass(frozen=True)
class Case:
    """The noise is symmetric, so both estimands have the same true coefficients."""

    name: str
    n: int
    noise: str = "normal"  # or "student", or "fan", whose spread grows with an input
    bad: float = 0.0  # the share of rows with a gross response or input
    clusters: str | None = None  # "equal" or "unequal" in size
    weighted: bool = False

    def draw(self, rng: np.random.Generator) -> pd.DataFrame:
        n = self.n
        a, b, c = rng.standard_normal(n), rng.lognormal(0, 0.5, n), (rng.random(n) < 0.3) * 1.0
        noise = rng.standard_t(3, n) if self.noise == "student" else rng.standard_normal(n)
        if self.noise == "fan":
            noise *= np.exp(0.5 * a)
        sizes = rng.lognormal(0, 1, 50) if self.clusters == "unequal" else np.ones(50)
        group = np.r_[np.arange(50), rng.choice(50, n, p=sizes / sizes.sum())][:n]
        if self.clusters:  # half of a and of the noise, and all of c, belong to the cluster
            a, noise = a + rng.standard_normal(50)[group], noise + rng.standard_normal(50)[group]
            c = (rng.random(50) < 0.3)[group] * 1.0
        frame = pd.DataFrame({"a": a, "b": b, "c": c})
        y = INTERCEPT + frame.to_numpy() @ list(SLOPES.values()) + noise
        frame = frame.assign(y=y, group=group, weight=rng.lognormal(0, 0.7, n))
        spoilt = rng.choice(n, round(self.bad * n), replace=False)
        frame.loc[spoilt[::2], "y"] = 9999
        frame.loc[spoilt[1::2], "b"] *= 1000
        return frame

    def coverage(self, estimand: str, repeats: int, seed: int) -> pd.Series:
        """For each coefficient, the share of draws in which its interval holds it."""
        truth = pd.Series({"Intercept": INTERCEPT, **SLOPES})
        options = {
            "cluster": "group" if self.clusters else None,
            "weights": "weight" if self.weighted else None,
        }
        held = []
        for repeat in range(repeats):
            frame = self.draw(np.random.default_rng([seed, repeat]))
            bounds = steadfit.fit("y ~ a + b + c", frame, estimand, **options).confint().reindex(truth.index)
            held.append((bounds["lower"] <= truth) & (truth <= bounds["upper"]))
        return pd.DataFrame(held).mean()


CASES = [
    Case("1,000 rows, normal noise", 1000),
    Case("1,000 rows, Student noise, 10% bad", 1000, "student", 0.1),
    Case("1,000 rows, unequal variances", 1000, "fan"),
    Case("1,000 rows, sampling weights, 10% bad", 1000, bad=0.1, weighted=True),
    Case("40 rows, normal noise", 40),
    Case("40 rows, Student noise", 40, "student"),
    Case("40 rows, unequal variances", 40, "fan"),
    Case("40 rows, 10% bad", 40, bad=0.1),
    Case("50 clusters of equal size", 1000, clusters="equal"),
    Case("50 clusters of unequal size, 10% bad", 1000, bad=0.1, clusters="unequal"),
]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--repeats", type=int, default=400)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="", help="run the cases whose name holds this text")
    arguments = parser.parse_args()
    print("| Case | Mean (worst coefficient) | Typical (worst coefficient) |\n|---|---|---|")
    lowest = 1.0
    for case in (case for case in CASES if arguments.only in case.name):
        shares = [
            case.coverage(estimand, arguments.repeats, arguments.seed) for estimand in ("mean", "typical")
        ]
        lowest = min(lowest, *(share.mean() for share in shares))
        cells = " | ".join(f"{share.mean():.1%} ({share.min():.1%})" for share in shares)
        print(f"| {case.name} | {cells} |", flush=True)
    return int(lowest < TARGET)


if __name__ == "__main__":
    sys.exit(main())
