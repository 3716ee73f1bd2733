"""Numbers as people write them: $1,234.50, 1.234,5, (12), 7%, 3 kg."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from steadfit.arrays import Array, Mask
from steadfit.io.source import Arrow

# Lower case. A run of dashes, dots, stars or question marks is missing too.
MISSING = (
    r"^(na|n/a|n\.a\.?|n\.d\.?|n/d|-?nan|nat|null|none|nil|missing|unknown|not available|<na>|\\n|[-—.*?]*"
    r"|#(n/a|na|nv|div/0!|value!|ref!|name\?|num!|null!))$"
)
CURRENCY = (
    r"[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|RON|RUB|TRY|BRL|MXN"
    r"|ZAR|HKD|SGD|KRW|AED|kr\.?|zł|Kč|R[sp]\.?|Fr\.|[円元원]"
)
_LETTER = r"[a-zA-Z\x{c0}-\x{4ff}]"  # \pL would take RE2 milliseconds to compile, on every call
_SYMBOL = rf"{CURRENCY}|[%‰]|°[CF]?|[km]?g|[kcm]?m[23]?|ml|lbs?|oz|ft|ms|min|kWh?"
_UNIT = rf" ?(?:{_SYMBOL})| {_LETTER}(?:{_LETTER}|/){{0,9}}[23.]?"  # any other word needs a space before it
_NUMBER = (
    rf"^'?(?P<sign>[-+(]?) ?(?P<before>{CURRENCY}|%)? ?(?P<inner_sign>[-+(]?)"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?\.?)(?P<exponent>[eE][-+]?\d+)?"
    rf"(?P<inner_end>[-)]?)(?P<after>{_UNIT})?(?P<end>[-)]?)$"
)
# Accounts write $ - for nothing, and price lists 12.- or 12,- for no cents: neither dash is a minus.
_DASH_FOR_ZERO = {rf"^({CURRENCY}) ?-$|^- ?({CURRENCY})$": r"\1\2 0", r"(\d[.,])[-—]+($| )": r"\10\2"}
_SIGNS = pa.array(["", "+", "-", "()"])


def _digits(decimal: str, thousands: str) -> str:
    """Digits in groups of three, or of two and then three as in India, and an optional fraction."""
    grouped = rf"[1-9]\d{{0,2}}(([{thousands}' ]\d{{3}})+|([{thousands}]\d\d)+[{thousands}]\d{{3}})"
    return rf"^(\d*|{grouped})([{decimal}]\d*)?$"


_DIGITS = {".": _digits(".", ","), ",": _digits(",", ".")}


def matches(texts: Arrow, pattern: str) -> Mask:
    found: Mask = pc.match_substring_regex(texts, pattern).fill_null(False).to_numpy(zero_copy_only=False)
    return found


def plain_spelling(texts: Arrow) -> Arrow:
    """The texts without padding, and with ASCII for typographic signs, spaces and digits."""
    if not pc.all(pc.string_is_ascii(texts)).as_py():
        texts = pc.utf8_normalize(texts, "NFKC")
        texts = pc.replace_substring_regex(texts, r"[\x{2212}\x{2010}-\x{2013}]", "-")
        texts = pc.replace_substring_regex(texts, r"\x{2019}", "'")
        texts = pc.replace_substring_regex(texts, r"\p{Cf}", "")
    texts = pc.utf8_trim(texts, " \t\r\n\0")
    return pc.replace_substring_regex(texts, r"\s\s+", " ")


def is_missing(texts: Arrow) -> Mask:
    return matches(pc.ascii_lower(texts), MISSING)


def parse_numbers(texts: Arrow) -> tuple[Array, Array, Arrow]:
    """Each text's value with a decimal point and with a decimal comma (NaN if it has none), and its unit."""
    for dash, zero in _DASH_FOR_ZERO.items():
        texts = pc.replace_substring_regex(texts, dash, zero)
    likely = matches(texts, _NUMBER)  # much quicker than taking a text apart
    if not likely.any():
        return np.full(len(texts), np.nan), np.full(len(texts), np.nan), pa.repeat("", len(texts))
    parts = pc.extract_regex(pc.if_else(likely, texts, None), _NUMBER)
    part = {field.name: column for field, column in zip(parts.type, parts.flatten(), strict=True)}
    signs = pc.binary_join_element_wise(part["sign"], part["inner_sign"], part["inner_end"], part["end"], "")
    sign = np.array([1, 1, -1, -1, np.nan])[pc.index_in(signs, _SIGNS).fill_null(len(_SIGNS)).to_numpy()]
    unit = pc.utf8_trim_whitespace(pc.binary_join_element_wise(part["before"], part["after"], ""))
    point, comma = (sign * _magnitude(part["digits"], part["exponent"], decimal) for decimal in ".,")
    return point, comma, unit.fill_null("")


def _magnitude(digits: Arrow, exponent: Arrow, decimal: str) -> Array:
    digits = pc.if_else(matches(digits, _DIGITS[decimal]), digits, None)
    for thousands in ".,' ".replace(decimal, ""):
        digits = pc.replace_substring(digits, thousands, "")
    text = pc.binary_join_element_wise(pc.replace_substring(digits, decimal, "."), exponent, "")
    values = text.cast(pa.float64()).to_numpy(zero_copy_only=False)
    return np.where(np.isfinite(values), values, np.nan)
