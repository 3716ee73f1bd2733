"""A fit as one HTML page that needs no other file, no network and no script."""

from __future__ import annotations

import base64
import io
import warnings
from collections import Counter
from importlib.metadata import version
from importlib.resources import files
from typing import Any

import jinja2
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.image import imsave
from matplotlib.transforms import Bbox

from steadfit.report.plots import BAD, FAR, KEPT
from steadfit.results.design import Design
from steadfit.results.text import counted, number, p_value, percent, shortened

WORST_ROWS = 20  # more are for --outliers
HEADLINES = 4  # effects that the page puts into words
SIGNIFICANT = 0.05  # matches the 95% intervals beside it
DOTS_PER_INCH = 140  # sharp on a dense screen, and under 1 MB for all four plots
MAX_NOTES = 200  # keeps the page small however many columns the file has


def render(result: Any, design: Design, source: str) -> str:
    """The page for a `steadfit.Result`, with that design, fitted to the table named `source`."""
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(
        number=number, percent=percent, p_value=p_value, counted=counted, text=shortened
    )
    template = environment.from_string((files("steadfit.report") / "page.html").read_text(encoding="utf-8"))
    summary, table = result.summary(), result.tidy().assign(plain=result.least_squares)
    return template.render(
        result=result,
        source=source,
        headlines=_headlines(design, table),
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


def _headlines(design: Design, table: Any) -> list[dict[str, Any]]:
    """The clearest effect of each of a few columns. A transformed or interacting one has no single effect."""
    terms = Counter(
        column
        for _, blocks in design.terms
        for v in {v for b in blocks for v, _ in b}
        for column in design.variables[v].columns
    )
    found: dict[str, dict[str, Any]] = {}
    clear = table[table.p_value < SIGNIFICANT]
    blocks = {name: block for name, (_, _, block) in zip(design.names, design.layout, strict=True)}
    for row in clear.iloc[np.argsort(-clear.statistic.abs().to_numpy(), kind="stable")].itertuples():
        if len(block := blocks.get(row.Index, ())) != 1:
            continue
        variable, against_baseline = design.variables[block[0][0]], block[0][1]
        if variable.code or terms[variable.columns[0]] > 1:
            continue
        effect = {"column": variable.columns[0], "size": row.estimate, "is_date": variable.origin is not None}
        effect["range"] = sorted([abs(row.lower), abs(row.upper)])
        if variable.categorical:
            if not against_baseline or variable.coding.matrix is not None:
                continue
            effect["level"] = row.Index.removeprefix(f"{variable.name}[T.")[:-1]
            effect["baseline"] = variable.levels[variable.coding.baseline]
        found.setdefault(variable.name, effect)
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
