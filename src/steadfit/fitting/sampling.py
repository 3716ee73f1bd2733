"""The rows that the search looks at."""

from __future__ import annotations

from functools import partial

import numpy as np

from steadfit.fitting.pilot.columns import Columns, describe_columns
from steadfit.fitting.pilot.rare import rare_rows
from steadfit.fitting.ties import differs
from steadfit.rows import Chunk, Rows, Sample, draw_sample

MIN_SAMPLE = 2000  # a group of 1% then has 20 rows
ROWS_PER_COLUMN = 25  # the filter needs about this many to see a cluster
MAX_SAMPLE_CELLS = 6e6  # 50 MB, unless that leaves fewer than MIN_ROWS_PER_COLUMN
MIN_ROWS_PER_COLUMN = 5


def sample_size(n_columns: int) -> int:
    affordable = max(MIN_ROWS_PER_COLUMN * n_columns, int(MAX_SAMPLE_CELLS / max(n_columns, 1)))
    return max(MIN_SAMPLE, min(ROWS_PER_COLUMN * n_columns, affordable))


def topped_up(rows: Rows, sample: Sample, usual: float, seed: int) -> tuple[Chunk, Columns, float]:
    """The sample with enough rows of rare levels, and of responses other than the `usual` one.

    Also returns its columns' description, and how many independent rows each of its rows is worth.
    """
    table, evidence = Chunk(sample.X, sample.y), sample.evidence / len(sample.y)
    columns = describe_columns(table.X, evidence)
    if sample.complete:
        return table, columns, evidence
    parts: list[Chunk | Sample] = [table, *rare_rows(rows, table.X, columns)]
    if not np.isnan(usual) and (others := rows.where(partial(differs, usual))).total_weight:
        more = draw_sample(others, len(table), seed)
        parts = [table.select(table.y == usual), *parts[1:], more]
        evidence = min(evidence, more.evidence / len(more.y))
    elif not any(len(part.y) for part in parts[1:]):
        return table, columns, evidence
    table = Chunk(np.vstack([part.X for part in parts]), np.hstack([part.y for part in parts]))
    return table, describe_columns(table.X, evidence), evidence
