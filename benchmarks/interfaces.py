"""Time each feature through each interface, and rewrite the tables in docs/interfaces.md.

python benchmarks/interfaces.py [features] [targets]

It needs the `dask` and `benchmarks` extras, and 1.5 GB in the temporary folder.
"""

import argparse
import compileall
import io
import os
import pickle
import subprocess
import sys
import tempfile
import timeit
from contextlib import redirect_stderr
from functools import partial
from pathlib import Path

import dask.dataframe
import formulaic
import numpy as np
import pandas as pd
import pyarrow
import pyarrow.csv
import statsmodels.formula.api
from pages import DOCS, publish, table

import steadfit
from steadfit.cli import commands, predict
from steadfit.cli.fit import FitRequest, fit_table, write_outputs
from steadfit.io.table import read_table

PAGE = DOCS / "interfaces.md"
SIZES = {"small": 2_000, "large": 1_400_000}  # the large design is past what a stream holds in memory
N_INPUTS, BATCH_ROWS = 19, 100_000
FEATURES = ["fit", "predict", "summary", "outliers", "plot", "save"]
HUBER = """import sys, pandas, sklearn.linear_model
frame = pandas.read_csv(sys.argv[1])
sklearn.linear_model.HuberRegressor().fit(frame.drop(columns="y"), frame["y"])"""


def seconds(run, repeats=3):
    """The best of a few runs, of which the first pays for imports."""
    return min(timeit.repeat(run, number=1, repeat=repeats))


def numbers(n_rows):
    """Student noise, with 1% of the responses replaced by a code and 1% of one input in the wrong unit."""
    rng = np.random.default_rng(8)
    frame = pd.DataFrame(rng.standard_normal((n_rows, N_INPUTS)) + 5).add_prefix("x")
    frame["y"] = frame.sum(axis=1) + rng.standard_t(3, n_rows)
    frame.loc[::100, "y"] = 9999
    frame.loc[50::100, "x0"] *= 1000
    return frame.round(5)


def standardised(n_rows):
    """Huber's best case, in which it needs few iterations: centred inputs, and only bad responses."""
    rng = np.random.default_rng(8)
    frame = pd.DataFrame(rng.standard_normal((n_rows, N_INPUTS))).add_prefix("x")
    frame["y"] = frame.sum(axis=1) + rng.standard_t(3, n_rows)
    frame.loc[::50, "y"] += 500
    return frame


def flights():
    """The size, categories, gaps and skew of the nycflights13 table."""
    rng, n = np.random.default_rng(8), 336_776
    frame = pd.DataFrame({"dep_delay": rng.lognormal(2, 1.3, n) - 10, "distance": rng.gamma(2, 500, n)})
    frame["air_time"] = 20 + frame.distance / 8 + rng.normal(0, 12, n)
    frame["hour"] = rng.integers(5, 24, n)
    frame["carrier"] = rng.choice(list("ABCDEFGHIJKLMNOP"), n, p=rng.dirichlet(np.ones(16)))
    frame["origin"] = rng.choice(["EWR", "JFK", "LGA"], n)
    frame["arr_delay"] = frame.dep_delay + 0.7 * frame.air_time - 0.09 * frame.distance + rng.gumbel(0, 11, n)
    frame.loc[::36, ["arr_delay", "air_time"]] = np.nan
    return frame


def as_csv(frame, folder):
    pyarrow.csv.write_csv(pyarrow.Table.from_pandas(frame), folder / "table.csv")
    return folder / "table.csv"


class Batches:
    """A file that costs nothing to read."""

    def __init__(self, frame):
        self.frame, self.columns, self.notes = frame, list(frame), []

    def unit(self, name):
        return ""

    def read_cluster_as_labels(self, cluster, other_uses):
        """The frame's columns are typed already."""

    def batches(self, columns):
        chosen = self.frame[list(columns)]
        return (chosen[start : start + BATCH_ROWS] for start in range(0, len(chosen), BATCH_ROWS))


def estimator(frame, folder):
    X, y = frame.drop(columns="y").to_numpy(), frame["y"].to_numpy()
    model = steadfit.SpectralRegressor()
    return {
        "fit": seconds(lambda: model.fit(X, y)),
        "predict": seconds(lambda: model.predict(X)),
        "save": seconds(lambda: (folder / "model.pickle").write_bytes(pickle.dumps(model))),
    }


