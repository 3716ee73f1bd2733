"""Rewrite the tables of docs/method.md and the README's picture: python benchmarks/accuracy.py [--quick]"""

import argparse
import warnings
from contextlib import nullcontext

import numpy as np
from ablations import ABLATIONS
from matplotlib.figure import Figure
from pages import DOCS, cell, publish, table
from peers import OURS, PEERS
from rich.progress import track
from scenarios import SCENARIOS

PEER_SIZE = (1500, 30, 5)  # rows, columns, runs
ABLATION_SIZES = [(40, 3, 20), (500, 10, 10), (2500, 50, 3), (100_000, 10, 2)]
FIRST_SEED = 5000  # the tests use the seeds from 0
PICTURED = {
    "normal/normal/clean": "Clean rows",
    "student/student/clean": "Heavy tails",
    "tabular/skewed-fan/clean": "Skewed noise",
    "normal/normal/shift 30%": "30% shifted responses",
    "tabular/student/wrong-unit 10%": "10% in the wrong unit",
    "lognormal/skewed/input-code 10%": "10% missing-value codes, skew",
    "correlated/normal/hidden 15%": "15% in a hidden cluster",
    "correlated/student/far-cluster 30%": "30% in a far cluster",
}


def draw(scenario, n, d, runs):
    return [scenario.draw(n, d, FIRST_SEED + run) for run in range(runs)]


def ratio(fit, problems):
    """Root mean square error over that of least squares on the clean rows; NaN if a fit failed."""
    errors = [problem.error(*fit(problem.X, problem.y)[::-1]) for problem in problems]
    return np.linalg.norm(errors) / np.linalg.norm([problem.oracle_error() for problem in problems])


def against_peers(size):
    fits = OURS | PEERS
    results = {}
    for scenario in track(SCENARIOS, "Peers"):
        problems = draw(scenario, *size)
        results[scenario.name] = {name: ratio(fit, problems) for name, fit in fits.items()}
    return results


def without_each_stage(sizes):
    """For each stage, where switching it off costs most."""
    cases, errors = [], {stage: [] for stage in [None, *ABLATIONS]}
    for size, scenario in track([(size, s) for size in sizes for s in SCENARIOS], "Ablations"):
        problems = draw(scenario, *size)
        # Under skew the typical response is not the mean, against which errors are measured.
        for name in list(OURS)[: 1 if "skewed" in scenario.noise else 2]:
            cases.append(f"{scenario.name}, {size[0]:,} x {size[1]}, `{name}`")
            for stage in errors:
                with ABLATIONS.get(stage, nullcontext()):
                    errors[stage].append(ratio(OURS[name], problems))
    full = np.array(errors.pop(None))
    for stage, without in errors.items():
        worst = np.argmax(without / full)
        overall = np.exp(np.mean(np.log(without / full)))
        yield stage, f"{overall:.3f}", cases[worst], cell(full[worst]), cell(without[worst])


def picture(results):
    figure = Figure(figsize=(8.5, 4.2), layout="constrained")
    axes = figure.subplots()
    styles = {"Huber": "s", "RANSAC": "^", "RLM": "D", "lmrob": "P", "SpectralRegressor": "o"}
    shown = [name for name in styles if name in results["normal/normal/clean"]]
    for k, name in enumerate(shown):
        own = name in OURS
        values = [results[scenario][name] for scenario in PICTURED]
        rows = np.arange(len(PICTURED)) + 0.18 * (len(shown) // 2 - k)
        look = {"label": "steadfit", "color": "black", "s": 45} if own else {"label": name, "s": 30}
        axes.scatter(values, rows, marker=styles[name], zorder=2, **look)
    for row in range(0, len(PICTURED), 2):
        axes.axhspan(row - 0.5, row + 0.5, color="0.95", zorder=0)
    axes.axvline(1, color="0.5", linewidth=1, zorder=1)
    axes.set(xscale="log", ylim=(len(PICTURED) - 0.5, -0.5))
    axes.set_xlabel("Error, as a multiple of least squares on the clean rows alone")
    axes.set_yticks(range(len(PICTURED)), PICTURED.values())
    axes.xaxis.set_major_formatter("{x:g}")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper right", ncols=len(shown), frameon=False, reverse=True)
    return figure


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="small problems; prints, and writes nothing")
    quick = parser.parse_args().quick
    warnings.simplefilter("ignore")
    page = None if quick else DOCS / "method.md"
    results = against_peers((200, 3, 1) if quick else PEER_SIZE)
    rows = [[scenario, *map(cell, row.values())] for scenario, row in results.items()]
    publish(page, "peers", table(["Design/noise/attack", *OURS, *PEERS], rows))
    if not quick:
        picture(results).savefig(DOCS / "figures" / "accuracy.png", dpi=110)
    header = ["Switched off", "Error, all cases", "Case that loses most", "With", "Without"]
    publish(page, "ablations", table(header, without_each_stage([(200, 3, 1)] if quick else ABLATION_SIZES)))


if __name__ == "__main__":
    main()
