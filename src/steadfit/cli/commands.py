"""The commands' flags and help."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from steadfit import __version__
from steadfit.cli.terminal import exit_codes, quick_imports

_OUTPUT = click.Path(path_type=Path, readable=False)
_READING = [
    click.option("--sheet", metavar="NAME", help="Sheet of a workbook, by name or number."),
    click.option("--encoding", metavar="NAME", help="Text encoding, such as cp1252.  [default: utf-8]"),
    click.option("--decimal", type=click.Choice([".", ","]), help="Decimal mark, where 1,234 is ambiguous."),
    click.option("--dayfirst/--monthfirst", default=None, help="Date order, where 01/02/2024 is ambiguous."),
]


def _reading(command: Callable[..., Any]) -> Callable[..., Any]:
    for option in reversed(_READING):
        command = option(command)
    return command


def split_reading(options: dict[str, Any]) -> dict[str, Any]:
    return {name: options.pop(name) for name in ("sheet", "encoding", "decimal", "dayfirst")}


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, "-V", "--version", prog_name="steadfit")
def main() -> None:
    """Linear regression that typos, missing-value codes and long tails do not throw off.

    \b
    Examples:
      steadfit fit sales.csv --response price --report report.html
      steadfit fit sales.xlsx --response price --save model.json
      steadfit predict model.json new.csv --output predicted.csv

    \b
    Exit codes: 0 done, 2 bad usage, 3 bad data, 4 the fit did not converge.
    """


@main.command(short_help="Fit a model to a file, and name its bad rows.")
@click.argument("file")
@click.option("-r", "--response", metavar="COLUMN", help="Column to explain by the other usable columns.")
@click.option("-f", "--formula", metavar="FORMULA", help="A formula instead: 'price ~ log(area) + city'.")
@click.option("--columns", "--predictors", metavar="A,B", multiple=True, help="Use only these predictors.")
@click.option("--drop", metavar="A,B", multiple=True, help="Leave these columns out.")
@click.option("--categorical", metavar="A,B", multiple=True, help="Treat these numeric codes as categories.")
@click.option(
    "--estimand",
    type=click.Choice(["mean", "typical"], case_sensitive=False),
    default="mean",
    show_default=True,
    help="Fit the average response of the sound rows, or the most typical one.",
)
@click.option("--weights", metavar="COLUMN", help="Column of row weights.")
@click.option(
    "--weight-kind",
    type=click.Choice(["sampling", "frequency"], case_sensitive=False),
    default="sampling",
    show_default=True,
    help="Survey weights, or counts of identical rows.",
)
@click.option("--cluster", metavar="COLUMN", help="Column that groups related rows, for the intervals.")
@click.option("--max-iter", type=click.IntRange(1), metavar="N", help="The most iterations of the solver.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object instead of the summary.")
@click.option("--report", type=_OUTPUT, metavar="OUT.html", help="Write a self-contained page with plots.")
@click.option("--outliers", type=_OUTPUT, metavar="OUT.csv", help="Write the bad rows, with the reasons.")
@click.option("--save", type=_OUTPUT, metavar="MODEL.json", help="Save the model for steadfit predict.")
@_reading
@click.option("--scheduler", metavar="ADDRESS", help="Fit on the Dask cluster with this scheduler.")
def fit(**options: Any) -> None:
    """Fit a model to FILE: CSV, TSV, gzip, xlsx, Parquet (a file or a folder), or - for standard input.

    With --response, text columns are categories and dates are a time trend. Identifiers and free text
    are left out, and the summary names them.

    \b
    Examples:
      steadfit fit sales.csv --response price --report report.html
      steadfit fit sales.csv --response price --drop notes --categorical store --outliers bad.csv
      steadfit fit sales.xlsx --sheet 2024 --formula "log(price) ~ area + city" --save model.json
      cat sales.csv | steadfit fit - --response price --json
    """
    with exit_codes():
        with quick_imports():
            from steadfit.cli.fit import FitRequest, run

        run(FitRequest(reading=split_reading(options), **options))


@main.command(short_help="Add a saved model's predictions to a file.")
@click.argument("model", type=click.Path(path_type=Path, readable=False))
@click.argument("file")
@click.option("-o", "--output", type=_OUTPUT, metavar="OUT", help="A .csv, .tsv, .csv.gz or .parquet file.")
@click.option(
    "--interval",
    type=click.Choice(["prediction", "confidence", "none"], case_sensitive=False),
    default="prediction",
    show_default=True,
    help="The range for a new row's response, or for the fitted value.",
)
@click.option(
    "--level",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    default=0.95,
    show_default=True,
    help="The interval's coverage.",
)
@_reading
def predict(**options: Any) -> None:
    """Print every row of FILE, in order, with the columns fit, lower and upper from MODEL.

    \b
    Examples:
      steadfit predict model.json new.csv --output predicted.csv
      steadfit predict model.json new.xlsx --interval confidence --level 0.9
    """
    with exit_codes():
        with quick_imports():
            from steadfit.cli.predict import run

        run(reading=split_reading(options), **options)
