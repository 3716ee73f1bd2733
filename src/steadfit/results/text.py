"""Users' text and numbers, as they are shown."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable

# Controls, bidirectional overrides, lone surrogates and line separators can all rewrite a terminal.
_UNSAFE = {"Cc", "Cf", "Cs", "Zl", "Zp"}
LONGEST_NAME = 80  # characters of a name or cell that a message repeats
LISTED = 5  # names that a sentence lists before it counts the rest


def printable(text: object) -> str:
    """`text` on one line, with the characters that a terminal would act on written as escapes."""
    return "".join(ascii(c)[1:-1] if unicodedata.category(c) in _UNSAFE else c for c in str(text))


def shortened(text: object, length: int = LONGEST_NAME) -> str:
    """`printable`, with the middle of a long text left out."""
    whole = str(text)
    half = length // 2
    return printable(whole if len(whole) <= length else f"{whole[: half - 1]}...{whole[2 - half :]}")


def quoted(name: object) -> str:
    return f"'{shortened(name)}'"


def listed(items: Iterable[str]) -> str:
    """'a', 'a and b', or 'a, b, c, d, e and 7 more'."""
    words = list(items)
    if len(words) > LISTED + 1:
        words[LISTED:] = [f"{len(words) - LISTED:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def counted(count: int, noun: str = "row") -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def number(value: float) -> str:
    """Four significant digits, or all the digits before the point of an everyday number."""
    if value != value:
        return "n/a"
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e12 else f"{value + 0.0:.4g}"


def p_value(chance: float) -> str:
    return "n/a" if chance != chance else "<0.001" if chance < 0.001 else f"{chance:.3f}"


def percent(share: float) -> str:
    return "under 0.1%" if 0 < share < 0.0005 else f"{share:.1%}"
