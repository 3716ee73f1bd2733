"""A fit on one page, for a terminal or a notebook."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from html import escape
from math import isnan

from steadfit.results.model import Model
from steadfit.results.text import counted, number, p_value, printable, shortened

WIDTH = 100  # characters at which sentences wrap
TERM_WIDTH = 48  # characters of a term's name in the table


class Summary:
    """Print it, or leave it as the last line of a notebook cell.

    Attributes
    ----------
    findings : list of str
        What the fit found, in plain sentences.
    notes : list of str
        What was noticed while the file was read.
    """

    def __init__(self, model: Model, notes: Sequence[str], level: float) -> None:
        facts = model.facts
        self.findings, self.notes = list(map(printable, facts.findings)), list(map(printable, notes))
        self._title = (
            f"Robust regression ({facts.estimand}): {shortened(facts.formula or facts.response, 200)}"
        )
        r_squared = "n/a" if isnan(facts.r_squared) else f"{facts.r_squared:.3f}"
        self._figures = (
            f"{counted(facts.n_rows)}, {facts.n_dropped:,} dropped, {counted(facts.n_outliers, 'outlier')}; "
            f"robust R-squared {r_squared}, residual scale {number(facts.scale)}"
        )
        bounds = [f"{side} {100 * level:g}%" for side in ("lower", "upper")]
        self._header = ["term", "estimate", "std error", *bounds, "p-value", "least squares"]
        table = model.tidy(level).assign(plain=model.least_squares)
        self._rows = [
            [
                shortened(row.Index, TERM_WIDTH),
                *map(number, (row.estimate, row.std_error, row.lower, row.upper)),
                p_value(row.p_value),
                number(row.plain),
            ]
            for row in table.itertuples()
        ]

    def __repr__(self) -> str:
        rows = [self._header, *self._rows]
        first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
        table = ["  ".join([term.ljust(first), *map(str.rjust, cells, widths)]) for term, *cells in rows]
        table.insert(1, "-" * len(table[0]))
        sentences = [
            textwrap.fill(
                sentence, WIDTH, initial_indent="- ", subsequent_indent="  ", break_on_hyphens=False
            )
            for sentence in self.findings + self.notes
        ]
        return "\n".join([self._title, self._figures, "", *table, "", *sentences])

    def _repr_html_(self) -> str:
        def cells(tag: str, texts: Sequence[str]) -> str:
            return "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts)

        body = "".join(
            f'<tr><th style="text-align:left">{escape(term)}</th>{cells("td", rest)}</tr>'
            for term, *rest in self._rows
        )
        return (  # the classes keep a notebook from typesetting whatever lies between two dollar signs
            '<div class="tex2jax_ignore mathjax_ignore">'
            f"<p>{cells('strong', [self._title])}<br>{escape(self._figures)}</p>"
            '<table style="text-align:right">'
            f"<thead><tr>{cells('th', self._header)}</tr></thead><tbody>{body}</tbody></table>"
            f"<ul>{cells('li', self.findings + self.notes)}</ul></div>"
        )
