"""A progress bar for passes that keep someone waiting at a terminal."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterable, Iterator
from itertools import chain

from steadfit.rows.chunk import Chunk

PATIENCE = 0.5  # seconds before a bar appears; quick passes print nothing


def with_progress(chunks: Iterable[Chunk], n_rows: int | None) -> Iterator[Chunk]:
    """The same chunks. A slow pass draws a bar on standard error, and erases it when done."""
    remaining = iter(chunks)
    deadline = time.monotonic() + PATIENCE
    for chunk in remaining:
        if time.monotonic() > deadline and sys.stderr is not None and sys.stderr.isatty():
            yield from _draw(chain([chunk], remaining), n_rows)
        else:
            yield chunk


def _draw(chunks: Iterable[Chunk], n_rows: int | None) -> Iterator[Chunk]:
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as progress:
        task = progress.add_task("Fitting", total=n_rows)
        for chunk in chunks:
            progress.update(task, completed=chunk.offset, description=f"Fitting: row {chunk.offset:,}")
            yield chunk
