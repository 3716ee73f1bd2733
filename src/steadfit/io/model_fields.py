"""From parsed JSON to a model, trusting nothing: every type, shape and expression is checked."""

from __future__ import annotations

from datetime import date
from typing import Any, get_args

import numpy as np

from steadfit.arrays import Array
from steadfit.fitting.inference.noise import SCORES, Noise
from steadfit.results.cells import Kind
from steadfit.results.design import Block, Design, block_width
from steadfit.results.expressions import count_states
from steadfit.results.limits import MAX_COLUMNS, MAX_FORMULA_CHARACTERS, MAX_INTERACTION, MAX_MODEL_BYTES
from steadfit.results.model import Estimand, Facts, Model
from steadfit.results.safety import is_safe
from steadfit.results.text import quoted
from steadfit.results.variables import Coding, Variable

_NONE = type(None)


def model_from(document: dict[str, Any]) -> Model:
    """Raises ValueError, TypeError or LookupError for a document that is not a whole model."""
    design = _design(document)
    aliased = np.zeros(len(design.layout), dtype=bool)
    aliased[list(_items(document, "aliased", int))] = True
    p = design.intercept + int((~aliased).sum())
    table = _get(document, "coefficients", dict)
    root, triangle = np.zeros((p, p)), _items(table, "covariance_root", list)
    _require([len(row) for row in triangle] == list(range(p, 0, -1)), "covariance_root")
    for j, row in enumerate(triangle):
        root[j, j:] = row
    coef, df, plain = (_array(table, key, (p,)) for key in ("estimate", "df", "least_squares"))
    _require(p > 0 and np.isfinite(coef).all(), "estimate")
    _require((df > 0).all(), "df")
    noise, facts = _noise(_get(document, "noise", dict)), _facts(_get(document, "fit", dict))
    model = Model(design, aliased, coef, root, df, plain, noise, facts)
    _require(list(model.names) == table["term"], "term")
    return model


def _require(condition: Any, key: str) -> None:
    if not condition:
        raise ValueError(f"'{key}' is not valid")


def _get(fields: dict[str, Any], key: str, *types: type) -> Any:
    _require(type(fields[key]) in types, key)
    return fields[key]


def _number(fields: dict[str, Any], key: str) -> float:
    return float(np.array(_get(fields, key, float, int, _NONE), dtype=float))


def _items(fields: dict[str, Any], key: str, kind: type) -> tuple[Any, ...]:
    items = _get(fields, key, list)
    _require(len(items) <= 2 * MAX_COLUMNS and all(type(item) is kind for item in items), key)
    return tuple(items)


def _array(fields: dict[str, Any], key: str, shape: tuple[int, ...]) -> Array:
    values = np.array(_get(fields, key, list), dtype=float)
    _require(values.shape == shape, key)
    return values


def _facts(fields: dict[str, Any]) -> Facts:
    _require(fields["estimand"] in get_args(Estimand), "estimand")
    return Facts(
        response=_get(fields, "response", str),
        formula=_get(fields, "formula", str, _NONE),
        estimand=fields["estimand"],
        n_rows=_get(fields, "n_rows", int),
        n_dropped=_get(fields, "n_dropped", int),
        n_outliers=_get(fields, "n_outliers", int),
        converged=_get(fields, "converged", bool),
        r_squared=_number(fields, "r_squared"),
        scale=_number(fields, "scale"),
        n_clusters=_get(fields, "n_clusters", int, _NONE),
        findings=_items(fields, "findings", str),
    )


def _noise(fields: dict[str, Any]) -> Noise:
    k, m = (len(_get(fields, key, list)) for key in ("spread_at", "shape_at"))
    shapes = {"spread_at": (k,), "spread": (k,), "shape_at": (m,), "shape": (m, len(SCORES))}
    arrays = {key: _array(fields, key, shape) for key, shape in (shapes | {"on_floor": (m,)}).items()}
    noise = Noise(**arrays, floor=_number(fields, "floor"), usual_error=_number(fields, "usual_error"))
    _require(k and m and all((np.diff(at) > 0).all() for at in (noise.spread_at, noise.shape_at)), "noise")
    return noise


def _design(document: dict[str, Any]) -> Design:
    kinds = _get(document, "inputs", dict)
    _require(all(kind in get_args(Kind) for kind in kinds.values()), "inputs")
    entries = _items(document, "variables", dict)
    _require(sum(len(entry.get("code", "")) for entry in entries) <= 2 * MAX_FORMULA_CHARACTERS, "code")
    variables = tuple(_variable(entry, kinds) for entry in entries)
    terms = tuple(
        (
            _get(term, "name", str),
            tuple(_block(block, len(variables)) for block in _items(term, "blocks", list)),
        )
        for term in _items(document, "terms", dict)
    )
    units = _get(document, "units", dict)
    _require(all(name in kinds and type(unit) is str for name, unit in units.items()), "units")
    design = Design(kinds, variables, _get(document, "intercept", bool), terms, units)
    # The columns' names are in the file too, so those of a whole model cannot be longer than it.
    longest = [len(v.name) + max(map(len, v.fields(True) + v.fields(False)), default=0) for v in variables]
    sizes = [(block_width(variables, block), block) for _, blocks in terms for block in blocks]
    _require(all(width for width, _ in sizes), "blocks")
    _require(sum(width * longest[v] for width, block in sizes for v, _ in block) <= MAX_MODEL_BYTES, "terms")
    return design


def _block(entries: list[Any], n_variables: int) -> Block:
    _require(0 < len(entries) <= MAX_INTERACTION, "blocks")
    block = tuple((v, reduced) for v, reduced in entries)
    _require(all(type(v) is int and 0 <= v < n_variables and type(r) is bool for v, r in block), "blocks")
    return block


def _variable(fields: dict[str, Any], kinds: dict[str, Kind]) -> Variable:
    name, columns, suffixes = (
        _get(fields, "name", str),
        _items(fields, "columns", str),
        _items(fields, "suffixes", str),
    )
    _require(columns and set(columns) <= kinds.keys(), "columns")
    code, states = None, ()
    if "code" in fields:
        code, states = _get(fields, "code", str), _items(fields, "states", dict)
        if not is_safe(code, [kinds[column] for column in columns]):
            raise ValueError(
                f"{quoted(name)} holds code that steadfit would not have saved, and will not run"
            )
        _require(len(states) == count_states(code) and all(map(_is_state, states)), "states")
    if "levels" not in fields:
        origin = _get(fields, "origin", str, _NONE)
        origin = origin and date.fromisoformat(origin).isoformat()
        _require(code or (kinds[columns[0]], len(suffixes)) == ("time" if origin else "number", 1), "origin")
        return Variable(name, columns, code, states, suffixes=suffixes, origin=origin or None)
    levels, baseline = _items(fields, "levels", str), _get(fields, "baseline", int)
    matrix = (
        None if fields["contrasts"] is None else _array(fields, "contrasts", (len(levels), len(suffixes)))
    )
    _require(len(set(levels)) == len(levels) and 0 <= baseline < len(levels), "levels")
    _require(matrix is not None or len(suffixes) == len(levels) - 1, "suffixes")
    coding = Coding(suffixes, baseline, matrix)
    return Variable(name, columns, code, states, categorical=True, levels=levels, coding=coding)


def _is_state(state: dict[str, Any]) -> bool:
    """Numbers, and arrays of them. An empty state would be learnt anew from the rows to predict."""
    return bool(state) and all(np.array(value, dtype=float).ndim <= 2 for value in state.values())
