"""The names of columns and levels, and which spellings of one are the same."""

from __future__ import annotations

import difflib
import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from steadfit.errors import DataError
from steadfit.results.text import listed, quoted

_INVISIBLE = dict.fromkeys([0, 0xAD, 0x200B, 0x200E, 0x200F, 0xFEFF])


def level_name(value: Any) -> str:
    """One spelling of a level, so that 2 from a frame, 2.0 from a file and the text "2" are the same."""
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    return str(value).removesuffix(" 00:00:00") if isinstance(value, pd.Timestamp) else str(value)


def tidy(text: str) -> str:
    """A label or a column's name without padding, and with its accents composed."""
    return " ".join(unicodedata.normalize("NFC", text).translate(_INVISIBLE).split())


def fold(text: str) -> str:
    """What two spellings of one label, or of one column's name, have in common."""
    return unicodedata.normalize("NFKC", tidy(text)).casefold()


def nearest(name: str, names: Sequence[str]) -> str:
    """A sentence that offers the closest of `names`, or else lists them."""
    by_fold = {fold(other)[:200]: other for other in names}
    if close := difflib.get_close_matches(fold(name)[:200], by_fold, n=1, cutoff=0.5):
        return f"Did you mean {quoted(by_fold[close[0]])}?"
    return f"Choose from {listed(map(quoted, names))}."


def find_column(name: str, columns: Sequence[str], *, exact: bool = False) -> str:
    """The column of that name or, unless `exact`, the one that differs from it only in case or padding."""
    found = [column for column in columns if column == name]
    if not found and not exact:
        found = [column for column in columns if fold(column) == fold(name)]
    if not found:
        raise DataError(f"There is no column {quoted(name)}. {nearest(name, columns)}")
    if len(found) > 1:
        raise DataError(f"{len(found)} columns are named {quoted(name)}. Rename or drop all but one.")
    return found[0]
