"""From a batch of cells to the chunk that the estimators see."""

from __future__ import annotations

from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from steadfit.arrays import Array, Mask
from steadfit.results.cells import Batch
from steadfit.results.design import Design
from steadfit.results.plan import Plan
from steadfit.results.variables import usable
from steadfit.rows import Chunk


def usable_rows(plan: Plan, batch: Batch) -> tuple[list[Any], list[Mask], Mask]:
    """The values of `plan.everything`, where each is present, and the rows that enter the fit."""
    values = [variable.values(batch) for variable in plan.everything]
    present = [usable(value) for value in values]
    rows: Mask = reduce(np.logical_and, present)
    if plan.weights is not None:
        rows = rows & (batch.cells[plan.weights] > 0)
    return values, present, rows


@dataclass(frozen=True)
class ChunkEncoder:
    plan: Plan
    design: Design
    weight_unit: float

    @property
    def width(self) -> int:
        return len(self.design.layout)

    @property
    def weighted(self) -> bool:
        return self.plan.weights is not None

    def __call__(self, batch: Batch, out: Array | None = None) -> Chunk:
        plan = self.plan
        ((y,), *values), _, rows = usable_rows(plan, batch)
        X = self.design.matrix(values[: len(plan.variables)], batch.label, rows, out)
        weight = None if plan.weights is None else batch.cells[plan.weights][rows] / self.weight_unit
        # A hash names a cluster alike in every batch, with no list of clusters to gather first.
        group = None if plan.cluster is None else pd.util.hash_array(batch.cells[plan.cluster][rows])
        return Chunk(X, y[rows], weight, group, batch.label[rows])
