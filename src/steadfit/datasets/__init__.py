"""A small real table that ships with the package, for examples."""

from pathlib import Path

__all__ = ["diamonds_path"]


def diamonds_path() -> Path:
    """The path of a CSV file with the prices and attributes of 2,000 diamonds.

    The rows are a random extract, unaltered, of the `diamonds` table of the R package ggplot2 (Hadley
    Wickham and the ggplot2 authors, MIT licence; see `CREDITS.md` beside the file).

    Returns
    -------
    Path
        The columns are `carat`, `cut`, `color`, `clarity`, `depth` and `table` (percentages), `price`
        (US dollars), and `x`, `y` and `z` (millimetres).
    """
    return Path(__file__).with_name("diamonds.csv")
