"""What a bounded sample tells well enough: the law of the noise, and whether the two estimands differ."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri

from steadfit.arrays import Array
from steadfit.fitting.fit import Fit
from steadfit.fitting.inference.noise import Noise, learn_noise
from steadfit.fitting.inference.sandwich import ALONE, Inference
from steadfit.fitting.inference.solve import normal_equations, solve
from steadfit.fitting.mean import fit_mean
from steadfit.fitting.options import Options
from steadfit.rows import ArrayRows, Chunk, Rows, draw_sample

SAMPLE_ROWS = 20_000  # a thousand for each bin of fitted values
SAMPLE_CELLS = 2_000_000  # fewer rows of a wide table, down to ROWS_PER_COLUMN
ROWS_PER_COLUMN = 5
ERROR_ROWS = 1000  # enough for the median standard error of a fitted value
FALSE_ALARM = 0.001  # how often two estimands that are equal are said to differ
NOTABLE = 0.1  # scales by which the two fits must differ to be worth a sentence, however sure that is


@dataclass(frozen=True)
class Gap:
    """The mean fit minus the typical fit, over the rows that the mean keeps."""

    average: float
    size: float  # its root mean square


def read_sample(
    rows: Rows, fit: Fit, is_mean: bool, inference: Inference, options: Options
) -> tuple[Noise, Gap | None]:
    """The noise around `fit`, and the gap between the estimands if it is beyond noise."""
    width = rows.n_columns + 1
    size = max(min(SAMPLE_ROWS, SAMPLE_CELLS // width), ROWS_PER_COLUMN * width)
    sample = draw_sample(rows, size, options.seed)
    chunk = Chunk(sample.X, sample.y)
    # A typical fit sets a long tail aside, yet new rows will fall in it: the mean's screen says what is data.
    sampled = ArrayRows(chunk, check=False)
    sampled.bounded = rows.bounded
    mean = fit if is_mean else fit_mean(sampled, options)
    kept = mean.judge.weights(chunk)[0] > 0
    chunk, evidence = chunk.select(kept), sample.evidence * kept.mean()
    Z = mean.whitening(chunk.X)
    U = solve(normal_equations(Z.copy(), np.zeros(len(chunk)), np.ones(len(chunk)))).inverse_root @ Z
    share = np.einsum("ij,ij->j", U, U)

    # The same row has less leverage in the whole table, or more if the sample holds it several times.
    leverage = share * len(chunk) / max(inference.n_effective, evidence)
    if not (free := leverage < ALONE).any():
        free, leverage = ~free, np.zeros(len(chunk))
    fitted, df = fit.plane(chunk.X), max(evidence - len(Z), 1)
    few = chunk.X[:: max(len(chunk) // ERROR_ROWS, 1)]
    error = np.median(np.linalg.norm(inference.root[:, :1] + inference.root[:, 1:] @ few.T, axis=0))
    noise = learn_noise(fitted[free], chunk.y[free], leverage[free], float(error), evidence * free.mean(), df)
    return noise, _gap(mean, chunk, share, inference.n_effective if is_mean else evidence)


def _gap(mean: Fit, chunk: Chunk, share: Array, n: float) -> Gap | None:
    """Hausman's test: the fits differ by the sum of the rows' differences in influence."""
    if (typical := mean.pilot) is None:
        return None
    w, h = typical.judge.weights(chunk)
    unit = typical.scale or mean.scale or 1.0
    r, r_typical = (chunk.y - mean.plane(chunk.X)) / unit, (chunk.y - typical.plane(chunk.X)) / unit
    gap = r_typical - r
    by_chance = share @ (r - np.where(w > 0, w * r_typical, 0) / h.mean()) ** 2 / n
    p, size = len(mean.whitening.shift), np.sqrt(np.mean(gap**2))
    if size > NOTABLE and size**2 > by_chance * chdtri(p, FALSE_ALARM) / p:
        return Gap(float(unit * gap.mean()), float(unit * size))
    return None
