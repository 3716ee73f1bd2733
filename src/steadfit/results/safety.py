"""Which expressions a model file may hold: arithmetic on columns, at a cost in step with the rows."""

from __future__ import annotations

import ast
import math
import operator
import warnings
from collections.abc import Callable, Sequence
from typing import Any

from steadfit.results.cells import Kind
from steadfit.results.transforms import CASTS, ELEMENTWISE, FUNCTIONS, STATEFUL

LARGEST_WHOLE = 2**62  # past 64 bits NumPy falls back on Python's integers, whose powers take forever

_METHODS = ("abs", "between", "clip", "fillna", "round")
_OPTIONS = ("lower", "upper", "decimals", "nan")
_DATE_PARTS = ("year", "quarter", "month", "day", "dayofyear", "dayofweek", "weekday", "hour", "minute")
_ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: math.pow,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
}


def is_safe(code: str, kinds: Sequence[Kind]) -> bool:
    """`kinds` are those of the columns `_0`, `_1`, ..."""
    checker = _Checker({f"_{j}": kind for j, kind in enumerate(kinds)})
    try:
        with warnings.catch_warnings(action="ignore"):
            checker.whole(ast.parse(code, mode="eval").body)
    except (SyntaxError, ValueError, TypeError, ArithmeticError, RecursionError, MemoryError):
        return False
    return True


class _Checker:
    """Each method raises ValueError for what it does not allow. Text is kept from `*`, which repeats it."""

    def __init__(self, kinds: dict[str, Kind]) -> None:
        self.kinds = kinds

    def whole(self, node: ast.expr) -> None:
        """A number, or labels chosen by `np.where`."""
        match node:
            case ast.Call(ast.Attribute(ast.Name("np"), "where"), [condition, *choices], []):
                self.number(condition)
                for choice in choices:
                    self.whole(choice)
            case _:
                self.operand(node)

    def operand(self, node: ast.expr) -> None:
        """What may be compared: a number, a text or any column."""
        match node:
            case ast.Constant(str()):
                pass
            case ast.Name(name) if name in self.kinds:
                pass
            case _:
                self.number(node)

    def number(self, node: ast.expr) -> float | None:
        """The value, where Python itself would compute it; None where NumPy does."""
        match node:
            case ast.Constant(float(value)):
                return value
            case ast.Constant(int(value)) if value <= LARGEST_WHOLE:
                return value
            case ast.Name(name) if self.kinds.get(name, "text") != "text":
                pass
            case ast.UnaryOp(sign, operand):
                size = self.number(operand)
                return -size if size is not None and isinstance(sign, ast.USub) else size
            case ast.BinOp(left, sign, right) if type(sign) in _ARITHMETIC:
                a, b = self.number(left), self.number(right)
                if a is not None and b is not None:
                    _require(abs(result := float(_ARITHMETIC[type(sign)](a, b))) <= LARGEST_WHOLE)
                    return result
            case ast.Compare(left, _, rest):
                for side in (left, *rest):
                    self.operand(side)
                _require(_has_column(node, self.kinds))
            case ast.Attribute(ast.Name("np"), "pi" | "e" | "nan" | "inf"):
                pass
            case ast.Attribute(ast.Attribute(ast.Name(name), "dt"), part):
                _require(self.kinds.get(name) == "time" and part in _DATE_PARTS)
            case ast.Call():
                self.call(node)
            case _:
                raise ValueError
        return None

    def call(self, node: ast.Call) -> None:
        arguments = [*node.args, *(option.value for option in node.keywords)]
        options = [option.arg or "_" for option in node.keywords]
        match node.func:
            case ast.Name(name) if name in STATEFUL and node.args:
                self.number(node.args[0])
                _require(all(map(_is_literal, arguments[1:])) and not any(o.startswith("_") for o in options))
                return
            case ast.Attribute(owner, "isin" | "isna" | "notna"):
                self.operand(owner)
                _require(all(map(_is_literal, arguments)))
                return
            case ast.Attribute(owner, "astype") if len(node.args) == len(arguments) == 1:
                _require(self.number(owner) is None and ast.unparse(arguments[0]).strip("'") in CASTS)
                return
            case ast.Name(name):
                _require(name in FUNCTIONS and _has_column(node, self.kinds))
            case ast.Attribute(ast.Name("np"), name):
                _require(name in ELEMENTWISE)
            case ast.Attribute(owner, name):
                _require(name in _METHODS and self.number(owner) is None)
            case _:
                raise ValueError
        _require(set(options) <= set(_OPTIONS))
        for argument in arguments:
            if not (isinstance(argument, ast.Constant) and argument.value is None):
                self.number(argument)


def _require(condition: bool) -> None:
    if not condition:
        raise ValueError


def _has_column(node: ast.expr, kinds: dict[str, Kind]) -> bool:
    return any(isinstance(part, ast.Name) and part.id in kinds for part in ast.walk(node))


def _is_literal(node: ast.expr) -> bool:
    match node:
        case ast.List(items) | ast.Tuple(items):
            return all(map(_is_literal, items))
        case ast.UnaryOp(ast.USub(), ast.Constant(int() | float())) | ast.Constant():
            return True
    return False
