"""What `fit` and `load` return."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from steadfit.api.data import column_names, is_table, opened, selected
from steadfit.errors import OptionError
from steadfit.io.atomic import atomic_write
from steadfit.io.model_file import read_model, write_model
from steadfit.results.diagnosis import Diagnosis
from steadfit.results.model import Interval, Model, upper_tail
from steadfit.results.names import find_column
from steadfit.results.summary import Summary
from steadfit.results.text import counted, shortened
from steadfit.results.wald import WaldTest, restrictions, term_rows, wald_test

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Result:
    """A fitted regression. Tables have one row per fitted coefficient, the intercept first.

    Attributes
    ----------
    response, formula, estimand : str
        `formula` is None for a fit from column names.
    input_columns : list of str
        The columns that `predict` needs.
    coef, least_squares : pandas.Series
        The robust coefficients, and those of plain least squares on all rows.
    aliased : list of str
        Columns of the design that were left out because earlier ones determine them.
    n_rows, n_dropped, n_outliers : int
        Rows that entered the fit, rows that could not, and those of the first that it set aside.
    converged : bool
    r_squared : float
        The share of variance that the fit explains, with rows weighted as the fit weighs them.
    scale : float
        For the mean, the standard deviation of the kept residuals. For the typical response, their
        S-estimate of scale.
    notes : list of str
        What was noticed while the file was read.
    """

    def __init__(self, model: Model, diagnosis: Diagnosis | None = None) -> None:
        self._model, self._diagnosis = model, diagnosis
        self.notes: list[str] = []
        facts = model.facts
        self.response, self.formula, self.estimand = facts.response, facts.formula, facts.estimand
        self.n_rows, self.n_dropped, self.n_outliers = facts.n_rows, facts.n_dropped, facts.n_outliers
        self.converged, self.r_squared, self.scale = facts.converged, facts.r_squared, facts.scale
        self.input_columns, self.aliased = list(model.design.kinds), model.aliased
        self.coef = pd.Series(model.coef, model.names, name="estimate", copy=True)
        self.least_squares = pd.Series(model.least_squares, model.names, name="least_squares", copy=True)

    def __repr__(self) -> str:
        rows = f"{counted(self.n_rows)}, {counted(self.n_outliers, 'outlier')}"
        return f"<steadfit.Result: {shortened(self.formula or self.response)} ({self.estimand}; {rows})>"

    def tidy(self, level: float = 0.95) -> pd.DataFrame:
        """The columns estimate, std_error, statistic, p_value, lower and upper, by term."""
        return self._model.tidy(level)

    def confint(self, level: float = 0.95) -> pd.DataFrame:
        """Confidence intervals, as the columns lower and upper."""
        return self.tidy(level).iloc[:, -2:]

    def vcov(self) -> pd.DataFrame:
        """The covariance matrix of the coefficients."""
        root, names = self._model.root, self._model.names
        with np.errstate(all="ignore"):
            return pd.DataFrame(root.T @ root, index=names, columns=names)

    def wald_test(self, hypothesis: Any, value: Any = 0.0) -> WaldTest:
        """Test that a whole term is zero, or that linear restrictions hold.

        Parameters
        ----------
        hypothesis : str, list of str, or array-like of shape (n_restrictions, n_coefficients)
            A term such as ``"cut"``, equations such as ``"x = y, z = 2"``, several of either, or a matrix R.
        value : float or array-like of shape (n_restrictions,)
            The right-hand side q of R b = q.

        Returns
        -------
        WaldTest
            A named tuple of statistic (F), df, df_denominator and p_value.
        """
        return wald_test(self._model, *restrictions(self._model, hypothesis, value))

    def wald_terms(self) -> pd.DataFrame:
        """`wald_test` of each term, given all the others."""
        terms = term_rows(self._model)
        tests = [wald_test(self._model, R, np.zeros(len(R))) for R in terms.values()]
        return pd.DataFrame(tests, index=pd.Index(list(terms), name="term"), columns=WaldTest._fields)

    def summary(self, level: float = 0.95) -> Summary:
        """The coefficients and what the fit found, to print or to show in a notebook."""
        return Summary(self._model, self.notes, level)

    def predict(self, new: Any, interval: Interval = None, level: float = 0.95, **reader_options: Any) -> Any:
        """Predict the response, on the scale on which the formula has it.

        Parameters
        ----------
        new : pandas, Polars or Dask DataFrame, dict or path
            A row with a missing input predicts NaN. A level that the fit never saw is an error.
        interval : {None, "confidence", "prediction"}
            An interval for the fitted value, or for the response of a new clean row.
        level : float

        Returns
        -------
        pandas.DataFrame
            The column fit, then lower and upper, with the index of `new`. A lazy Dask frame for a Dask frame.
        """
        if interval not in (None, "confidence", "prediction"):
            raise OptionError(f"interval must be None, 'confidence' or 'prediction', not {interval!r}.")
        upper_tail(level)
        new = opened(new, reader_options, self._model.design)
        names = column_names(new)
        columns = [find_column(name, names) for name in self.input_columns]
        predict = self._model.predict
        empty = predict(pd.DataFrame(columns=self.input_columns), interval, level)
        if is_table(new):
            return pd.concat(
                [predict(frame[columns], interval, level) for frame in new.batches(columns)] or [empty]
            )
        frame = selected(new, columns)
        if isinstance(frame, pd.DataFrame):
            return predict(frame, interval, level)
        return frame.map_partitions(predict, interval, level, meta=dict(empty.dtypes))

    def outliers(self, top: int | None = None, *, harmless: bool = False) -> pd.DataFrame:
        """The rows that the fit set aside, worst first, under the index of the data.

        Parameters
        ----------
        top : int, optional
            Only this many, which also bounds the memory used.
        harmless : bool
            Go on to list the rows with far inputs that agree with the fit, and were kept.

        Returns
        -------
        pandas.DataFrame
            actual and expected (the response); fault ("response", "input", or "none" for a harmless row);
            cell (the column most likely wrong); reason; residual (in units of `scale`);
            and distance (the robust distance of the inputs).
        """
        if top is not None and not (isinstance(top, Integral) and top >= 0):
            raise OptionError(f"top must be a whole number, zero or more, not {top!r}.")
        return self._rows("outliers").outliers(top, harmless)

    def plot(self, figure: Figure | None = None) -> Figure:
        """Residuals against fitted values, an outlier map, a QQ plot, and the coefficients.

        A notebook shows the figure, and `savefig` writes it. For a window, pass ``pyplot.figure()`` and call
        ``pyplot.show()``.
        """
        from steadfit.report.plots import draw

        return draw(self._model, self._rows("plot").picture(), figure)

    def report(self, path: str | os.PathLike[str], source: str = "the data") -> None:
        """Write one self-contained HTML page: the finding in words, coefficients, plots and the worst rows.

        `source` is what the page calls the table.
        """
        from steadfit.report.page import render

        self._rows("report")
        page = render(self, self._model.design, source)
        with atomic_write(path) as temporary:
            temporary.write_text(page, encoding="utf-8")

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON, without its rows, for `steadfit.load`."""
        write_model(self._model, path)

    def _read_from(self, table: Any, left_out: Sequence[str] = ()) -> Result:
        """Take on what only the file's reader knows: its notes, and the units of the inputs."""
        design = self._model.design
        units = {name: table.unit(name) for name, kind in design.kinds.items() if kind == "number"}
        self._model = replace(self._model, design=replace(design, units=units))
        self.notes = list(dict.fromkeys([*left_out, *table.notes]))
        return self

    def _rows(self, method: str) -> Diagnosis:
        if self._diagnosis is None:
            raise OptionError(f"A model file holds no rows, so {method}() needs the fit itself. Fit again.")
        return self._diagnosis


def load(path: str | os.PathLike[str]) -> Result:
    """Read a model that `Result.save` wrote. No code in the file is run but arithmetic on columns."""
    return Result(read_model(path))
