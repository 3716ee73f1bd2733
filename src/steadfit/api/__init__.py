"""Fit from a formula or from column names, and load a saved model."""

from steadfit.api.fitting import fit, fit_columns
from steadfit.api.result import Result, load

__all__ = ["Result", "fit", "fit_columns", "load"]
