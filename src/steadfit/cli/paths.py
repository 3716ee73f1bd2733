"""Check where the results will go, before any work is done."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import combinations
from pathlib import Path
from typing import TextIO

from steadfit.errors import OptionError
from steadfit.io.atomic import check_writable
from steadfit.results.text import listed

_TABLE = (".csv", ".tsv", ".csv.gz", ".parquet")
_WRITTEN_AS = {"--report": (".html",), "--save": (".json",), "--outliers": _TABLE, "--output": _TABLE}
# A file under such a name would not open. Names that promise no format, such as out.txt, are free.
_FORMATS = re.compile(r"\.(html|json|parquet|pdf|png|docx|xlsx?|ods|zip|bz2|xz|zst)", re.I)


def check_outputs(inputs: Sequence[str | Path], outputs: Mapping[str, Path | None]) -> None:
    """`outputs` maps each flag to its path. None may be an input, lie in one, or be another output."""
    targets = {flag: Path(os.path.realpath(path.expanduser())) for flag, path in outputs.items() if path}
    for flag, target in targets.items():
        if outputs[flag] == Path("-") or _is_stream(target, sys.stdout) or _is_stream(target, sys.stderr):
            raise OptionError(f"{flag} needs a file of its own, apart from standard output. Name one.")
        if any(_overwrites(target, source) for source in inputs):
            raise OptionError(f"{flag} {outputs[flag]} would overwrite the input. Choose another path.")
        if _FORMATS.fullmatch(target.suffix) and target.suffix.lower() not in _WRITTEN_AS[flag]:
            raise OptionError(f"{flag} cannot write {target.suffix}. It writes {listed(_WRITTEN_AS[flag])}.")
        check_writable(outputs[flag] or target)
    for one, other in combinations(targets, 2):
        if targets[one] == targets[other]:
            raise OptionError(f"{one} and {other} name the same file. Give each its own.")


def _is_stream(target: Path, stream: TextIO) -> bool:
    with suppress(OSError):
        return os.path.samestat(os.fstat(stream.fileno()), target.stat())
    return False


def _overwrites(target: Path, source: str | Path) -> bool:
    if source == "-":
        return _is_stream(target, sys.stdin)
    with suppress(OSError):  # what does not exist is not overwritten
        folder = Path(source).expanduser().resolve()
        if folder in target.parents:  # a Parquet folder, whose next reader would take a new part for data
            from steadfit.io.parquet import is_parquet

            return is_parquet(target)
        return target.samefile(folder)
    return False
