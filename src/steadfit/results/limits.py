"""Sizes past which input is refused, each well above what a regression really needs."""

from steadfit.errors import DataError

MAX_COLUMNS = 2_000  # of a design: memory grows with its square and time with its cube
MAX_FORMULA_CHARACTERS = 50_000  # room to name every one of those columns
MAX_PRODUCTS = 100_000  # that expanding a formula may form, repeats included
MAX_INTERACTION = 10  # variables in one term: coding it looks at every subset
MAX_BASIS = 100  # degree, degrees of freedom or knots of one spline or polynomial
MAX_MODEL_BYTES = 64 * 2**20  # the covariance of MAX_COLUMNS coefficients takes about 45 MB


def require_width(n_columns: int, remedy: str = "Use fewer predictors.") -> None:
    if n_columns > MAX_COLUMNS:
        raise DataError(
            f"The design would have {n_columns:,} columns, and the limit is {MAX_COLUMNS:,}. {remedy}"
        )
