"""Python expressions in a formula. Their code names columns `_0`, `_1`, ..., so a name never becomes code."""

from __future__ import annotations

import ast
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from steadfit.errors import DataError, OptionError
from steadfit.results import formula
from steadfit.results.names import find_column, nearest
from steadfit.results.text import quoted, shortened
from steadfit.results.transforms import CASTS, CONTRASTS, FUNCTIONS, STATEFUL, stateful


class Resolver(ast.NodeTransformer):
    """Replaces each column in an expression by its number in `used`."""

    def __init__(
        self, columns: Sequence[str], stand_ins: Mapping[str, str], context: Mapping[str, Any]
    ) -> None:
        self.columns, self.stand_ins = columns, stand_ins
        self.functions = {*FUNCTIONS, *CASTS, "str", "np", *STATEFUL, *CONTRASTS, *context}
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

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        if isinstance(node.op, ast.BitXor) and isinstance(node.right, ast.Constant):
            raise OptionError("In an expression, ^ is not a power. Write I(x**2) instead.")
        return self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        match node:
            case ast.Call(ast.Name("Q"), [ast.Constant(str(name))]):
                return self.column(name)
            case ast.Call(ast.Name(name)) if name not in self.functions:
                known = dict.fromkeys(["log", "sqrt", "exp", "C", *sorted(self.functions - {"np"})])
                raise OptionError(
                    f"The formula calls {quoted(name)}, which it does not know. "
                    f"{nearest(name, list(known))} Or compute it as a column first."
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
        "np": np,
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
        cause = shortened(str(error) or type(error).__name__, 200).rstrip(".")
        raise DataError(
            f"{quoted(name)} cannot be computed: {cause}. Check its arguments and its columns' types."
        ) from error


def count_states(code: str) -> int:
    calls = (node for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Call))
    return sum(isinstance(call.func, ast.Name) and call.func.id in STATEFUL for call in calls)
