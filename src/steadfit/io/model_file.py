"""Models as JSON. docs/model-file.md describes the format, which every later release must still read."""

from __future__ import annotations

import json
import os
from dataclasses import asdict
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from steadfit.arrays import Array
from steadfit.errors import DataError, OptionError
from steadfit.io.atomic import atomic_write
from steadfit.io.model_fields import model_from
from steadfit.results.cells import Kind
from steadfit.results.limits import MAX_COLUMNS, MAX_MODEL_BYTES
from steadfit.results.model import Model
from steadfit.results.safety import is_safe
from steadfit.results.text import printable, quoted
from steadfit.results.variables import Variable

FORMAT = "steadfit-model"
VERSION = 1
# A value costs far more memory once parsed than its few bytes in the file, so values are counted first.
MAX_MARKS = {b"[": 200_000, b"{": 200_000, b",": 2 * MAX_COLUMNS**2}
_TOO_LARGE = f"larger than a model file may be ({MAX_MODEL_BYTES // 2**20} MB)"


def write_model(model: Model, path: str | os.PathLike[str]) -> None:
    design, facts = model.design, model.facts
    document = {
        "format": FORMAT,
        "version": VERSION,
        "written_by": metadata.version("steadfit"),
        "fit": asdict(facts) | {"r_squared": _numbers(facts.r_squared), "scale": _numbers(facts.scale)},
        "inputs": design.kinds,
        "units": design.units,
        "variables": [_variable(variable, design.kinds) for variable in design.variables],
        "intercept": design.intercept,
        "terms": [{"name": name, "blocks": blocks} for name, blocks in design.terms],
        "aliased": np.flatnonzero(model.is_aliased).tolist(),
        "coefficients": {
            "term": list(model.names),
            "estimate": _numbers(model.coef),
            "df": _numbers(model.df),
            "least_squares": _numbers(model.least_squares),
            "covariance_root": [_numbers(row[j:]) for j, row in enumerate(model.root)],
        },
        "noise": {name: _numbers(values) for name, values in asdict(model.noise).items()},
    }
    try:
        lines = [
            f"{json.dumps(key)}: {json.dumps(value, allow_nan=False)}" for key, value in document.items()
        ]
    except ValueError as error:
        raise OptionError("A transform in the formula has no finite state to save. Leave it out.") from error
    text = "{\n" + ",\n".join(lines) + "\n}\n"
    if len(text) > MAX_MODEL_BYTES:
        raise OptionError(f"The model is {_TOO_LARGE}. Use fewer columns, or shorter names for its levels.")
    with atomic_write(path) as temporary:
        temporary.write_text(text, encoding="utf-8")


def _numbers(values: Array | float) -> Any:
    """JSON has no NaN."""
    numbers = np.array(values, dtype=object)
    numbers[~np.isfinite(values)] = None
    return numbers.tolist()


def _variable(variable: Variable, kinds: dict[str, Kind]) -> dict[str, Any]:
    fields: dict[str, Any] = {"name": variable.name, "columns": variable.columns}
    if variable.code is not None:
        if variable.context or not is_safe(variable.code, [kinds[name] for name in variable.columns]):
            raise OptionError(
                f"{quoted(variable.name)} cannot be saved, because loading it would run code beyond "
                "arithmetic and the built-in transforms. Make it a column of the data, and fit again."
            )
        fields |= {"code": variable.code, "states": variable.states}
    if not variable.categorical:
        return fields | {"suffixes": variable.suffixes, "origin": variable.origin}
    coding = variable.coding
    matrix = None if coding.matrix is None else _numbers(coding.matrix)
    return fields | {
        "levels": variable.levels,
        "suffixes": coding.suffixes,
        "baseline": coding.baseline,
        "contrasts": matrix,
    }


def read_model(path: str | os.PathLike[str]) -> Model:
    name = printable(os.fspath(path))
    try:
        with Path(path).expanduser().open("rb") as file:
            content = file.read(MAX_MODEL_BYTES + 1)
    except OSError as error:
        raise DataError(f"Cannot read the model {name}: {error.strerror}. Check the path.") from error
    if len(content) > MAX_MODEL_BYTES or any(content.count(mark) > most for mark, most in MAX_MARKS.items()):
        raise DataError(f"{name} is {_TOO_LARGE}, or holds too many parts. Give a file that steadfit saved.")
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise DataError(
            f"{name} is not a steadfit model, or is damaged: it is not JSON. Save it again."
        ) from error
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise DataError(f"{name} is not a steadfit model. Give a file that steadfit saved.")
    version = document.get("version")
    if isinstance(version, int) and version > VERSION:
        raise DataError(
            f"{name} has format version {version}, from a newer steadfit; this one reads up to version "
            f"{VERSION}. Upgrade steadfit."
        )
    try:
        if version != VERSION:
            raise ValueError("it has no valid version")
        return model_from(document)
    except (ValueError, TypeError, LookupError, OverflowError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise DataError(f"The model {name} is damaged: {printable(cause)[:200]}. Save it again.") from error