def library(data, folder):
    result = steadfit.fit("y ~ .", data)
    return {
        "fit": seconds(lambda: steadfit.fit("y ~ .", data), 2),
        "predict": seconds(lambda: dask.compute(result.predict(data))),
        "summary": seconds(lambda: str(result.summary())),
        "outliers": seconds(result.outliers),
        "plot": seconds(lambda: result.plot().savefig(folder / "plot.png"), 2),
        "save": seconds(lambda: result.save(folder / "model.json")),
    }


def stream(frame, folder):
    return library(Batches(frame), folder)


def partitions(frame, folder):
    return library(dask.dataframe.from_pandas(frame, chunksize=BATCH_ROWS).persist(), folder)


def command(frame, folder):
    """The command's own steps, after start-up. The time of each reading of the file is taken off."""
    path = as_csv(frame, folder)
    opened = read_table(path)

    def request(*flags):
        given = commands.fit.make_context("fit", [str(path), "-r", "y", *map(str, flags)]).params
        return FitRequest(reading=commands.split_reading(given), **given)

    def output(flag, name):
        return seconds(partial(write_outputs, request(flag, folder / name), opened, result), 2)

    result = fit_table(request(), opened, None)
    reading = seconds(lambda: read_table(path), 2)
    copying = seconds(lambda: sum(1 for _ in opened.originals()), 2)
    apply = partial(predict.run, folder / "model.json", str(path), folder / "out.csv", "none", 0.95, {})
    with redirect_stderr(io.StringIO()):
        return {
            "fit": seconds(lambda: fit_table(request(), opened, None), 2),
            "summary": seconds(lambda: str(result.summary())),
            "outliers": output("--outliers", "bad.csv") - copying,
            "plot": output("--report", "report.html"),
            "save": output("--save", "model.json"),
            "predict": seconds(apply, 2) - reading - copying,
        }


INTERFACES = {
    "Estimator": estimator,
    "Formula": library,
    "Command": command,
    "Stream": stream,
    "Dask": partitions,
}


def features(folder):
    rows = []
    for n_rows in SIZES.values():
        frame = numbers(n_rows)
        times = [interface(frame, folder) for interface in INTERFACES.values()]
        for feature in FEATURES:
            cells = (f"{max(1000 * each[feature], 1):,.0f}" if feature in each else "" for each in times)
            rows.append([f"{n_rows:,}", feature, *cells])
    return f"Milliseconds on {os.cpu_count()} cores, rounded up to 1.\n\n" + table(
        ["Rows", "Feature", *INTERFACES], rows
    )


def targets(folder):
    compileall.compile_dir(Path(steadfit.__file__).parent, quiet=1)  # as pip does for every package
    frame = flights()
    formula = "arr_delay ~ dep_delay + distance + air_time + hour + carrier + origin"

    def process(*arguments):
        return seconds(partial(subprocess.run, [sys.executable, *arguments], check=True, capture_output=True))

    def by_hand():
        design = formulaic.model_matrix(formula, frame)
        steadfit.SpectralRegressor().fit(design.rhs.iloc[:, 1:], design.lhs.iloc[:, 0])

    def from_csv(kind, rows):
        path = as_csv(rows, folder)
        ours, theirs = process("-m", "steadfit", "fit", path, "-r", "y"), process("-c", HUBER, path)
        return f"1,000,000 x 20 CSV to summary: {kind}", ours, "`read_csv` and `HuberRegressor`", theirs

    summary = (
        "`fit().summary()`: 336,776 flights",
        seconds(lambda: str(steadfit.fit(formula, frame).summary())),
    )
    pairs = [
        from_csv("the table above", numbers(1_000_000)),
        from_csv("standardised, 5 decimals", standardised(1_000_000).round(5)),
        from_csv("standardised, 17 digits", standardised(1_000_000)),
        (*summary, "formulaic's design and `SpectralRegressor`", seconds(by_hand)),
        (
            *summary,
            "statsmodels' formula OLS",
            seconds(lambda: statsmodels.formula.api.ols(formula, frame).fit()),
        ),
    ]
    rows = [
        [job, f"{ours:.2f}", peer, f"{theirs:.2f}", f"{ours / theirs:.2f}"]
        for job, ours, peer, theirs in pairs
    ]
    return table(["Job", "Seconds", "Beside", "Seconds", "Ratio"], rows)


if __name__ == "__main__":
    parts = {"features": features, "targets": targets}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", default=list(parts))
    for name in parser.parse_args().parts:
        with tempfile.TemporaryDirectory() as scratch:
            publish(PAGE, name, parts[name](Path(scratch)))
