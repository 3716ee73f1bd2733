"""Find a column by the name that someone typed."""

from __future__ import annotations

import difflib
from collections.abc import Sequence

from steadfit.errors import DataError
from steadfit.io.labels import fold, tidy
from steadfit.io.wording import listed, quoted

MAX_NAMES = 12  # that a message lists


def matching(typed: str, names: Sequence[str]) -> list[str]:
    """The column of that name; failing that, those that differ from it only in case or padding."""
    return [tidy(typed)] if tidy(typed) in names else [name for name in names if fold(name) == fold(typed)]


def find_column(typed: str, names: Sequence[str], file: str) -> str:
    found = matching(typed, names)
    if len(found) == 1:
        return found[0]
    folded = {fold(name): name for name in names}
    near = found or [folded[name] for name in difflib.get_close_matches(fold(typed), folded, 1)]
    if len(names) == 1:
        advice = f"Its only column is {quoted(names[0])}: separate columns by commas, semicolons or tabs."
    elif near:
        advice = f"Did you mean {' or '.join(map(quoted, near))}?"
    else:
        advice = f"Choose from {listed([quoted(name) for name in names], most=MAX_NAMES)}."
    raise DataError(f"{file} has no column {quoted(typed)}. {advice}")
