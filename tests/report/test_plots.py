from io import BytesIO

import numpy as np
import pytest
from matplotlib.figure import Figure
from result_tables import table

import steadfit
from steadfit.api import fit_columns


def spoilt(n):
    frame = table(n)
    frame.loc[n - 3, "y"], frame.loc[n - 5, "x"] = 1e9, -1e9
    return frame


def on_axes(axes, label):
    """Where the points of one kind are drawn, with the panel running from 0 to 1."""
    (points,) = (points for points in axes.collections if points.get_label() == label)
    return axes.transAxes.inverted().transform(axes.transData.transform(points.get_offsets()))


@pytest.mark.parametrize("n", [20, 60_000])
def test_outliers_at_1e9_are_shown_and_leave_room_for_the_rest(n):
    figure = steadfit.fit("y ~ x + z + g", spoilt(n)).plot()
    assert len(figure.axes) == 4
    for axes in figure.axes[:2]:
        kept, bad = on_axes(axes, "kept"), on_axes(axes, "set aside")
        assert len(kept) < 5000
        assert len(bad) >= 2
        assert ((bad > 0) & (bad < 1)).all()
        assert (np.ptp(kept, axis=0) > 0.15).all()


def test_names_are_not_typeset_and_a_notebook_gets_a_picture():
    frame = spoilt(50).rename(columns={"y": r"$\nonsense$", "x": "$x^$"})
    assert fit_columns(r"$\nonsense$", ["$x^$"], frame).plot()._repr_png_().startswith(b"\x89PNG")


@pytest.mark.filterwarnings("ignore::steadfit.SteadfitWarning")
@pytest.mark.filterwarnings("error::UserWarning:matplotlib")
@pytest.mark.parametrize(
    ("formula", "n"), [("y ~ 1", 30), ("y ~ x", 2), ("I(2 * x) ~ x", 30), ("gross ~ x", 30)]
)
def test_degenerate_fits_are_drawn_into_a_given_figure(formula, n):
    frame, figure = table(n).assign(gross=lambda f: np.r_[1.7e308, f["y"][1:]]), Figure()
    assert steadfit.fit(formula, frame).plot(figure) is figure
    figure.savefig(BytesIO(), dpi=30)
