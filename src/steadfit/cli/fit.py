"""`steadfit fit`."""

from __future__ import annotations

import json
import math
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from steadfit import __version__
from steadfit.api import Result, fit, fit_columns
from steadfit.cli.cluster import connected
from steadfit.cli.paths import check_outputs
from steadfit.cli.terminal import Exit, show, tell
from steadfit.errors import DataError, OptionError
from steadfit.io.atomic import atomic_write
from steadfit.io.output import outlier_rows, write_file
from steadfit.io.predictors import postal_columns, require_numeric, usable_columns
from steadfit.io.table import Table, open_table
from steadfit.results.limits import require_width
from steadfit.results.plan import plan_formula
from steadfit.rows.progress import watched

LONG_FIT_CELLS = 50_000_000  # past this a fit takes seconds, so it is announced


@dataclass(frozen=True)
class FitRequest:
    file: str
    response: str | None
    formula: str | None
    columns: Sequence[str]
    drop: Sequence[str]
    categorical: Sequence[str]
    estimand: Any
    weights: str | None
    weight_kind: Any
    cluster: str | None
    max_iter: int | None
    as_json: bool
    report: Path | None
    outliers: Path | None
    save: Path | None
    scheduler: str | None
    reading: dict[str, Any]


def run(ask: FitRequest) -> None:
    if (ask.response is None) == (ask.formula is None):
        raise OptionError(
            "Give one of --response COLUMN and --formula, as in: steadfit fit sales.csv -r price"
        )
    if ask.formula is not None and (ask.columns or ask.drop):
        raise OptionError("--columns and --drop go with --response. A formula names its own columns.")
    check_outputs([ask.file], {"--report": ask.report, "--outliers": ask.outliers, "--save": ask.save})
    with connected(ask.scheduler) as client:
        table = open_table(ask.file, categorical=ask.categorical, **ask.reading)
        result = fit_table(ask, table, client)
        with watched():
            written = write_outputs(ask, table, result)
    summary = result.summary()
    show(_as_json(result, summary.findings) if ask.as_json else str(summary))
    for path in written:
        tell(f"Wrote {path}")
    if not result.converged:
        sys.exit(Exit.NOT_CONVERGED)


def fit_table(ask: FitRequest, table: Table, client: Any) -> Result:
    weights, cluster = (name and table.find(name) for name in (ask.weights, ask.cluster))
    options: dict[str, Any] = {"weights": weights, "cluster": cluster, "weight_kind": ask.weight_kind}
    options |= {"estimand": ask.estimand, "max_iter": ask.max_iter}
    left_out: list[str] = []
    if ask.formula is not None:
        plan = plan_formula(ask.formula, {}, table.columns, weights, cluster)
        table.read_cluster_as_labels(cluster, plan.modelled)
        _read(table, plan.response.columns[0] if plan.response.code is None else None, weights)
        result = fit(ask.formula, _data(table, plan.columns, client), **options)
    else:
        response = table.find(ask.response or "")
        predictors, left_out = _predictors(ask, table, response, weights, cluster)
        used = dict.fromkeys(filter(None, [response, weights, cluster, *predictors]))
        result = fit_columns(response, predictors, _data(table, list(used), client), **options)
    return result._read_from(table, left_out)


def _predictors(
    ask: FitRequest, table: Table, response: str, weights: str | None, cluster: str | None
) -> tuple[list[str], list[str]]:
    """The predictors for --response, and a note on each column that was left out."""
    categorical, dropped = table.find_all(ask.categorical), table.find_all(ask.drop)
    if response in categorical:
        raise OptionError("The response must be a number. Leave it out of --categorical.")
    taken = set(filter(None, [response, weights, cluster, *dropped]))
    named = [name for name in table.find_all(ask.columns) if name not in dropped]
    offered = named if ask.columns else [name for name in table.columns if name not in taken]
    require_width(len(offered), "Choose fewer predictors with --columns or --drop.")
    table.read_as_labels(postal_columns(offered))
    table.read_cluster_as_labels(cluster, [response, *named, weights])
    _read(table, response, weights)
    predictors, left_out = (named, []) if ask.columns else usable_columns(table, offered, categorical)
    if not predictors:
        remedy = "Name some with --columns, or fit a constant with --formula 'y ~ 1'."
        raise DataError(" ".join(["No column is left to explain the response.", *left_out[:3], remedy]))
    return predictors, left_out


def _read(table: Table, response: str | None, weights: str | None) -> None:
    """Read the rows, once the header has shown that the request can be met."""
    with watched():
        table.read()
    for role, name in {"response": response, "weights column": weights}.items():
        if name:
            require_numeric(table, name, role)
    if table.n_rows * len(table.columns) > LONG_FIT_CELLS:
        tell(f"Fitting {table.n_rows:,} rows...")


def _data(table: Table, columns: Sequence[str], client: Any) -> Any:
    if client is None:
        return table
    from steadfit.io.partitions import to_dask

    return to_dask(table, columns, client)


def write_outputs(ask: FitRequest, table: Table, result: Result) -> list[Path]:
    """All of the outputs, or none."""
    with ExitStack() as outputs:
        if ask.save:
            result.save(outputs.enter_context(atomic_write(ask.save)))
        if ask.outliers:
            rows = outlier_rows(table, result.outliers())
            write_file(table, rows, outputs.enter_context(atomic_write(ask.outliers)), ask.outliers)
        if ask.report:
            result.report(outputs.enter_context(atomic_write(ask.report)), Path(table.source.name).name)
    return [path for path in (ask.report, ask.outliers, ask.save) if path]


def _as_json(result: Result, findings: list[str]) -> str:
    def strict(value: Any) -> Any:
        return None if isinstance(value, float) and not math.isfinite(value) else value

    coefficients = result.tidy().assign(least_squares=result.least_squares).reset_index().to_dict("records")
    facts = "response formula estimand n_rows n_dropped n_outliers converged r_squared scale aliased notes"
    document = {
        "coefficients": [{key: strict(value) for key, value in row.items()} for row in coefficients],
        **{name: strict(getattr(result, name)) for name in facts.split()},
        "predictors": result.input_columns,
        "findings": findings,
        "version": __version__,
    }
    return json.dumps(document, indent=2, allow_nan=False)
