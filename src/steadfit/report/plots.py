"""Four diagnostic plots. Axes are linear over the ordinary rows and squeezed beyond, so 1e9 hides nothing."""

from __future__ import annotations

from io import BytesIO
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import ndtri

from steadfit.arrays import Array
from steadfit.report.plot_scale import squeeze
from steadfit.results.diagnosis import Picture
from steadfit.results.model import Model
from steadfit.results.text import shortened

KEPT, BAD, FAR, GUIDE = "#2b6cb0", "#d1495b", "#2a9d6f", "#8a8f98"
MOST_TERMS = 20  # that one panel can label
LOUDEST = 20  # rows that are drawn in full, however crowded the panel
ORDINARY = 4.0  # standard deviations over which a residual axis is linear


class _Figure(Figure):
    def _repr_png_(self) -> bytes:
        """A notebook shows a figure made without pyplot only if it can draw itself."""
        self.savefig(buffer := BytesIO(), format="png")
        return buffer.getvalue()


def draw(model: Model, picture: Picture, figure: Figure | None = None) -> Figure:
    figure = _Figure() if figure is None else figure
    figure.set_size_inches(11, 8.5)
    figure.set_layout_engine("constrained")
    (fitted, outlier_map), (qq, coefficients) = figure.subplots(2, 2)
    with np.errstate(all="ignore"):
        _residuals(fitted, picture, model.facts.response)
        _outlier_map(outlier_map, picture)
        _qq(qq, picture)
        _coefficients(coefficients, model)
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
        axes.tick_params(labelsize=9)
    thinned = len(picture.points) < model.facts.n_rows
    remarks = [f"A sample of the {model.facts.n_rows:,} rows, with the worst."] * thinned
    title = " ".join(remarks + ["Shaded margins are squeezed."] * any(axes.patches for axes in figure.axes))
    figure.legend(
        *fitted.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False, title=title
    )
    return figure


def _scatter(axes: Axes, picture: Picture, x: Array, rows: Any = slice(None)) -> None:
    """Standardised residuals against x, coloured by what the fit made of each row."""
    points = picture.points[rows]
    bad, residual = points["bad"].to_numpy(), points["residual"].to_numpy()
    far = ~bad & (points["distance"].to_numpy() > picture.far)
    severity, size = points["severity"].to_numpy(), float(np.clip(300 / np.sqrt(len(points) + 1), 6, 36))
    groups = [
        (~bad & ~far, KEPT, "o", "kept"),
        (far, FAR, "D", "far but harmless"),
        (bad, BAD, "X", "set aside"),
    ]
    for group, colour, marker, label in groups:
        if (count := group.sum()) > 0:
            crowded = count > 300
            # In a crowd, a row that stands alone must still catch the eye.
            faint = crowded & (severity[group] < np.sort(severity)[-LOUDEST:].min())
            style: dict[str, Any] = {
                "alpha": np.where(faint, 0.45, 0.9),
                "rasterized": crowded,
                "marker": marker,
            }
            area = np.where(faint | (colour == KEPT), size, max(size, 24))
            axes.scatter(x[group], residual[group], area, colour, linewidths=0, label=label, **style)
    reach = max(ORDINARY, *np.quantile(np.abs(np.r_[0, residual[~bad]]), [0.99]))
    squeeze(axes, "y", -reach, reach, np.r_[residual, -ORDINARY / 2, ORDINARY / 2])
    axes.set_ylabel("residual (standard deviations)")


def _ordinary(picture: Picture, values: Array) -> tuple[float, float]:
    usual = values[~picture.points["bad"] & (picture.points["distance"] <= picture.far)]
    return (float(usual.min()), float(usual.max())) if len(usual) else (0.0, 1.0)


