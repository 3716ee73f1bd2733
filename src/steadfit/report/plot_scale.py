"""An axis that is linear over an ordinary range, and squeezes whatever lies beyond into a shaded margin."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from steadfit.arrays import Array

MARGIN = 0.4  # the length of a squeezed end, as a share of the linear part
TICK_GAP = {"x": 0.11, "y": 0.07}  # the least distance between ticks, as a share of the axis


def squeeze(axes: Axes, which: Literal["x", "y"], low: float, high: float, values: Array) -> None:
    values = values[np.isfinite(values)]
    least, most = values.min(), values.max()
    width = (high - low) or abs(high) or 1.0
    if not most > least or (low - least <= MARGIN * width and most - high <= MARGIN * width):
        return
    # An end that is only a little beyond the range stays linear.
    low = least if low - least <= MARGIN * width else low
    high = most if most - high <= MARGIN * width else high
    width = (high - low) or width
    knee = width / 4
    rates = [MARGIN / _shrunk(beyond / knee) if beyond > 0 else 0.2 for beyond in (low - least, most - high)]

    def forward(x: Any) -> Any:
        under, over = (_shrunk(np.maximum(beyond, 0) / knee) for beyond in (low - x, x - high))
        return (np.clip(x, low, high) - low) / width - rates[0] * under + rates[1] * over

    def inverse(t: Any) -> Any:
        top = (high - low) / width
        under, over = (
            np.expm1(np.expm1(np.clip(s / rate, 0, 6.4)))
            for s, rate in zip((-t, t - top), rates, strict=True)
        )
        return low + np.clip(t, 0, top) * width + knee * (over - under)

    start, stop = forward(least) - 0.05, forward(most) + 0.05
    powers = 10.0 ** np.arange(np.floor(np.log10(max(-least, most))), np.floor(np.log10(knee)), -1)
    inner = [tick for tick in MaxNLocator(4).tick_values(low, high) if low <= tick <= high]
    ticks: list[float] = []
    for tick in [*inner, *(t for t in np.r_[powers, -powers] if least <= t < low or high < t <= most)]:
        if all(abs(forward(tick) - forward(other)) >= TICK_GAP[which] * (stop - start) for other in ticks):
            ticks.append(tick)
    ticks.sort()
    limits = inverse(start), inverse(stop)
    (axes.set_xscale if which == "x" else axes.set_yscale)("function", functions=(forward, inverse))
    (axes.xaxis if which == "x" else axes.yaxis).set_ticks(ticks, [_label(tick) for tick in ticks])
    for edge, end, squeezed in ((low, limits[0], least < low), (high, limits[1], most > high)):
        if squeezed:
            (axes.axvspan if which == "x" else axes.axhspan)(
                edge, end, color="#f3f4f6", zorder=0, linewidth=0
            )
    axes.set(**{f"{which}lim": limits})


def _shrunk(beyond: Any) -> Any:
    """Two logarithms, so that rows a little beyond the range keep some room beside one at 1e9."""
    return np.log1p(np.log1p(beyond))


def _label(tick: float) -> str:
    short = f"{tick:.0e}"
    text = short if abs(tick) >= 1e5 and tick == float(short) else f"{tick + 0.0:.8g}"
    return text.replace("e+0", "e").replace("e+", "e").replace("-", "\N{MINUS SIGN}")
