"""Text columns as categories. Spellings that differ only in case or padding are one level."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from steadfit.io.numbers import is_missing, plain_spelling
from steadfit.io.source import Arrow
from steadfit.results.names import fold, level_name, tidy
from steadfit.results.text import listed, quoted

MAX_SPELLINGS = 200_000  # past this a column is no category, and is passed on as trimmed text

_CODE = re.compile(r"-?\d+(\.\d+)?")
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d( (?!00:00:00)\d\d:\d\d:\d\d)?")
_WHOLE = re.compile(r"(?<=\d)\.0+$")
_TOTAL = re.compile(
    r"((grand|sub|overall)[- ]?)?(totals?|sum|average|mean|summe|gesamt(summe)?|totale|totaal|somme)\W*", re.I
)
_SUBTOTAL = re.compile(r"(.+ )?(sub-?)?total\W*|(sub-?)?total .+", re.I)


def is_total_label(text: str) -> bool:
    return bool(_TOTAL.fullmatch(text))


def is_average_label(text: str) -> bool:
    return text.lower() in ("average", "mean")


class Spellings:
    """Counts a text column's distinct cells, block by block, until there are too many."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.n_filled = 0

    def add(self, encoded: Arrow) -> None:
        counts = np.bincount(encoded.indices.to_numpy(), minlength=len(encoded.dictionary))
        filled = pc.utf8_length(pc.utf8_trim_whitespace(encoded.dictionary)).to_numpy() > 0
        self.n_filled += int(counts[filled].sum())
        if len(self.counts) <= MAX_SPELLINGS:
            self.counts.update(dict(zip(encoded.dictionary.to_pylist(), counts.tolist(), strict=True)))


class Labels:
    """A text column's levels, each under its most common spelling.

    `codes` says that the labels are numbers: then NA is missing, 1.0 is 1, and the order is numeric.
    """

    def __init__(self, spellings: Spellings, codes: bool) -> None:
        self.n_filled, self.n_levels = spellings.n_filled, len(spellings.counts)
        self.dtype: Any = None
        self._merged: list[list[str]] = []
        self._code: dict[str, int] = {}
        if self.n_levels > MAX_SPELLINGS:
            return
        texts = list(spellings.counts)
        if codes:
            missing = is_missing(plain_spelling(pa.array(texts, pa.string())))
            texts = [text for text, absent in zip(texts, missing, strict=True) if not absent]
        label = {text: _WHOLE.sub("", tidy(text)) if codes else tidy(text) for text in texts}
        groups: dict[str, list[str]] = defaultdict(list)
        for text in sorted(texts, key=lambda text: (-spellings.counts[text], label[text], len(text))):
            if label[text]:
                groups[fold(label[text])].append(text)
        levels = sorted(groups.values(), key=lambda group: _rank(label[group[0]], codes))
        self.n_levels = len(levels)
        self.dtype = pd.CategoricalDtype([label[group[0]] for group in levels], ordered=codes)
        self._merged = [group for group in levels if len(group) > 1]
        self._code = {text: code for code, group in enumerate(levels) for text in group}

    def values(self, encoded: Arrow) -> Any:
        """A block's dictionary-encoded cells as a pandas array."""
        if self.dtype is None:
            texts = pc.utf8_trim_whitespace(encoded.dictionary)
            return pd.array(
                pc.if_else(pc.equal(texts, ""), None, texts).take(encoded.indices), "string[pyarrow]"
            )
        codes = np.array([self._code.get(text, -1) for text in encoded.dictionary.to_pylist()], np.int32)
        return pd.Categorical.from_codes(codes[encoded.indices.to_numpy()], dtype=self.dtype, validate=False)

    def notes(self, name: str) -> list[str]:
        notes = []
        if groups := [" = ".join(map(quoted, group[:4])) for group in self._merged]:
            notes.append(
                f"Column {name}: labels that differ only in case or padding were merged: {listed(groups)}."
            )
        if totals := [quoted(text) for text in self._code if _SUBTOTAL.fullmatch(text)]:
            notes.append(f"Column {name} holds {listed(totals)}. If such rows add up others, delete them.")
        return notes


def are_codes(labels: Iterable[str]) -> bool:
    return all(map(_CODE.fullmatch, labels))


def kind_of_values(levels: Sequence[str]) -> Literal["number", "date"] | None:
    """Whether the levels are all numbers, or all dates, in the one spelling that a fit gives them."""
    if are_codes(levels) and all(level == level_name(float(level)) for level in levels):
        return "number"
    return "date" if all(map(_MOMENT.fullmatch, levels)) else None


def _rank(label: str, codes: bool) -> tuple[float, str]:
    return (float(label) if codes and are_codes([label]) else np.inf), label
