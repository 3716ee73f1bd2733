"""A fit as one HTML page that needs no other file, no network and no script."""

from __future__ import annotations

import base64
import io
import warnings
from collections.abc import Collection
from importlib.metadata import version
from importlib.resources import files
from typing import Any

import jinja2
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.image import imsave
from matplotlib.transforms import Bbox

from steadfit.report.plots import BAD, FAR, KEPT
from steadfit.results.text import counted, number, percent, shortened

WORST_ROWS = 20  # more are for --outliers
HEADLINES = 4  # effects that the page puts into words
SIGNIFICANT = 0.05  # matches the 95% intervals beside it
DOTS_PER_INCH = 140  # sharp on a dense screen, and under 1 MB for all four plots
MAX_NOTES = 200  # keeps the page small however many columns the file has


def render(result: Any, source: str, dates: Collection[str] = ()) -> str:
    """The page for a `steadfit.Result`, fitted to the file named `source`, whose date columns are `dates`."""
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(number=number, percent=percent, counted=counted, text=shortened)
    template = environment.from_string((files("steadfit.report") / "page.html").read_text(encoding="utf-8"))
    summary, table = result.summary(), result.tidy().assign(plain=result.least_squares)
    return template.render(
        result=result,
        source=source,
        dates=dates,
        headlines=_headlines(result.input_columns, table),
        findings=summary.findings,
        notes=summary.notes[:MAX_NOTES],
        n_notes=len(summary.notes),
        coefficients=list(table.itertuples()),
        significant=SIGNIFICANT,
        worst=list(result.outliers(WORST_ROWS).itertuples()),
        panels=_panels(result.plot()),
        colours={"kept": KEPT, "bad": BAD, "far": FAR},
        version=version("steadfit"),
    )


def _headlines(inputs: Collection[str], table: Any) -> list[dict[str, Any]]:
    """The clearest effect of each of a few columns. One that interacts has no single effect."""

    def split(term: str) -> tuple[str, str]:
        column, _, level = (term, "", "") if term in inputs else term.partition("[T.")
        return ("", "") if column not in inputs or "]:" in level else (column, level[:-1])

    compound = " ".join(term for term in table.index if term != "Intercept" and not split(term)[0])
    clear = table[table.p_value < SIGNIFICANT]
    found: dict[str, dict[str, Any]] = {}
    for row in clear.iloc[np.argsort(-clear.statistic.abs().to_numpy(), kind="stable")].itertuples():
        column, level = split(row.Index)
        if column and column not in compound:
            low, high = sorted([abs(row.lower), abs(row.upper)])
            found.setdefault(
                column, {"column": column, "level": level, "size": row.estimate, "range": (low, high)}
            )
    return list(found.values())[:HEADLINES]


def _panels(figure: Any) -> list[str]:
    """Each plot as its own PNG, in base64, so that a phone can stack them."""
    figure.set_dpi(DOTS_PER_INCH)
    figure.legends.clear()  # the page has its own
    canvas: Any = FigureCanvasAgg(figure)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the table above the plots has the names
        canvas.draw()
        boxes = [axes.get_tightbbox(canvas.get_renderer()) for axes in figure.axes]
    pixels = np.asarray(canvas.buffer_rgba())[::-1, :, :3]
    panels = []
    for i in range(len(boxes)):
        across, down = Bbox.union(boxes[i % 2 :: 2]).padded(4), Bbox.union(boxes[i - i % 2 :][:2]).padded(4)
        crop = pixels[max(0, int(down.y0)) : int(down.y1), max(0, int(across.x0)) : int(across.x1)]
        imsave(
            picture := io.BytesIO(),
            np.ascontiguousarray(crop[::-1]),
            format="png",
            metadata={"Software": "steadfit"},
        )
        panels.append(base64.b64encode(picture.getvalue()).decode())
    return panels
