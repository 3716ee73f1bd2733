"""Dates as people write them: 2024-01-31, 31/01/2024, 1/31/24 2:30 PM, 31 Jan 2024, January 2024."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from steadfit.io.numbers import matches
from steadfit.io.source import Arrow

Dates: TypeAlias = NDArray[np.datetime64]

DATE_TYPE = "datetime64[us]"  # nanoseconds would end in 2262, and 9999-12-31 is a common code
CENTURY_PIVOT = 69  # POSIX reads the years 69 to 99 as 19xx, and the rest as 20xx

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_NAME = rf"(?P<name>{'|'.join(_MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_DAY, _MONTH, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?P<month>\d\d?)", r"(?P<year>\d{4}|\d\d)"
_FULL_YEAR = r"(?P<year>(?:19|20)\d\d)"
_TIME = (
    r"(?:(?:t|,? )(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))? ?(?P<half>[ap]\.? ?m\.?)?"
    r" ?(?:z|utc|gmt)?(?:(?P<zone>[-+])(?P<zone_hour>\d\d):?(?P<zone_minute>\d\d)?)?)?"
)
_SURE = [
    rf"(?P<year>\d{{4}})[-/.年년] ?{_MONTH}[-/.月월] ?{_DAY}[.日일]?",
    rf"{_DAY}\.?[- /]?{_NAME}[- /,]? ?{_YEAR}",
    rf"{_NAME}[- /]{_DAY}[- /,] ?{_YEAR}",
    rf"{_FULL_YEAR}[-/](?P<month>\d\d)",
    rf"{_MONTH}[-/]{_FULL_YEAR}",
    rf"{_NAME}[- /]{_FULL_YEAR}",
    rf"{_NAME}-(?P<year>\d\d)",  # how Excel shows a month; its day without a year is 24-Jan
]
# Written here with the day first. With dots and a short year, two digits each keep out versions like 1.2.10.
_EITHER_ORDER = [
    rf"{_DAY}[-/]{_MONTH}[-/]{_YEAR}",
    rf"{_DAY}\. ?{_MONTH}\. ?(?P<year>\d{{4}})\.?",
    r"(?P<day>\d\d)\.(?P<month>\d\d)\.(?P<year>\d\d)",
]
_LIKELY = rf"^(\d{{1,4}}[-/.年년]|{_WEEKDAY}(\d\w*[ ]?)?({'|'.join(_MONTHS)}))"


def parse_dates(texts: Arrow) -> tuple[Dates, Dates]:
    """Each text's date with the day first and with the month first (NaT if it has none), in UTC if zoned."""
    day_first = np.full(len(texts), "NaT", DATE_TYPE)
    month_first = day_first.copy()
    texts = pc.ascii_lower(texts)
    left = np.flatnonzero(matches(texts, _LIKELY))
    for pattern in _SURE + _EITHER_ORDER:
        if not len(left):
            break
        pattern_with_time = f"^{_WEEKDAY}{pattern}{_TIME}$"
        found = matches(texts.take(left), pattern_with_time)
        here, left = left[found], left[~found]
        if len(here):
            field = _fields(pc.extract_regex(texts.take(here), pattern_with_time))
            day, month = field.get("day", 1), field["month"]
            day_first[here] = _moment(field, month, day)
            month_first[here] = day_first[here] if pattern in _SURE else _moment(field, day, month)
    return day_first, month_first


def _fields(parts: Arrow) -> dict[str, Any]:
    """The parts of matched dates as numbers, with 0 for those left out."""
    text = {field.name: column for field, column in zip(parts.type, parts.flatten(), strict=True)}
    field = {
        name: pc.utf8_lpad(column, 1, "0").cast(pa.float64()).to_numpy()
        for name, column in text.items()
        if name not in ("name", "half", "zone")
    }
    if "name" in text:
        field["month"] = pc.index_in(text["name"], pa.array(_MONTHS)).to_numpy() + 1
    century = np.where(field["year"] < CENTURY_PIVOT, 2000, 1900)
    field["year"] = field["year"] + century * (pc.utf8_length(text["year"]).to_numpy() == 2)
    twelve_hour = field["hour"] % 12 + 12 * matches(text["half"], "p")
    field["hour"] = np.where(matches(text["half"], "m"), twelve_hour, field["hour"])
    field["zone"] = np.where(matches(text["zone"], "-"), -1, 1)
    return field


def _moment(field: dict[str, Any], month: Any, day: Any) -> Dates:
    first = ((field["year"] - 1970) * 12 + month - 1).astype(np.int64).astype("datetime64[M]")
    date = first + np.asarray(day - 1, np.int64).astype("timedelta64[D]")
    real = (month >= 1) & (month <= 12) & (date.astype(first.dtype) == first)
    real &= (field["hour"] <= 24) & (field["minute"] < 60) & (field["second"] < 61)
    offset = field["zone"] * (60 * field["zone_hour"] + field["zone_minute"])
    seconds = 60 * (60 * field["hour"] + field["minute"] - offset) + field["second"]
    moment = date + np.round(1e6 * seconds).astype(np.int64).astype("timedelta64[us]")
    return np.where(real, moment, np.datetime64("NaT", "us"))
