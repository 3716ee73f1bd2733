"""From a batch of cells to a design matrix, once every level and state is fixed."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce
from itertools import combinations, product
from typing import Any, TypeAlias

import numpy as np

from steadfit.arrays import Array, Mask
from steadfit.errors import DataError
from steadfit.results.cells import Batch, Kind
from steadfit.results.limits import MAX_INTERACTION, require_width
from steadfit.results.text import quoted
from steadfit.results.variables import Variable, usable

INTERCEPT = "Intercept"

# Products of some variables' columns. An entry is a variable's number, and whether it lacks its baseline.
Block: TypeAlias = tuple[tuple[int, bool], ...]


@dataclass(frozen=True)
class Design:
    kinds: dict[str, Kind]  # of the input columns
    variables: tuple[Variable, ...]
    intercept: bool
    terms: tuple[tuple[str, tuple[Block, ...]], ...]  # each term's name and blocks
    units: dict[str, str] = field(default_factory=dict)  # of the numeric inputs of a file; "" for none

    def __post_init__(self) -> None:
        widths = [
            (sum(block_width(self.variables, block) for block in blocks), name) for name, blocks in self.terms
        ]
        most, name = max(widths, default=(0, ""))
        remedy = f"{quoted(name)} alone takes {most:,}: leave it out, or merge its levels."
        require_width(sum(width for width, _ in widths), remedy)

    @cached_property
    def layout(self) -> list[tuple[str, str, Block]]:
        """Each column's name, term and block."""
        columns = []
        for term, blocks in self.terms:
            for block in blocks:
                parts = [[self.variables[v].name + f for f in self.variables[v].fields(r)] for v, r in block]
                columns += [(":".join(names), term, block) for names in _first_fastest(parts)]
        return columns

    @cached_property
    def names(self) -> list[str]:
        """Of the columns of X, which never holds the intercept. No two are alike."""
        taken = {INTERCEPT: None}
        for name, _, _ in self.layout:
            while name in taken:
                name = f"`{name}`"
            taken[name] = None
        return list(taken)[1:]

    def splines(self) -> Mask:
        """The columns of X that are a spline's, alone or within levels."""
        factors = ([self.variables[v] for v, _ in block] for _, _, block in self.layout)
        marks = [all(v.bounded for v in each) and not all(v.categorical for v in each) for each in factors]
        return np.array(marks, dtype=bool)

    def numeric_inputs(self) -> dict[str, list[int]]:
        """For each input column that is measured and not a label, the columns of X that depend on it."""
        depend: dict[str, list[int]] = {}
        for j, (_, _, block) in enumerate(self.layout):
            measured = (self.variables[v] for v, _ in block if not self.variables[v].categorical)
            for column in {column: None for variable in measured for column in variable.columns}:
                if self.kinds[column] != "text":
                    depend.setdefault(column, []).append(j)
        return depend

    def matrix(self, values: Sequence[Any], labels: Any, rows: Mask, out: Array | None = None) -> Array:
        """X, of shape (rows, columns), from each variable's values. `out` has the shape of its transpose."""
        pick: Any = slice(None) if rows.all() else np.flatnonzero(rows)
        chosen = [
            variable.level_codes(value[pick], labels[pick])
            if variable.categorical
            else [column[pick] for column in value]
            for variable, value in zip(self.variables, values, strict=True)
        ]
        columns = np.empty((len(self.layout), np.count_nonzero(rows))) if out is None else out
        with np.errstate(all="ignore"):
            for target, column in zip(columns, self._columns(chosen), strict=True):
                target[:] = column
        return columns.T

    def _columns(self, chosen: Sequence[Any]) -> Iterator[Any]:
        for block in (block for _, blocks in self.terms for block in blocks):
            parts = [
                self.variables[v].coded(chosen[v], reduced) if self.variables[v].categorical else chosen[v]
                for v, reduced in block
            ]
            if len(parts) == 1:
                yield from parts[0]
            else:  # a product of gross cells stays finite, so that its row is judged like any other
                yield from (np.nan_to_num(reduce(np.multiply, factors)) for factors in _first_fastest(parts))

    def encode(self, batch: Batch) -> tuple[Array, Mask]:
        """X for the rows that have every input, and which rows those are."""
        values = [variable.values(batch) for variable in self.variables]
        rows = reduce(np.logical_and, map(usable, values), np.ones(len(batch), dtype=bool))
        return self.matrix(values, batch.label, rows), rows


def block_width(variables: Sequence[Variable], block: Block) -> int:
    return math.prod(variables[v].width(reduced) for v, reduced in block)


def _first_fastest(parts: Sequence[Iterable[Any]]) -> Iterator[tuple[Any, ...]]:
    return (combination[::-1] for combination in product(*parts[::-1]))


def full_rank_blocks(
    terms: Iterable[Sequence[int]], categorical: Sequence[bool]
) -> Iterator[tuple[Block, ...]]:
    """For each term, blocks that span what earlier terms do not. The empty term is the intercept.

    A category spans its contrasts and a constant, so a term has one piece per subset of its categories.
    Two new pieces that differ by one category's contrasts join into a block with all its levels.
    """
    spanned: set[frozenset[int]] = set()
    for term in terms:
        if len(term) > MAX_INTERACTION:
            raise DataError(f"A term may join up to {MAX_INTERACTION} variables. Ask for fewer interactions.")
        categories = [v for v in term if categorical[v]]
        blocks: list[dict[int, bool]] = []
        for size in range(len(categories) + 1):
            for subset in combinations(categories, size):
                piece = {v: v in subset for v in term if v in subset or not categorical[v]}
                if frozenset(piece) not in spanned:
                    spanned.add(frozenset(piece))
                    blocks.append(_joined(piece, blocks))
        yield tuple(tuple(block.items()) for block in blocks if block)


def _joined(piece: dict[int, bool], blocks: list[dict[int, bool]]) -> dict[int, bool]:
    for block in blocks:
        extra = piece.items() - block.items()
        if len(extra) == 1 and len(piece) == len(block) + 1 and (entry := extra.pop())[1]:
            blocks.remove(block)
            return _joined(piece | {entry[0]: False}, blocks)
    return piece
