"""Time steadfit beside its peers, and rewrite the tables and the plot of docs/speed.md.

python benchmarks/speed.py [peers] [inputs] [scaling] [passes]

Run nothing beside it. The peers take about ten minutes, and lmrob needs R's robustbase.
"""

import argparse
import time
import warnings
from functools import partial
from operator import itemgetter

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from pages import DOCS, cell, publish, table
from peers import OURS, PEERS, timed_lmrob
from scenarios import Scenario

from steadfit.fitting.mean import fit_mean
from steadfit.fitting.options import Options
from steadfit.fitting.typical import fit_typical
from steadfit.rows import Chunk, StreamRows

PAGE = DOCS / "speed.md"
SEED = 6000
ROUNDS, PATIENCE = 7, 20  # a job has so many turns, or fewer once it has taken so many seconds
TURN = 0.2  # seconds: a short job repeats, since BLAS threads of the job before it spin on for a while
PROBLEM = Scenario("student", "student", "far-cluster", 0.05)
SIZES = [(500, 10), (2500, 50), (10_000, 200), (100_000, 20), (1_000_000, 50)]
SLOW = {"lmrob": 5e6, "RLM": 5e6}  # cells past which a peer takes many minutes, and is skipped
OTHER_PROBLEMS = [
    Scenario("normal", "normal"),
    Scenario("tabular", "skewed-fan"),
    Scenario("tabular", "student", "wrong-unit", 0.1),
    Scenario("lognormal", "skewed", "input-code", 0.1),
    Scenario("normal", "normal", "shift", 0.3),
    Scenario("correlated", "normal", "hidden", 0.15),
]
LAYOUTS = {"Fortran order": np.asfortranarray, "float32": np.float32, "DataFrame": pd.DataFrame}


def timed(name, X, y):
    """Seconds, and the fit. lmrob is timed inside R."""
    if name == "lmrob":
        return timed_lmrob(X, y)
    began = time.perf_counter()
    line = (OURS | PEERS)[name](X, y)
    return time.perf_counter() - began, line


def best_of(jobs):
    """Each job's quickest run. They take turns, so that a slow spell of the machine falls on all alike."""
    runs = {key: [] for key in jobs}

    def spent(key):
        return sum(seconds for seconds, _ in runs[key])

    for _ in range(ROUNDS):
        for key, job in jobs.items():
            end = min(spent(key) + TURN, PATIENCE)
            while spent(key) < end:
                runs[key].append(timed(*job))
    return {key: min(found, key=itemgetter(0)) for key, found in runs.items()}


def peers():
    rows = []
    for n, d in SIZES:
        problem = PROBLEM.draw(n, d, SEED)
        names = [name for name in OURS | PEERS if n * d <= SLOW.get(name, np.inf)]
        runs = best_of({name: (name, problem.X, problem.y) for name in names})
        found = {
            name: (seconds, problem.error(coef, intercept) / problem.oracle_error())
            for name, (seconds, (intercept, coef)) in runs.items()
        }
        unit = found["SpectralRegressor"][0]
        cells = {name: f"{cell(seconds / unit)} ({cell(error)})" for name, (seconds, error) in found.items()}
        cells["SpectralRegressor"] = f"{1000 * unit:.0f} ms ({cell(found['SpectralRegressor'][1])})"
        rows.append([f"{n:,} x {d}", *(cells.get(name, "not run") for name in OURS | PEERS)])
    return table(["Rows x columns", *OURS, *PEERS], rows)


def inputs():
    columns = []
    for n, d in SIZES[1:]:
        usual = PROBLEM.draw(n, d, SEED)
        others = (scenario.draw(n, d, SEED) for scenario in OTHER_PROBLEMS)
        tables = [(usual.X, usual.y), *((layout(usual.X), usual.y) for layout in LAYOUTS.values())]
        tables += [(problem.X, problem.y) for problem in others]
        runs = best_of({(k, name): (name, *each) for k, each in enumerate(tables) for name in OURS})
        times = np.reshape([seconds for seconds, _ in runs.values()], (len(tables), len(OURS)))
        columns.append([" / ".join(f"{ratio:.1f}" for ratio in each / times[0]) for each in times[1:]])
    names = [*LAYOUTS, *(scenario.name for scenario in OTHER_PROBLEMS)]
    return table(["Input", *(f"{n:,} x {d}" for n, d in SIZES[1:])], zip(names, *columns, strict=True))


def scaling():
    sizes, d = [1000, 10_000, 100_000, 1_000_000, 10_000_000], 20
    problems = {n: PROBLEM.draw(n, d, SEED) for n in sizes}
    times = {}
    for name in OURS | PEERS:
        jobs = {
            n: (name, each.X, each.y)
            for n, each in problems.items()
            if name in OURS or n * d <= SLOW.get(name, 2e7)
        }
        times[name] = [seconds for seconds, _ in best_of(jobs).values()]
    figure = Figure(figsize=(7.5, 4.2), layout="constrained")
    axes = figure.subplots()
    for (name, series), marker in zip(times.items(), "oxvs^DP", strict=False):
        look = {"color": "black", "linestyle": "-" if marker == "o" else ":"} if name in OURS else {}
        axes.loglog(sizes[: len(series)], series, marker=marker, label=name, **look)
    axes.set(xlabel=f"Rows, with {d} columns", ylabel="Seconds")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.yaxis.set_major_formatter("{x:g}")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside right upper", frameon=False)
    figure.savefig(DOCS / "figures" / "scaling.png", dpi=110)
    growth = max(max(np.divide(times[name][1:], times[name][:-1])) for name in OURS)
    return f"Ten times the rows took steadfit at most {growth:.1f} times as long."


def passes():
    def count(pipeline, problem):
        reads = []

        def read():
            yield Chunk(problem.X, problem.y)
            reads.append(1)

        pipeline(StreamRows(read))
        return len(reads)

    pipelines = [partial(fit_mean, options=Options()), fit_typical]
    problems = {scenario.name: scenario.draw(1_000_000, 20, SEED) for scenario in [PROBLEM, *OTHER_PROBLEMS]}
    rows = [[name, *(count(fit, problem) for fit in pipelines)] for name, problem in problems.items()]
    return table(["Problem", *OURS], rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (peers, inputs, scaling, passes)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", default=list(parts), help=f"any of {', '.join(parts)}")
    warnings.simplefilter("ignore")
    for name in parser.parse_args().parts:
        publish(PAGE, name, parts[name]())