def _residuals(axes: Axes, picture: Picture, response: str) -> None:
    fitted = np.clip(np.nan_to_num(picture.points["expected"].to_numpy()), -1e120, 1e120)
    axes.axhline(0, color=GUIDE, linewidth=0.8)
    _scatter(axes, picture, fitted)
    squeeze(axes, "x", *_ordinary(picture, fitted), fitted)
    axes.set_title("Residuals against fitted values")
    axes.set_xlabel(f"fitted {shortened(response, 40)}", parse_math=False)


def _outlier_map(axes: Axes, picture: Picture) -> None:
    distance = picture.points["distance"].to_numpy()
    axes.axhline(0, color=GUIDE, linewidth=0.8)
    axes.axvline(picture.far, color=GUIDE, linewidth=0.8, linestyle="--")
    _scatter(axes, picture, distance)
    squeeze(axes, "x", 0, 1.5 * picture.far, np.r_[distance, 0, picture.far])
    axes.set(title="Outlier map", xlabel="robust distance of the inputs (far beyond the dashed line)")


def _qq(axes: Axes, picture: Picture) -> None:
    sampled = picture.points["sampled"].to_numpy()
    residual = picture.points["residual"].to_numpy()[sampled]
    kept = ~picture.points["bad"].to_numpy()[sampled]
    # The kept rows are ranked among themselves: otherwise outliers would bend the line of a normal sample.
    scores = ndtri((np.argsort(np.argsort(residual[kept])) + 0.5) / kept.sum())
    _scatter(axes, Picture(picture.points[sampled][kept], np.inf), scores)  # far rows would hide the rest
    ends = np.linspace(scores.min(initial=-2), scores.max(initial=2))
    axes.plot(ends, ends, color=GUIDE, linewidth=0.8)
    axes.set(title="Kept residuals against the normal law", xlabel="normal quantile")


def _coefficients(axes: Axes, model: Model) -> None:
    """Each in units of its own standard error, so that all fit one axis and 0 means no effect."""
    table = model.tidy(0.95).assign(plain=model.least_squares)
    table = table.iloc[int(model.design.intercept and len(table) > 1) :]
    shown = table.iloc[np.sort(np.argsort(-table["statistic"].abs().to_numpy())[:MOST_TERMS])]
    fallback = shown["estimate"].abs().replace(0, 1)
    exact = not (shown["std_error"] > 1e-9 * fallback).all()
    unit = (fallback if exact else shown["std_error"]).to_numpy()
    estimate, lower, upper, plain = (
        shown[name].to_numpy() / unit for name in ("estimate", "lower", "upper", "plain")
    )
    place = np.arange(len(shown))
    axes.axvline(0, color=GUIDE, linewidth=0.8)
    axes.hlines(place, lower, upper, color=KEPT, linewidth=2)
    axes.plot(estimate, place, "o", color=KEPT, markersize=5, label="robust, with 95% interval")
    axes.plot(np.clip(plain, -1e120, 1e120), place, "s", color=BAD, fillstyle="none", label="least squares")
    robust = np.nan_to_num(np.r_[lower, upper, estimate, 0])
    reach = max(10 * ORDINARY, 3 * float(np.median(np.abs(robust))))
    low, high = np.clip([robust.min(), robust.max()], -reach, reach)
    squeeze(axes, "x", low, high, np.r_[robust, np.clip(np.nan_to_num(plain), -1e120, 1e120)])
    axes.set_yticks(place, [shortened(name, 26) for name in shown.index], parse_math=False)
    axes.set_ylim(len(shown) - 0.5, -0.5 - max(0.5, len(shown) / 10))
    axes.grid(axis="y", color="#eceef1")
    axes.set_axisbelow(True)
    axes.legend(fontsize=8, framealpha=1, edgecolor="none", ncols=2, loc="upper center", borderaxespad=0)
    strongest = f" (the {MOST_TERMS} strongest of {len(table):,})" if len(shown) < len(table) else ""
    axes.set_title(f"Coefficients{strongest}")
    axes.set_xlabel("coefficient / " + ("size of the robust one" if exact else "its robust standard error"))
