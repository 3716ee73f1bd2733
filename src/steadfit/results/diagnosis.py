"""The rows of a fit, looked at on demand: the bad ones by name, and a bounded picture of all of them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from steadfit.fitting.fit import Fit
from steadfit.fitting.inference.blame import RESPONSE, Geometry, geometry
from steadfit.results.model import Model
from steadfit.results.text import number, shortened
from steadfit.rows import Chunk, Rows, quiet_blas

DRAWN = 4000  # ordinary rows in a picture, and as many outliers: more would only overprint
WORST_DRAWN = 50  # outliers that are drawn however many there are
AGREES = 3.0  # scales within which a residual is unremarkable
GOLDEN = (5**0.5 - 1) / 2  # its multiples thin rows evenly, whatever period the table has


@dataclass(frozen=True)
class _Worst:
    """Columns of row facts. Adding keeps only the `limit` most severe rows, so a summary stays bounded."""

    parts: tuple[dict[str, Any], ...]
    limit: int | None

    def __add__(self, other: _Worst) -> _Worst:
        joined = _Worst(self.parts + other.parts, self.limit)
        return joined if self.limit is None else _Worst((joined.sorted(),), self.limit)

    def sorted(self) -> dict[str, Any]:
        columns = {name: np.concatenate([part[name] for part in self.parts]) for name in self.parts[0]}
        order = np.lexsort((-columns["severity"], ~columns["bad"]))[: self.limit]
        return {name: values[order] for name, values in columns.items()}


@dataclass(frozen=True)
class Picture:
    """Some rows of a fit. `points` has the columns expected, residual, distance, bad and sampled."""

    points: pd.DataFrame
    far: float  # the distance that few ordinary rows exceed


@dataclass(frozen=True)
class Diagnosis:
    model: Model
    rows: Rows
    fit: Fit
    index: Callable[[Any], pd.Index]
    response_cell: str

    @cached_property
    def _geometry(self) -> Geometry:
        with quiet_blas():
            inputs = list(self.model.design.numeric_inputs().values())
            return geometry(self.fit, self.model.facts.scale, inputs)

    def outliers(self, top: int | None, harmless: bool) -> pd.DataFrame:
        found = self.rows.map_reduce(partial(_examine, self._geometry, top, harmless)).sorted()
        cells = np.array([*self.model.design.numeric_inputs(), self.response_cell], dtype=object)
        fault = np.where(found["bad"], np.where(found["culprit"] == RESPONSE, "response", "input"), "none")
        columns = {
            "actual": found["actual"],
            "expected": found["expected"],
            "fault": pd.array(fault, dtype="string"),
            "cell": pd.array(np.where(found["bad"], cells[found["culprit"]], None), dtype="string"),
            "reason": pd.array(list(self._reasons(found)), dtype="string"),
            "residual": found["residual"],
            "distance": found["distance"],
        }
        return pd.DataFrame(columns, index=self.index(found["label"]))

    def _reasons(self, found: dict[str, Any]) -> Iterator[str]:
        design, response = self.model.design, shortened(self.model.facts.response)
        inputs = design.numeric_inputs()
        names = [shortened(name) for name in inputs]
        # Only a number that enters the design as it is can be quoted from it.
        quotable = [
            design.kinds[name] == "number" and design.names[at[0]] == name for name, at in inputs.items()
        ]
        fields = ("bad", "culprit", "several", "value", "suggested", "expected", "residual")
        for bad, k, several, value, suggested, expected, residual in zip(
            *(found[f].tolist() for f in fields), strict=True
        ):
            if not bad and abs(residual) <= AGREES:
                yield "Its inputs are unusual, but it agrees with the fit, so it was kept"
            elif not bad:
                yield "Its inputs are unusual, but its residual is within the others' tail, so it was kept"
            elif k == RESPONSE:
                yield f"{response} is {number(value)} where about {number(expected)} is expected"
            elif several:
                yield f"More than one cell is out of line with the other rows, {names[k]} most of all"
            elif not quotable[k]:
                yield f"{names[k]} does not fit the rest of the row"
            elif np.isnan(suggested):
                yield f"{names[k]} is {number(value)}, which does not fit the rest of the row"
            else:
                yield f"{names[k]} is {number(value)} where the rest of the row suggests {number(suggested)}"

    def picture(self) -> Picture:
        facts = self.model.facts
        rates = DRAWN / facts.n_rows, DRAWN / max(facts.n_outliers, 1)
        thinned, worst = self.rows.map_reduce(partial(_thin, self._geometry, *rates))
        points = pd.concat(map(pd.DataFrame, [*thinned, worst.sorted()]), ignore_index=True)
        return Picture(points.drop_duplicates("position"), self._geometry.far)


def _locate(geometry: Geometry, chunk: Chunk) -> dict[str, Any]:
    residual, distance = geometry.locate(chunk)
    severity = np.hypot(residual, np.maximum(distance - geometry.far, 0))
    expected = geometry.fit.plane(chunk.X)
    return {"expected": expected, "residual": residual, "distance": distance, "severity": severity}


def _examine(geometry: Geometry, top: int | None, harmless: bool, chunk: Chunk) -> _Worst:
    bad = geometry.fit.judge.outliers(chunk)
    shown = bad | (geometry.locate(chunk)[1] > geometry.far) if harmless else bad
    chunk = chunk.select(shown)
    facts = {"row": np.arange(len(chunk)), "bad": bad[shown], **_locate(geometry, chunk)}
    facts = _Worst((facts,), top).sorted()
    chunk = chunk.select(facts.pop("row"))
    return _Worst(
        ({"label": chunk.label, "actual": chunk.y, **facts, **geometry.blame(chunk)._asdict()},), top
    )


def _thin(geometry: Geometry, rate: float, bad_rate: float, chunk: Chunk) -> tuple[list[Any], _Worst]:
    bad, draw = geometry.fit.judge.outliers(chunk), chunk.position * GOLDEN % 1
    facts = {"position": chunk.position, "bad": bad, "sampled": draw < rate, **_locate(geometry, chunk)}
    shown = draw < np.where(bad, bad_rate, rate)
    worst = np.flatnonzero(bad | (facts["distance"] > geometry.far))
    thinned, extreme = ({name: values[rows] for name, values in facts.items()} for rows in (shown, worst))
    return [thinned], _Worst((extreme,), WORST_DRAWN)
