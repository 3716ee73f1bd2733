"""The rivals, each at its default settings, as `PEERS[name](X, y) -> (intercept, coef)`, and `OURS` likewise.

A rival that gives up returns NaN. Warnings are silenced: the problems are meant to break some of them.
"""

import shutil
import subprocess
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.linear_model import HuberRegressor, LinearRegression, RANSACRegressor

from steadfit import MMRegressor, SpectralRegressor

LMROB = """
suppressMessages(library(robustbase))
given <- commandArgs(trailingOnly = TRUE)
shape <- as.integer(given[2:3])
columns <- matrix(readBin(given[1], "double", prod(shape)), nrow = shape[1])
response <- columns[, 1]
inputs <- columns[, -1]
set.seed(0)
warm_up <- lmrob(dist ~ speed, cars)
line <- rep(NA_real_, shape[2])
began <- Sys.time()
try(line <- coef(lmrob(response ~ inputs)), silent = TRUE)
writeBin(c(as.numeric(Sys.time() - began, units = "secs"), unname(line)), given[1])
"""


def fitted(estimator, X, y):
    model = estimator().fit(X, y)
    return model.intercept_, model.coef_


def huber(X, y, fit_intercept=True):
    model = HuberRegressor(fit_intercept=fit_intercept).fit(X, y)
    return model.intercept_, model.coef_


def ransac(X, y, fit_intercept=True):
    inner = LinearRegression(fit_intercept=fit_intercept)
    model = RANSACRegressor(inner, random_state=0).fit(X, y).estimator_
    return model.intercept_, model.coef_


def rlm(X, y):
    """With the bisquare, which resists more than its default loss does."""
    from statsmodels.robust.norms import TukeyBiweight
    from statsmodels.robust.robust_linear_model import RLM

    line = RLM(y, np.column_stack([np.ones(len(y)), X]), M=TukeyBiweight()).fit().params
    return line[0], line[1:]


def timed_lmrob(X, y):
    """The seconds that R spends inside `lmrob`, without starting up or reading the data, and the fit."""
    columns = np.vstack([y, X.T], dtype=float)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "numbers")
        columns.tofile(path)
        command = ["Rscript", "-e", LMROB, path, *map(str, columns.T.shape)]
        subprocess.run(command, check=True, capture_output=True)
        answer = np.fromfile(path)
    return answer[0], (answer[1], answer[2:])


def lmrob(X, y):
    return timed_lmrob(X, y)[1]


def _has_robustbase():
    probe = ["Rscript", "-e", "library(robustbase)"]
    return bool(shutil.which("Rscript")) and not subprocess.run(probe, capture_output=True).returncode


def _attempt(fit, X, y, **options):
    with warnings.catch_warnings(action="ignore"):
        try:
            return fit(X, y, **options)
        except ValueError:
            return np.nan, np.full(X.shape[1], np.nan)


_FITS = {"least squares": partial(fitted, LinearRegression), "Huber": huber, "RANSAC": ransac, "RLM": rlm}
if _has_robustbase():
    _FITS["lmrob"] = lmrob
PEERS = {name: partial(_attempt, fit) for name, fit in _FITS.items()}
OURS = {estimator.__name__: partial(fitted, estimator) for estimator in (SpectralRegressor, MMRegressor)}
