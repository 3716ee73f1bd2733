"""The one module that touches formulaic: its grammar, its transforms and its contrasts.

It is imported inside the functions, because fits from column names and most loaded models need none of it.
"""

from __future__ import annotations

import keyword
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from steadfit.arrays import Array
from steadfit.errors import OptionError
from steadfit.results.limits import MAX_COLUMNS, MAX_FORMULA_CHARACTERS, MAX_PRODUCTS
from steadfit.results.text import printable

COPY = 0.01  # what copying a term costs the parser, beside forming one

_PLAIN_NAME = re.compile(r"[^\W\d][\w.]*")
_PIECE = re.compile(r"""(?:"(?:\\.|[^"\\])*+"|'(?:\\.|[^'\\])*+')|`(?P<quoted>[^`]*+)`|(?P<word>[\w.]+)""")
_OPERATOR_WORDS = {"in", "and", "or", "not", "is", "if", "else", "True", "False", "None"}
_STAND_IN = re.compile(r"_column\d+_")


@dataclass(frozen=True)
class Piece:
    """A factor of a formula: a column, or Python source in which `stand_ins` replace awkward column names."""

    name: str
    source: str | None = None


@dataclass(frozen=True)
class Formula:
    response: Piece
    terms: list[tuple[Piece, ...]]  # the intercept is the empty term
    removed: list[Piece]  # named after a minus sign
    stand_ins: dict[str, str]


def parse(formula: str, columns: Sequence[str], dot: Sequence[str]) -> Formula:
    """Expand a formula. `dot` lists the columns that `.` may stand for."""
    if len(formula) > MAX_FORMULA_CHARACTERS:
        raise OptionError(f"The formula is longer than {MAX_FORMULA_CHARACTERS:,} characters. Use `y ~ .`.")
    tokens: dict[str, str] = {}

    def token(name: str) -> str:
        plain = _PLAIN_NAME.fullmatch(name) and not keyword.iskeyword(name)
        return name if plain else tokens.setdefault(name, f"_column{len(tokens)}_")

    def hide(match: re.Match[str]) -> str:
        word = match["word"]
        if word and keyword.iskeyword(word) and word not in _OPERATOR_WORDS and word in columns:
            return token(word)
        return match[0] if match["quoted"] is None else token(match["quoted"])

    hidden = _PIECE.sub(hide, formula)
    context = {"__formulaic_variables_available__": [token(name) for name in dot]}
    stand_ins = {stand_in: name for name, stand_in in tokens.items()}

    def show(text: str) -> str:
        return _STAND_IN.sub(lambda m: f"`{stand_ins[m[0]]}`" if m[0] in stand_ins else m[0], text)

    def piece(factor: Any) -> Piece:
        if factor.eval_method.value == "literal":
            raise OptionError(
                f"A term cannot be scaled by {factor.expr}. Write I({factor.expr} * x) instead."
            )
        if factor.eval_method.value == "lookup":
            return Piece(stand_ins.get(factor.expr, factor.expr))
        return Piece(show(factor.expr), factor.expr)

    removed: list[Any] = []
    try:
        sides = _parser(removed, len(dot)).get_terms(hidden, context=context)
    except OptionError:
        raise
    except Exception as error:  # formulaic lets many kinds through, from Python's parser and its own
        cause = printable(show(str(error).partition("\n")[0]))[:200].rstrip(".") or "it is nested too deeply"
        raise OptionError(
            f"The formula cannot be read: {cause}. Write it as `y ~ a + b`, with backticks around names "
            "that hold spaces or symbols."
        ) from error
    left = [term.factors for term in getattr(sides, "lhs", ())]
    if len(left) != 1 or len(left[0]) != 1 or left[0][0].expr == "1":
        raise OptionError('The formula needs exactly one response on the left of ~, as in "y ~ a + b".')
    terms = [tuple(piece(factor) for factor in term.factors if factor.expr != "1") for term in sides.rhs]
    return Formula(
        piece(left[0][0]), sorted(terms, key=len), [piece(f) for f in removed if f.expr != "1"], stand_ins
    )


def _parser(removed: list[Any], n_dot: int) -> Any:
    """formulaic's parser, made to count products before it forms them, and to list the factors it removes."""
    from formulaic.parser import DefaultFormulaParser, DefaultOperatorResolver

    formed = 0.0

    def bounded(symbol: str, expand: Callable[..., Any], *sides: Any, context: Any = None) -> Any:
        nonlocal formed
        if symbol in ("**", "^"):
            power = str(next(iter(sides[1]), ""))
            if len(sides[0]) == 1:  # the grammar would leave the term as it is
                raise OptionError(
                    f"In a formula, {symbol} crosses terms and does not raise one to a power. "
                    f"Write I(x**{power}) instead."
                )
            formed += max(len(sides[0]), 2) ** min(int(power), 64) if power.isdecimal() else 0
        elif symbol in ("*", ":"):
            formed += len(sides[0]) * len(sides[1])
        elif symbol == "-":
            removed.extend(factor for term in sides[-1] for factor in term.factors)
        formed += n_dot if symbol == "." else COPY * sum(map(len, sides))
        if formed > MAX_PRODUCTS or (
            symbol != "~" and max(map(len, sides), default=0) > 2 * MAX_COLUMNS  # some may yet be taken away
        ):
            raise OptionError(
                f"The formula expands to too many terms: a design may have {MAX_COLUMNS:,} columns. "
                "Ask for fewer interactions."
            )
        return expand(*sides, context=context)

    operators = DefaultOperatorResolver(feature_flags={"twosided"}).operators
    for operator in operators:
        operator.to_terms = partial(bounded, operator.symbol, operator.to_terms)
    resolver = type("Bounded", (DefaultOperatorResolver,), {"operators": operators})
    return DefaultFormulaParser(operator_resolver=resolver(), feature_flags={"twosided"})


def transform(name: str) -> Any:
    """A stateful transform, or a name that builds contrasts."""
    from formulaic.transforms import TRANSFORMS

    return TRANSFORMS[name]


def basis_columns(basis: Any) -> dict[str, Any]:
    """The columns that a transform returned, by the suffix that each adds to the term's name."""
    basis = getattr(basis, "__wrapped__", basis)
    if isinstance(basis, dict):
        return {f"[{field}]": column for field, column in basis.items()}
    return {"": basis} if basis.ndim == 1 else {f"[{j}]": column for j, column in enumerate(basis.T, 1)}


def contrast_matrix(contrasts: Any, levels: Sequence[Any]) -> tuple[str, list[Any], Array]:
    """The format of a column's suffix, each column's field, and the (levels, columns) coding matrix."""
    registry = transform("contr")
    if isinstance(contrasts, type):
        contrasts = contrasts()
    if not hasattr(contrasts, "get_coding_matrix"):
        contrasts = registry.custom(contrasts)
    matrix = contrasts.get_coding_matrix(list(levels), reduced_rank=True)
    return contrasts.get_factor_format(levels), list(matrix.columns), np.asarray(matrix, dtype=float)
