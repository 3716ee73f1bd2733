"""The functions that a formula may call. A state is learnt once, from a column's ordinary values."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from steadfit.arrays import Array
from steadfit.results import formula
from steadfit.results.limits import MAX_BASIS

GROSS = 50  # typical deviations from the median: past a log-normal tail, short of a wrong unit or a code

STATEFUL = ("bs", "cc", "center", "cr", "cs", "poly", "scale", "standardize")
CASTS = ("bool", "float", "int")
CONTRASTS = ("contr", "Diff", "Helmert", "Poly", "Sum", "Treatment")
# Each of these works row by row, reads no file and keeps its input's size, so a saved model may call it.
ELEMENTWISE = (
    *("abs", "absolute", "sign", "ceil", "floor", "rint", "round", "trunc", "clip", "maximum", "minimum"),
    *("cbrt", "sqrt", "square", "power", "reciprocal", "hypot"),
    *("exp", "exp2", "expm1", "log", "log10", "log1p", "log2"),
    *("sin", "cos", "tan", "arcsin", "arccos", "arctan", "arctan2", "deg2rad", "rad2deg"),
    *("sinh", "cosh", "tanh", "arcsinh", "arccosh", "arctanh"),
    *("isfinite", "isnan", "nan_to_num", "logical_and", "logical_not", "logical_or", "where"),
)
FUNCTIONS: dict[str, Any] = {
    **{name: getattr(np, name) for name in ("abs", "cos", "exp", "exp2", "round", "sin", "sqrt")},
    **{name: getattr(np, name) for name in ("log", "log10", "log1p", "log2")},
    "I": lambda values: values,
    "exp10": lambda values: 10.0**values,
}


def ordinary(x: Array) -> Array:
    """The finite values, without the gross ones."""
    x = x[np.isfinite(x)]
    if not len(x):
        raise ValueError("it has no finite values")
    deviation = np.abs(x - np.median(x))
    return x[deviation <= GROSS * np.median(deviation[deviation > 0])] if deviation.any() else x


def stateful(name: str, states: Any, values: Any, *args: Any, **options: Any) -> Any:
    """Run a transform with the next of `states`, which is filled in if it is still empty."""
    state, run, x = next(states), formula.transform(name), np.asarray(values, dtype=float)
    _check_size(name, args, options, state)
    if name == "bs":  # formulaic would refuse any value outside the range that it first saw
        options.setdefault("extrapolation", "extend")
    if not state:
        run(usual := ordinary(x), *args, **options, _state=state)
        state.update({key: _plain(value) for key, value in state.items()}, usual=float(np.median(usual)))
    arrays = {key: np.array(value) if isinstance(value, list) else value for key, value in state.items()}
    known = np.isfinite(x)
    basis = formula.basis_columns(run(np.where(known, x, state["usual"]), *args, **options, _state=arrays))
    columns = {suffix: np.where(known, column, np.nan) for suffix, column in basis.items()}
    return pd.Series(columns[""]) if "" in columns else pd.DataFrame(columns)


def _check_size(name: str, args: tuple[Any, ...], options: dict[str, Any], state: dict[str, Any]) -> None:
    if name in ("center", "scale", "standardize"):
        sizes = [MAX_BASIS * np.size(value) for value in (*args, *options.values(), *state.values())]
    else:
        counts: tuple[Any, ...] = (*args[:3], options.get("df"), options.get("degree"), options.get("knots"))
        sizes = [np.size(count) if np.ndim(count) else count or 0 for count in counts]
        sizes.append(np.size(state.get("knots", 0)) // 4)  # these are padded by the degree at both ends
    if max(sizes, default=0) > MAX_BASIS:
        raise ValueError(
            f"a basis may have up to {MAX_BASIS} knots or columns, and a centre or scale one value"
        )


def _plain(value: Any) -> Any:
    """Numbers and lists only, so that a state is the same before and after it is saved."""
    return np.asarray([value[k] for k in range(len(value))] if isinstance(value, dict) else value).tolist()
