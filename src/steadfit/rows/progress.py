"""One progress bar for a whole fit, once it keeps someone waiting at a terminal."""

from __future__ import annotations

import multiprocessing
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import timedelta

from steadfit.rows.chunk import Chunk

PATIENCE = 1.0  # seconds before a bar appears; quick fits print nothing
REDRAW = 0.2  # seconds between drawings: alive to the eye, and of no cost to the fit


class _Bar(threading.Thread):
    """Draws from its own thread, so that the clock also runs during a search or a wait for a cluster."""

    def __init__(self) -> None:
        super().__init__(name="steadfit-progress", daemon=True)
        self.finished = threading.Event()
        self.began = time.monotonic()
        self.n_passes = 0
        self.row = 0
        self.n_rows: int | None = None  # None where there is no telling how far a pass has come

    def run(self) -> None:
        if self.finished.wait(PATIENCE):
            return
        from rich.console import Console
        from rich.live import Live
        from rich.progress_bar import ProgressBar
        from rich.table import Table

        console = Console(stderr=True)
        with Live(
            console=console, auto_refresh=False, transient=True, redirect_stdout=False, redirect_stderr=False
        ) as live:
            while not self.finished.is_set():
                line = Table.grid(padding=(0, 1))
                line.add_row(
                    "steadfit",
                    ProgressBar(self.n_rows, self.row, width=24),
                    str(timedelta(seconds=int(time.monotonic() - self.began))),
                    self._place(),
                )
                live.update(line, refresh=True)
                self.finished.wait(REDRAW)

    def _place(self) -> str:
        row = f", row {self.row:,}" if self.row else ""
        return f"pass {self.n_passes}{row}" if self.n_passes else ""


_bar: ContextVar[_Bar | None] = ContextVar("bar", default=None)


def _has_terminal() -> bool:
    """Only the main thread of the main process draws, or parallel fits would write over each other."""
    return (
        threading.current_thread() is threading.main_thread()
        and multiprocessing.parent_process() is None
        and hasattr(sys.stderr, "isatty")
        and sys.stderr.isatty()
    )


@contextmanager
def watched() -> Iterator[None]:
    """Show a bar on standard error if the outermost such block is slow, and erase it at the end."""
    if _bar.get() is not None or not _has_terminal():
        yield
        return
    bar = _Bar()
    bar.start()
    token = _bar.set(bar)
    try:
        yield
    finally:
        _bar.reset(token)
        bar.finished.set()
        bar.join()


def begin_pass(n_rows: int | None = None) -> None:
    if bar := _bar.get():
        bar.n_passes, bar.row, bar.n_rows = bar.n_passes + 1, 0, n_rows


def with_progress(chunks: Iterable[Chunk], n_rows: int | None) -> Iterator[Chunk]:
    """The same chunks, counted as one pass."""
    begin_pass(n_rows)
    bar = _bar.get()
    for chunk in chunks:
        if bar:
            bar.row = chunk.offset
        yield chunk
    if bar:
        bar.row, bar.n_rows = 0, None
