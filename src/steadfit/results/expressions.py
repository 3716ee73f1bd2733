"""Python expressions in a formula. Their code names columns `_0`, `_1`, ..., so a name never becomes code."""

from __future__ import annotations

import ast
import re
import warnings
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from steadfit.errors import DataError, OptionError
from steadfit.results import formula
from steadfit.results.cells import find_column, nearest
from steadfit.results.text import quoted
from steadfit.results.transforms import CONTRASTS, ELEMENTWISE, FUNCTIONS, STATEFUL, stateful

_COLUMN = re.compile(r"_\d+")
_METHODS = frozenset(["abs", "astype", "between", "clip", "fillna", "isin", "isna", "notna", "round"])
_DATE_PARTS = frozenset(
    ["day", "dayofweek", "dayofyear", "hour", "minute", "month", "quarter", "weekday", "year"]
)
_ARITHMETIC = (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod, ast.Pow, ast.BitAnd, ast.BitOr)
_CASTS = ("bool", "float", "int")


class Resolver(ast.NodeTransformer):
    """Replaces each column in an expression by its number in `used`."""

    def __init__(
        self, columns: Sequence[str], stand_ins: Mapping[str, str], context: Mapping[str, Any]
    ) -> None:
        self.columns, self.stand_ins = columns, stand_ins
        self.functions = {*FUNCTIONS, *STATEFUL, *CONTRASTS, *context}
        self.used: list[str] = []

    def column(self, name: str) -> ast.Name:
        if find_column(name, self.columns, exact=True) not in self.used:
            self.used.append(name)
        return ast.Name(f"_{self.used.index(name)}", ast.Load())

    def visit_Name(self, node: ast.Name) -> ast.AST:
        name = self.stand_ins.get(node.id, node.id)
        return node if name in self.functions and name not in self.columns else self.column(name)

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if (dotted := ast.unparse(node)) in self.columns:
            return self.column(dotted)
        return node if ast.unparse(node.value) in ("np", "contr") else self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        match node:
            case ast.Call(ast.Name("Q"), [ast.Constant(str(name))]):
                return self.column(name)
            case ast.Call(ast.Name(name)) if name not in self.functions:
                raise OptionError(
                    f"The formula calls {quoted(name)}, which it does not know. "
                    f"{nearest(name, sorted({*self.functions, 'C'}))} Pass your own functions in `context`."
                )
        node.func = node.func if isinstance(node.func, ast.Name) else self.visit(node.func)
        node.args = [self.visit(argument) for argument in node.args]
        node.keywords = [self.visit(option) for option in node.keywords]
        return node


def evaluate(
    name: str, code: str, columns: Sequence[Any], states: Sequence[dict[str, Any]], context: Mapping[str, Any]
) -> Any:
    """The value of `code`. Its stateful calls use `states` in the order in which they run."""
    compiled = compile(code, "<formula>", "eval")
    remaining = iter(states)
    names = {
        **FUNCTIONS,
        **{function: partial(stateful, function, remaining) for function in STATEFUL},
        **{function: formula.transform(function) for function in CONTRASTS if function in compiled.co_names},
        **context,
        **{f"_{j}": pd.Series(column, copy=False) for j, column in enumerate(columns)},
    }
    try:
        with np.errstate(all="ignore"):
            return eval(compiled, names)
    except Exception as error:
        cause = quoted(str(error) or type(error).__name__).strip("'").rstrip(".")
        raise DataError(
            f"{quoted(name)} cannot be computed: {cause}. Check its arguments and its columns' types."
        ) from error


def count_states(code: str) -> int:
    calls = (node for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Call))
    return sum(isinstance(call.func, ast.Name) and call.func.id in STATEFUL for call in calls)


def is_safe(code: str) -> bool:
    """Whether code can only do arithmetic on columns, row by row, in time and memory in step with the rows."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return _is_value(ast.parse(code, mode="eval").body)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False


def _is_value(node: ast.expr) -> bool:
    """Numbers and columns, combined. Text and lists, which `*` would repeat, are not values."""
    match node:
        case ast.Constant(int() | float()):
            return True
        case ast.Name(name):
            return bool(_COLUMN.fullmatch(name))
        case ast.UnaryOp(_, operand):
            return _is_value(operand)
        case ast.BinOp(left, ast.Pow(), right) if not _has_column(node):  # 9**9**9 would never end
            return isinstance(left, ast.Constant) and _is_value(left) and _is_small(right)
        case ast.BinOp(left, operator, right):
            return isinstance(operator, _ARITHMETIC) and _is_value(left) and _is_value(right)
        case ast.Compare(left, _, rest):
            return _has_column(node) and all(_is_value(side) or _is_literal(side) for side in (left, *rest))
        case ast.Attribute(ast.Name("np"), "pi" | "e" | "nan" | "inf"):
            return True
        case ast.Attribute(ast.Attribute(ast.Name() as column, "dt"), part):
            return part in _DATE_PARTS and _is_value(column)
        case ast.Call():
            return _is_call(node)
    return False


def _is_call(call: ast.Call) -> bool:
    arguments = [*call.args, *(option.value for option in call.keywords)]
    match call.func:
        case ast.Name(name) if name in STATEFUL:
            named = all(option.arg and not option.arg.startswith("_") for option in call.keywords)
            return (
                named and bool(call.args) and _is_value(arguments[0]) and all(map(_is_literal, arguments[1:]))
            )
        case ast.Attribute(owner, "astype") if len(call.args) == len(arguments) == 1:
            return _is_value(owner) and ast.unparse(arguments[0]).strip("'") in _CASTS
        case ast.Attribute(owner, "isin"):
            return _is_value(owner) and all(map(_is_literal, arguments))
        case ast.Name(name):
            known = name in FUNCTIONS and name not in ("np", *_CASTS) and _has_column(call)
        case ast.Attribute(ast.Name("np"), name):
            known = name in ELEMENTWISE
        case ast.Attribute(owner, name):
            known = name in _METHODS and name != "astype" and _is_value(owner) and _has_column(owner)
        case _:
            known = False
    named = all(option.arg in ("lower", "upper", "decimals", "nan") for option in call.keywords)
    return known and named and all(_is_value(each) or ast.unparse(each) == "None" for each in arguments)


def _has_column(node: ast.expr) -> bool:
    return any(isinstance(part, ast.Name) and _COLUMN.fullmatch(part.id) for part in ast.walk(node))


def _is_small(node: ast.expr) -> bool:
    return (
        _is_literal(node) and isinstance(power := ast.literal_eval(node), int | float) and abs(power) <= 308
    )


def _is_literal(node: ast.expr) -> bool:
    match node:
        case ast.List(items) | ast.Tuple(items):
            return all(map(_is_literal, items))
        case ast.UnaryOp(ast.USub(), ast.Constant(int() | float())) | ast.Constant():
            return True
    return False
