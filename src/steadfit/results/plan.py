"""What the user asked for, before any row is read."""

from __future__ import annotations

import ast
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from steadfit.errors import OptionError
from steadfit.results.expressions import Resolver, count_states, evaluate
from steadfit.results.formula import Piece, parse
from steadfit.results.limits import require_width
from steadfit.results.names import find_column
from steadfit.results.text import quoted
from steadfit.results.variables import Variable


@dataclass(frozen=True)
class Plan:
    """`terms` hold positions in `variables`; the empty term is the intercept."""

    response: Variable
    variables: tuple[Variable, ...]
    terms: tuple[tuple[int, ...], ...]
    formula: str | None = None
    weights: str | None = None
    cluster: str | None = None
    contrasts: dict[str, dict[str, Any]] = field(default_factory=dict)  # the options of each C(), by name

    def __post_init__(self) -> None:
        if not self.terms:
            raise OptionError("The model has no terms. Add a predictor, or keep the intercept.")
        require_width(len(self.terms) - (() in self.terms))
        if self.response.name in (variable.name for variable in self.variables):
            raise OptionError(f"{quoted(self.response.name)} is both the response and a predictor. Drop one.")

    @property
    def everything(self) -> list[Variable]:
        """What a row must have to enter the fit: the response, the variables, then its weight and cluster."""
        extras = [Variable(self.weights, (self.weights,))] if self.weights is not None else []
        if self.cluster is not None:
            extras.append(Variable(self.cluster, (self.cluster,), categorical=True))
        return [self.response, *self.variables, *extras]

    @property
    def inputs(self) -> list[str]:
        return list({column: None for variable in self.variables for column in variable.columns})

    @property
    def modelled(self) -> list[str | None]:
        """The columns in every role but the cluster's."""
        return [*self.response.columns, *self.inputs, self.weights]

    @property
    def columns(self) -> list[str]:
        """Every column that the fit reads."""
        return list({column: None for variable in self.everything for column in variable.columns})

    @property
    def labels(self) -> list[str]:
        """The columns that only name a level or a cluster, whatever they hold."""
        measured = {c for v in self.everything if v.code or not v.categorical for c in v.columns}
        return [column for column in self.columns if column not in measured]


def plan_columns(
    response: str,
    predictors: Sequence[str],
    categorical: Sequence[str],
    columns: Sequence[str],
    weights: str | None,
    cluster: str | None,
) -> Plan:
    response = find_column(response, columns)
    categories = {find_column(name, columns) for name in categorical}
    names = dict.fromkeys(find_column(name, columns) for name in predictors)
    variables = tuple(Variable(name, (name,), categorical=name in categories) for name in names)
    terms = ((), *((v,) for v in range(len(variables))))
    return Plan(Variable(response, (response,)), variables, terms, None, weights, cluster)


def plan_formula(
    text: str, context: Mapping[str, Any], columns: Sequence[str], weights: str | None, cluster: str | None
) -> Plan:
    dot = [column for column in columns if column not in (weights, cluster)]
    formula = parse(text, columns, dot)
    contrasts: dict[str, dict[str, Any]] = {}

    def variable(piece: Piece) -> Variable:
        if piece.source is None:
            return Variable(piece.name, (find_column(piece.name, columns, exact=True),))
        resolver = Resolver(columns, formula.stand_ins, context)
        tree = ast.parse(piece.source, mode="eval").body
        match tree:
            case ast.Call(ast.Name("C"), [tree, *rest], options):
                contrasts[piece.name] = _options(piece.name, rest, options, context)
        try:
            code = ast.unparse(resolver.visit(tree))
        except RecursionError as error:
            raise OptionError(f"{quoted(piece.name)} is nested too deeply. Make it a column.") from error
        if not resolver.used:
            raise OptionError(f"{quoted(piece.name)} uses no column of the data. Add it to the data as one.")
        called = {node.id for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Name)}
        return Variable(
            piece.name,
            tuple(resolver.used),
            code=None if code == "_0" else code,
            states=tuple({} for _ in range(count_states(code))),
            context={name: value for name, value in context.items() if name in called},
            categorical=piece.name in contrasts,
        )

    response = variable(formula.response)
    if response.code is not None:  # formulaic does not see a column inside center(), and leaves it in `.`
        formula = parse(text, columns, [column for column in dot if column not in response.columns])
    for piece in formula.removed:  # a misspelt one would leave its column in the model
        variable(piece)
    pieces = {piece: None for term in formula.terms for piece in term}
    position = {piece: v for v, piece in enumerate(pieces)}
    terms = tuple(tuple(position[piece] for piece in term) for term in formula.terms)
    return Plan(response, tuple(map(variable, pieces)), terms, text, weights, cluster, contrasts)


def _options(
    name: str, rest: list[ast.expr], options: list[ast.keyword], context: Mapping[str, Any]
) -> dict[str, Any]:
    given = [*(("contrasts", value) for value in rest), *((str(o.arg), o.value) for o in options)]
    if len(dict(given)) < len(given) or dict(given).keys() - {"contrasts", "levels"}:
        raise OptionError(f"In {quoted(name)}, C() takes a column, its contrasts and `levels=`, and no more.")
    return {key: evaluate(name, ast.unparse(value), (), (), context) for key, value in given}
