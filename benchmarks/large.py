"""Measure peak memory and error on large tables, and rewrite the tables in docs/large-data.md.

python benchmarks/large.py [arrays] [dask] [command] [--rows 10000000] [--group-rows 100000]

It needs Linux or macOS, and 4 GB in the temporary folder. Other sizes are printed, and leave the docs alone.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
import tracemalloc
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from pages import DOCS, publish, table

import steadfit

N_ROWS, GROUP_ROWS, N_COLUMNS = 10_000_000, 100_000, 50
NAMES = [f"x{j}" for j in range(N_COLUMNS)]
ESTIMATORS = ["SpectralRegressor", "MMRegressor"]
PARTS = ["arrays", "dask", "command"]


def rows_between(start, stop, n_rows):
    """Coefficients of 1 and t(3) noise of unit variance. The first tenth is a cluster off the plane."""
    rng = np.random.default_rng(start)
    X = rng.standard_normal((stop - start, N_COLUMNS))
    bad = np.arange(start, stop) < n_rows // 10
    X[bad] += 10 / np.sqrt(N_COLUMNS)
    return X, X.sum(1) + rng.standard_t(3, len(X)) / np.sqrt(3) + 20 * bad


def relative_error(intercept, coef, n_rows):
    return f"{np.linalg.norm([intercept, *(np.array(coef) - 1)]) / np.sqrt(N_COLUMNS / n_rows):.2f}"


def peak_megabytes(usage=None):
    peak = (usage or resource.getrusage(resource.RUSAGE_SELF)).ru_maxrss
    return round(peak * (1 if sys.platform == "darwin" else 1024) / 1e6)


def apart(function, *arguments):
    """Call in a new process. A child starts with its parent's peak memory, so this one must stay small."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def write_parquet(path, n_rows, group_rows):
    import pyarrow
    import pyarrow.parquet

    schema = pyarrow.schema((name, pyarrow.float64()) for name in [*NAMES, "y"])
    with pyarrow.parquet.ParquetWriter(path, schema, use_dictionary=False) as writer:
        for start in range(0, n_rows, group_rows):
            X, y = rows_between(start, min(start + group_rows, n_rows), n_rows)
            writer.write_table(pyarrow.table([*X.T, y], schema=schema))


def in_memory(n_rows):
    import pandas

    X, y = rows_between(0, n_rows, n_rows)
    layouts = {
        "C order": lambda: X,
        "Fortran order": lambda: np.asfortranarray(X),
        "float32": lambda: X.astype(np.float32),
        "DataFrame of one array": lambda: pandas.DataFrame(X),
        "DataFrame of separate columns": lambda: pandas.DataFrame(dict(enumerate(X.T)), copy=False),
    }
    rows = []
    for name, layout in layouts.items():
        given, peaks = layout(), []
        for model in [getattr(steadfit, estimator)() for estimator in ESTIMATORS]:
            tracemalloc.start()
            model.fit(given, y)
            peaks.append(f"{tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB")
            tracemalloc.stop()
        rows.append([name, f"{np.asarray(given).nbytes / 1e6:.0f} MB", *peaks])
    return table(["Input", "Size of X", *(f"`{name}`" for name in ESTIMATORS)], rows)


def on_dask(path, n_rows, estimator):
    import dask.dataframe
    from distributed import Client, LocalCluster

    local = {"host": "127.0.0.1", "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    workers = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": "1GB"}
    with LocalCluster(dashboard_address=None, **local, **workers) as cluster, Client(cluster) as client:
        first = client.run(os.getpid)
        frame = dask.dataframe.read_parquet(path, split_row_groups=True)
        model = getattr(steadfit, estimator)().fit(frame[NAMES], frame["y"])
        flagged = model.outliers_.mean().compute()
        if client.run(os.getpid) != first:
            raise SystemExit("A worker ran out of memory and was restarted.")
        peaks = peak_megabytes(), max(client.run(peak_megabytes).values())
    error = relative_error(model.intercept_, model.coef_, n_rows)
    return [f"`{estimator}`", *(f"{peak} MB" for peak in peaks), error, f"{flagged:.1%}"]


def by_command(path, n_rows, estimand):
    arguments = ["fit", path, "--response", "y", "--estimand", estimand, "--json"]
    with subprocess.Popen([sys.executable, "-m", "steadfit", *arguments], stdout=subprocess.PIPE) as process:
        result = json.load(process.stdout)
        usage = os.wait4(process.pid, 0)[2]
    intercept, *coef = (term["estimate"] for term in result["coefficients"])
    error = relative_error(intercept, coef, n_rows)
    return [estimand, f"{peak_megabytes(usage)} MB", error, f"{result['n_outliers'] / n_rows:.1%}"]


def timed(function, *arguments):
    began = time.perf_counter()
    row = function(*arguments)
    print(f"{row[0]}: {time.perf_counter() - began:.0f} s", file=sys.stderr)
    return row


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; all by default")
    parser.add_argument("--rows", type=int, default=N_ROWS, help="in the file; the arrays get a tenth")
    parser.add_argument("--group-rows", type=int, default=GROUP_ROWS, help="in each of the file's row groups")
    asked = parser.parse_args()
    parts, n_rows = set(asked.parts or PARTS), asked.rows
    if parts - set(PARTS):
        parser.error(f"the parts are {', '.join(PARTS)}")
    page = DOCS / "large-data.md" if (n_rows, asked.group_rows) == (N_ROWS, GROUP_ROWS) else None
    if "arrays" in parts:
        publish(page, "arrays", apart(in_memory, n_rows // 10))
    if parts == {"arrays"}:
        return
    with tempfile.TemporaryDirectory() as folder:
        path, quality = Path(folder, "rows.parquet"), ["Error", "Rows flagged"]
        apart(write_parquet, path, n_rows, asked.group_rows)
        if "dask" in parts:
            rows = [timed(apart, on_dask, path, n_rows, estimator) for estimator in ESTIMATORS]
            publish(
                page, "dask", table(["Estimator", "Client and scheduler", "Larger worker", *quality], rows)
            )
        if "command" in parts:
            rows = [timed(by_command, path, n_rows, estimand) for estimand in ("mean", "typical")]
            publish(page, "command", table(["Estimand", "Peak memory", *quality], rows))


if __name__ == "__main__":
    main()
