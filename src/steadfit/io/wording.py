"""How messages quote the user's text and list rows."""

from __future__ import annotations

from collections.abc import Sequence

MAX_QUOTED = 40  # characters of a cell that a message shows
MAX_LISTED = 5  # examples that a message shows


def quoted(text: str) -> str:
    """`text` in quotes, on one line, with control characters spelt out."""
    return repr(text if len(text) <= MAX_QUOTED else text[: MAX_QUOTED - 3] + "...")


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}" + ("" if n == 1 else "s")


def listed(items: Sequence[str], total: int | None = None, most: int = MAX_LISTED) -> str:
    """The first few of `total` items, and how many more there are."""
    more = (len(items) if total is None else total) - len(items[:most])
    return ", ".join(items[:most]) + (f" and {more:,} more" if more else "")


def by_row(examples: Sequence[tuple[int, str]], total: int | None = None) -> str:
    return listed([f"row {row} ({quoted(text)})" for row, text in examples], total)
