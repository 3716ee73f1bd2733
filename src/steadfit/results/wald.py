"""Wald tests of whole terms and of linear restrictions."""

from __future__ import annotations

import ast
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from pandas.api.types import is_list_like
from scipy.special import fdtrc

from steadfit.arrays import Array
from steadfit.errors import OptionError
from steadfit.results.model import Model
from steadfit.results.names import nearest
from steadfit.results.text import quoted

DEPENDENT = 1e-9  # singular values below this share of the largest are rounding


class WaldTest(NamedTuple):
    """An F statistic with its two degrees of freedom. It is NaN where there are too few clusters to test."""

    statistic: float
    df: int
    df_denominator: float
    p_value: float


def term_rows(model: Model) -> dict[str, Array]:
    """For each term with a fitted coefficient, the restrictions that set all of them to zero."""
    owners = np.array([term for _, term, _ in model.design.layout], dtype=object)[~model.is_aliased]
    rows = np.eye(len(model.coef))[int(model.design.intercept) :]
    return {term: rows[owners == term] for term in dict.fromkeys(owners)}


def restrictions(model: Model, hypothesis: Any, value: Any) -> tuple[Array, Array]:
    """R and q of the hypothesis R b = q."""
    if isinstance(hypothesis, str):
        hypothesis = [hypothesis]
    p = len(model.coef)
    constant: Array = np.zeros(1)
    # A dict is left to fail below: its keys would pass for terms, and its values be lost.
    parts = list(hypothesis) if is_list_like(hypothesis) and not isinstance(hypothesis, Mapping) else []
    if parts and all(isinstance(part, str) for part in parts):
        terms = term_rows(model)
        rows = np.vstack(
            [
                np.c_[terms[part], np.zeros(len(terms[part]))]
                if part in terms
                else _equations(part, list(model.names), list(terms))
                for part in parts
            ]
        )
        hypothesis, constant = rows[:, :-1], -rows[:, -1]
    with suppress(TypeError, ValueError):
        R = np.atleast_2d(np.asarray_chkfinite(hypothesis, dtype=float))
        if R.shape[1:] == (p,):
            return R, np.broadcast_to(constant + np.asarray_chkfinite(value, dtype=float).ravel(), len(R))
    raise OptionError(
        "A restriction is a term, an equation such as 'a = 2 * b', or one number for each of the "
        f"{p} coefficients. Each takes one finite value."
    )


def wald_test(model: Model, R: Array, q: Array) -> WaldTest:
    if not R.any(axis=1).all():
        raise OptionError("A restriction names no coefficient. Write it as in 'a = b' or 'a + 2 * b = 1'.")
    with np.errstate(all="ignore"):
        errors = R @ model.root.T
        size = np.hypot.reduce(errors, axis=1)
        errors, gap = errors / size[:, None], (R @ model.coef - q) / size
    # The harmonic mean leans toward the restrictions that rest on the fewest rows.
    denominator = float(1 / np.mean(1 / model.freedom(errors.T)))
    rank = int(np.linalg.matrix_rank(R / np.abs(R).max(1, keepdims=True)))
    if not np.isfinite(errors).all() or rank >= (model.facts.n_clusters or np.inf):
        return WaldTest(np.nan, rank, denominator, np.nan)
    whitened = np.linalg.lstsq(errors, gap, rcond=DEPENDENT)[0]
    if not np.allclose(errors @ whitened, gap, atol=1e-6 * np.abs(gap).max()):
        if rank < len(R):
            raise OptionError("The restrictions contradict each other. Leave one out.")
        return WaldTest(np.nan, rank, denominator, np.nan)
    statistic = float(whitened @ whitened) / rank
    return WaldTest(statistic, rank, denominator, float(fdtrc(rank, denominator, statistic)))


def _equations(text: str, names: Sequence[str], terms: Sequence[str]) -> Array:
    """Rows (a, c) of a'b + c = 0, from equations separated by commas, with names as in `tidy()`."""
    position = {name: j for j, name in enumerate(names)}
    known = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    pattern = rf"`({known})`|(?<![\w.])({known})(?![\w.\[])"
    code = re.sub(pattern, lambda match: f"_{position[match[1] or match[2]]}", text)
    unit = np.eye(len(names) + 1)

    def form(node: ast.expr) -> Any:
        match node:
            case ast.Constant(int() | float() as constant):
                return constant * unit[-1]
            case ast.Name(name) if re.fullmatch(r"_\d+", name):
                return unit[int(name[1:])]
            case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
                return -form(operand) if isinstance(sign, ast.USub) else form(operand)
            case ast.BinOp(left, ast.Add() | ast.Sub() as sign, right):
                return form(left) + form(right) * (1 if isinstance(sign, ast.Add) else -1)
            case ast.BinOp(left, ast.Mult() | ast.Div() as operator, right):
                a, b = form(left), form(right)
                if not b[:-1].any():
                    return a * b[-1] if isinstance(operator, ast.Mult) else a * (1 / float(b[-1]))
                if not a[:-1].any() and isinstance(operator, ast.Mult):
                    return a[-1] * b
        raise SyntaxError

    rows = []
    try:
        for equation in code.split(","):
            first, *others = (
                form(ast.parse(side.strip(), mode="eval").body) for side in re.split("==?", equation)
            )
            rows += [first - other for other in others] or [first]
    except (SyntaxError, IndexError, ZeroDivisionError, RecursionError) as error:
        word = next(iter(re.findall(r"(?<![\w.])(?!_\d)[^\W\d][^\s=,+*/-]*", code)), text)
        raise OptionError(
            f"{quoted(text)} is neither a term nor a linear equation in the coefficients, such as "
            f"'a = 2 * b'. {nearest(word, [*terms, *names])}"
        ) from error
    return np.array(rows)
