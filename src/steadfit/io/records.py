"""Cut delimited text into pieces that end between rows, so that threads can parse them apart."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from steadfit.errors import DataError

PIECE_BYTES = 2**22  # large enough to outweigh Python's cost per column, small enough to keep threads busy
MAX_ROW_BYTES = 2**24  # a longer row is a quote that was never closed, or no table at all


class Piece(NamedTuple):
    data: bytes
    is_last: bool


class Quotes:
    """Where quoted cells lie. A quote opens one only at the start of a cell: 5" is text."""

    def __init__(self, separator: str) -> None:
        inside = b"[^%s\r\n]" % re.escape(separator.encode())
        cell = rb'(?<!%s)"(?:[^"]*+"")*+[^"]*+"' % inside
        self._closed = re.compile(rb'(?:[^"]*+(?:%s|(?<=%s)"))*+[^"]*+' % (cell, inside))
        one_line = cell.replace(b'[^"]', rb'[^"\r\n]')
        self._sound = re.compile(
            rb'(?:[^"]*+(?:%s(?! *+%s)|%s|(?<=%s)"))*+[^"]*+'
            % (cell, inside.replace(b"[^", b"[^ "), one_line, inside)
        )
        self._outside = re.compile(rb'%s"(?!")' % inside.replace(b"[^", b'[^"'))

    def unclosed(self, data: bytes, end: int) -> int | None:
        """Where the quoted cell that is still open at `end` begins."""
        last = data.rfind(b'"', 0, end)
        if last < 0:
            return None
        # After a lone quote that follows text, no cell is open, so the scan may start there.
        known = self._outside.search(data, max(0, last - 4096), end)
        return self._stop(self._closed, data, known.end() if known else 0, end)

    def runaway(self, data: bytes) -> int | None:
        """Where a stray quote begins, that swallows lines until the end or until some later quote."""
        return self._stop(self._sound, data, 0, len(data))

    @staticmethod
    def _stop(pattern: re.Pattern[bytes], data: bytes, start: int, end: int) -> int | None:
        match = pattern.match(data, start, end)
        return match.end() if match and match.end() < end else None


def pieces(read: Callable[[int], bytes], data: bytes, quotes: Quotes) -> Iterator[Piece]:
    """`data` and then the rest of a stream. The last piece is never small, so it holds any footer whole."""
    unfinished = b""  # the start of a row, which `data` goes on with
    while len(more := read(PIECE_BYTES)) >= PIECE_BYTES:
        if b'"' in unfinished or b'"' in data:
            data, unfinished = unfinished + data, b""
        end = line_start(data, len(data) - 1)  # the last byte may be half of a CR LF
        while (opening := quotes.unclosed(data, end)) is not None:
            end = line_start(data, opening)
        if end:
            yield Piece(b"".join([unfinished, memoryview(data)[:end]]), False)
            unfinished = b""
        unfinished, data = unfinished + data[end:], more
        if len(unfinished) > MAX_ROW_BYTES:
            yield Piece(unfinished, True)
            raise DataError(f"A row is over {MAX_ROW_BYTES // 2**20} MB long. Save the file as a CSV table.")
    yield Piece(unfinished + data + more, True)


def line_start(data: bytes, before: int) -> int:
    feed = data.rfind(b"\n", 0, max(before, 0))
    end = max(feed, data.rfind(b"\r", feed + 1, max(before, 0))) + 1
    return end + (end > 0 and data[end - 1 : end + 1] == b"\r\n")
