"""Tell the user what a fit's status and aliased columns mean."""

from __future__ import annotations

import warnings
from collections.abc import Sequence

from steadfit.core.status import Status
from steadfit.errors import SteadfitWarning
from steadfit.fitting.fit import Fit

MOST_NAMED = 10  # columns that one message lists


def aliased_names(fit: Fit, names: Sequence[str]) -> list[str]:
    """The names of the columns that add nothing to those before them."""
    return [name for name, aliased in zip(names, fit.whitening.aliased, strict=True) if aliased]


def warn_about(fit: Fit, names: Sequence[str]) -> None:
    """Warn, at the line that called this function's caller. `names` has one entry per column of X."""
    if not fit.status.converged:
        from sklearn.exceptions import ConvergenceWarning

        warnings.warn(fit.status.value, ConvergenceWarning, stacklevel=3)
    elif fit.status is not Status.CONVERGED:
        warnings.warn(fit.status.value, SteadfitWarning, stacklevel=3)
    if fit.status is not Status.UNDERDETERMINED and (aliased := aliased_names(fit, names)):
        more = f" and {len(aliased) - MOST_NAMED} more" if len(aliased) > MOST_NAMED else ""
        warnings.warn(
            f"Aliased columns: {', '.join(map(repr, aliased[:MOST_NAMED]))}{more}. Each is constant or a "
            "combination of earlier columns, so it is left out of the fit. Predictions are not affected. "
            "Drop these columns to silence this warning.",
            SteadfitWarning,
            stacklevel=3,
        )
