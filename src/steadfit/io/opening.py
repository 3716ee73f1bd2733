"""Tell a file's format from its first bytes, whatever its name."""

from __future__ import annotations

import codecs
import gzip
import io
import os
import shutil
import sys
import tempfile
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from steadfit.errors import DataError, OptionError
from steadfit.io.delimited import Delimited
from steadfit.io.source import Source

_NOT_READ: dict[bytes | tuple[bytes, ...], str] = {
    b"\xd0\xcf\x11\xe0": "an old (.xls) or encrypted workbook. Save it as xlsx or CSV, with no password",
    b"%PDF": "a PDF document. Export the table as CSV or xlsx",
    (b'{"', b'[{"', b"{\n"): "JSON. Export the table as CSV or xlsx",
    (b"<?xml", b"<!DOCTYP"): "a web page or XML. Open it in a spreadsheet, and save it as CSV or xlsx",
    b"\x28\xb5\x2f\xfd": "compressed with zstd. Unpack it, or use gzip",
    b"\xfd7zXZ": "compressed with xz. Unpack it, or use gzip",
    b"BZh91": "compressed with bzip2. Unpack it, or use gzip",
}


def open_source(
    file: str | os.PathLike[str], encoding: str | None, sheet: str | int | None, decimal: str | None
) -> Source:
    """`file` is a path, or - for standard input."""
    name, path = ("Standard input", None) if file == "-" else (os.fspath(file), Path(file).expanduser())
    try:
        if path and path.is_dir():
            return _parquet(path, name)
        opener: Callable[[], IO[bytes]] = (
            (lambda: path.open("rb")) if path and path.is_file() else _Copy(path)
        )
        with opener() as stream:
            magic = stream.read(8)
            if magic.startswith((b"PK\x03\x04", b"PK\x05\x06")):
                from steadfit.io.workbook import Workbook

                return Workbook(stream, name, sheet, decimal)
            if sheet is not None:
                raise OptionError(f"{name} is not a workbook, so it has no sheets. Leave out --sheet.")
            if magic.startswith(b"PAR1") and magic[4:5] in (b"\x15", b""):
                return _parquet(
                    path if path and path.is_file() else pa.py_buffer(magic + stream.read()), name
                )
        for start, what in _NOT_READ.items():
            if magic.startswith(start):
                raise DataError(f"{name} is {what}.")

        @contextmanager
        def reopen() -> Iterator[Any]:
            with opener() as stream:
                yield gzip.GzipFile(fileobj=stream) if magic.startswith(b"\x1f\x8b") else stream

        return Delimited(reopen, name, _codec(encoding or "utf-8"))
    except OSError as error:
        raise DataError(f"Cannot read {name}: {error.strerror}. Check the name and the folder.") from error


def _parquet(source: Any, name: str) -> Source:
    from steadfit.io.parquet import Parquet

    return Parquet(source, name)


def _codec(encoding: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), encoding)  # refuses codecs that are not for text, too
    except LookupError:
        raise OptionError(
            f"--encoding {encoding!r} is not known. Try utf-8, cp1252, latin-1 or utf-16."
        ) from None
    return codecs.lookup(encoding).name


class _Copy:
    """Standard input or a pipe, kept in a nameless temporary file so that it can be read again."""

    def __init__(self, path: Path | None) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115  (closed with this object)
        weakref.finalize(self, self._file.close)
        if path:
            with path.open("rb") as stream:
                shutil.copyfileobj(stream, self._file)
        else:
            shutil.copyfileobj(sys.stdin.buffer, self._file)
        self._file.flush()

    def __call__(self) -> IO[bytes]:
        os.lseek(self._file.fileno(), 0, os.SEEK_SET)
        return open(self._file.fileno(), "rb", closefd=False)
