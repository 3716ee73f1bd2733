"""The paper's estimator alone, with no screen: Sigma, then K, then the descent."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from steadfit.core.plane import Plane
from steadfit.core.scales import median
from steadfit.core.status import Status
from steadfit.fitting.fit import Fit
from steadfit.fitting.options import Options
from steadfit.fitting.paper.block_count import lepski, theorem_block_count
from steadfit.fitting.paper.descent import Descended, descend_from
from steadfit.fitting.paper.referee import Referee, appoint_referee
from steadfit.fitting.paper.sigma import known_whitening, trimmed_whitening
from steadfit.fitting.underdetermined import fit_underdetermined
from steadfit.rows import ArrayRows, Chunk, Rows, Sample, draw_sample, quiet_blas

SAMPLE_ROWS, SAMPLE_ROWS_PER_COLUMN = 20_000, 50  # Sigma to about 15%, and most rare levels in sight
FEWEST_TRIAL_BLOCKS = 50  # a sample with fewer blocks cannot tell what share of them is bad


def fit_paper(rows: Rows, options: Options) -> Fit:
    """The spectral median-of-means estimate. The status says if it stalled or had too few blocks."""
    with quiet_blas():
        sample = draw_paper_sample(rows, options.seed)
        if fit := fit_underdetermined(rows, sample, options.fit_intercept):
            return fit
        if options.covariance is None:
            whitening = trimmed_whitening(sample.X, options.fit_intercept)
        else:
            whitening = known_whitening(options.covariance, sample.X, options.fit_intercept)
        problem = _Problem(
            rows, appoint_referee(sample, whitening, options.fit_intercept, options.seed), options
        )
        n_rows, p = rows.census.n_positive, max(len(whitening.shift), 1)
        if options.n_blocks is not None:
            end = problem.descend(options.n_blocks, None)
        elif options.contamination is not None:
            end = problem.descend(
                theorem_block_count(n_rows, p, options.contamination, options.failure_probability), None
            )
        else:
            # The search is always practical: the theory schedule would take hours on short blocks.
            search = replace(problem, options=replace(options, schedule="practical"))
            end = lepski(
                search.try_out, math.ceil(n_rows * _informative_share(sample)), p, problem.referee.distance
            )
            if options.schedule == "theory":
                end = problem.descend(end.n_blocks, None)
            elif problem.trial_blocks(end.n_blocks):
                end = problem.descend(end.n_blocks, end.plane)
        return problem.referee.report(end.plane, end.status, end.n_iter, end.n_blocks)


def draw_paper_sample(rows: Rows, seed: int) -> Sample:
    return draw_sample(rows, max(SAMPLE_ROWS, SAMPLE_ROWS_PER_COLUMN * rows.n_columns), seed)


def flat_start(sample: Sample, fit_intercept: bool) -> Plane:
    """The paper's b = 0, after centring y by its median if there is an intercept."""
    return Plane(np.zeros(sample.X.shape[1]), float(median(sample.y)) if fit_intercept else 0.0)


def _informative_share(sample: Sample) -> float:
    """Where most responses are equal, as with claims of zero, blocks must be long enough to hold others."""
    untied = float(np.mean(sample.y != median(sample.y)))
    return untied if 0 < untied <= 0.5 else 1.0


@dataclass(frozen=True)
class _Problem:
    rows: Rows
    referee: Referee
    options: Options

    def descend(self, n_blocks: int, start: Plane | None) -> Descended:
        """The descent on all rows, with the referee's verdict in its status."""
        referee, census = self.referee, self.rows.census
        start = start or flat_start(referee.sample, self.options.fit_intercept)
        end = descend_from(self.rows, start, referee.whitening, None, n_blocks, self.options)
        n_rows = census.weight**2 / census.squared_weight  # Kish's effective number
        block_size = max(n_rows / n_blocks, 1)
        if not end.status.converged:
            return end
        if n_blocks > 1 and not end.median_length and _informative_share(referee.sample) < 1:
            return replace(end, status=Status.EXACT)
        wrong = referee.finds_noisy(end.median_length, block_size) or referee.finds_astray(
            end.plane, n_rows, block_size
        )
        return replace(end, status=Status.OVERWHELMED) if wrong else end

    def trial_blocks(self, n_blocks: int) -> int:
        """How many blocks of the same length the sample holds, or 0 if it cannot stand in for the table."""
        sample = self.referee.sample
        count = round(n_blocks * len(sample.y) / self.rows.census.n_positive)
        return count if max(FEWEST_TRIAL_BLOCKS, sample.X.shape[1]) <= count < n_blocks else 0

    def try_out(self, n_blocks: int, start: Plane | None) -> Descended:
        """Whether K is enough depends on the blocks' length, so a large table tries it on its sample."""
        if not (count := self.trial_blocks(n_blocks)):
            return self.descend(n_blocks, start)
        sample = self.referee.sample
        sampled = replace(self, rows=ArrayRows(Chunk(sample.X, sample.y), check=False))
        return replace(sampled.descend(count, start), n_blocks=n_blocks)
