"""The drawing for `paper.py`."""

import numpy as np
from matplotlib.figure import Figure

STYLES = {
    "spectral": {"color": "#0072B2", "marker": "o", "linewidth": 2.2, "zorder": 3},
    "least squares, clean rows": {"color": "black", "linestyle": "--"},
    "least squares": {"color": "#999999", "marker": "."},
    "Huber": {"color": "#D55E00", "marker": "s"},
    "RANSAC": {"color": "#009E73", "marker": "^"},
    "metric MOM, K = d": {"color": "#CC79A7", "marker": "v"},
    "metric MOM, default K": {"color": "#E69F00", "marker": "D"},
}
MEAN, MAXIMUM = 1, 2


def draw(results, folder):
    figure = Figure(figsize=(11, 4), layout="constrained")
    by_d, spread, by_sigma = figure.subplots(1, 3)
    _curves(by_d, results["d"], MEAN)
    by_d.set(title="(a) Mean error against d", xlabel="d", ylabel=r"$\|\hat\beta - \beta^*\|$", yscale="log")
    best = {name: results["d"][name] for name in ("spectral", "least squares, clean rows")}
    _curves(spread, best, MEAN)
    _curves(spread, best, MAXIMUM, alpha=0.4)
    spread.set(title="(b) Mean and maximum (pale)", xlabel="d", ylim=(0, None))
    _curves(by_sigma, results["sigma"], MEAN)
    by_sigma.set(
        title=r"(c) Mean error against $\sigma$, d = 200", xlabel=r"$\sigma$", xscale="log", yscale="log"
    )
    _save(figure, by_d, folder / "paper-figure-1.png")

    figure = Figure(figsize=(11, 4), layout="constrained")
    everyone, mean, maximum = figure.subplots(1, 3)
    curves = {name: points for name, points in results["K"].items() if name != "least squares"}  # no bad rows
    best = {name: curves[name] for name in ("spectral", "least squares, clean rows", "Huber")}
    _curves(everyone, curves, MEAN)
    everyone.set(title="(a) Mean error against K, d = 100", ylabel=r"$\|\hat\beta - \beta^*\|$", yscale="log")
    for axes, column, title in ((mean, MEAN, "(b) Mean, enlarged"), (maximum, MAXIMUM, "(c) Maximum")):
        _curves(axes, best, column)
        axes.set(title=title, ylim=(0, 0.3))
    for axes in figure.axes:
        axes.set(xlabel="K of the spectral fit", xscale="log")
    _save(figure, everyone, folder / "paper-figure-2.png")


def _curves(axes, curves, column, **style):
    for name in (name for name in STYLES if name in curves):
        points = np.array(curves[name])
        axes.plot(points[:, 0], points[:, column], label=name, markersize=4, **STYLES[name], **style)
    axes.grid(alpha=0.25)


def _save(figure, labelled, path):
    figure.legend(*labelled.get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)
    figure.savefig(path, dpi=90)
