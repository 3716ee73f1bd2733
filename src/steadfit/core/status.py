"""How a solver ended. Solvers return a status; only the estimators turn one into a warning."""

from enum import Enum


class Status(Enum):
    """Each value is what the user reads: a sentence on what happened, then the remedy."""

    CONVERGED = "The fit converged."
    EXACT = (
        "At least half of the rows lie exactly on the fitted plane, so the scale is zero and every other row "
        "is an outlier. If the other rows are data, as with a mostly-zero response, estimate the mean."
    )
    UNDERDETERMINED = (
        "There are no more rows than coefficients, so no row can be checked against the others: this is "
        "minimum-norm least squares. Add rows or drop columns, or fit SpectralRegressor with a penalty."
    )
    UNDERSTATED = (
        "More rows are plainly corrupted than `contamination` allows, and all of them were set aside. Raise "
        "contamination, or leave it at None."
    )
    STALLED = "The fit did not converge. Raise max_iter."
    OVERWHELMED = (
        "Too many blocks hold outliers for the descent to be trusted. Raise n_blocks to at least three times "
        "the number of bad rows, or use screen=True."
    )
    SCATTERED = (
        "Most blocks hold outliers or are too short to fit, so the chosen block is far from the majority of "
        "the rows. Change n_blocks, or use SpectralRegressor."
    )

    @property
    def fact(self) -> str:
        """The first sentence, for readers who cannot act on the remedy."""
        return self.value.partition(". ")[0] + "."

    @property
    def converged(self) -> bool:
        return self not in (Status.STALLED, Status.OVERWHELMED, Status.SCATTERED)
