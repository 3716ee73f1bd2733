"""The progress bar and Ctrl-C, on a pseudo-terminal."""

import os
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, redirect_stderr, suppress
from itertools import count

import dask
import dask.array as da
import pytest
from back_ends import corrupted
from threadpoolctl import threadpool_info, threadpool_limits

from steadfit import MMRegressor
from steadfit.fitting.typical import fit_typical
from steadfit.rows import Chunk, StreamRows, progress

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal and POSIX signals")
SHOW_CURSOR, ERASE_LINE = b"\x1b[?25h", b"\x1b[2K"


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setattr(progress, "PATIENCE", 0.05)
    monkeypatch.setattr(progress, "REDRAW", 0.005)


@contextmanager
def terminal():
    """Standard error is a terminal; yields the bytes written to it so far."""
    (screen, device), written = os.openpty(), bytearray()

    def read():
        with suppress(OSError):  # Linux's way of saying that the other end is closed
            while piece := os.read(screen, 4096):
                written.extend(piece)

    reader = threading.Thread(target=read)
    reader.start()
    try:
        with open(device, "w", encoding="utf-8") as file, redirect_stderr(file):
            yield written
    finally:
        reader.join()
        os.close(screen)


def fit_stream(on_read):
    table = Chunk(*corrupted(6000, 3))

    def read():
        for start in range(0, 6000, 1000):
            on_read()
            yield table.select(slice(start, start + 1000))

    fit_typical(StreamRows(read))


def fit_dask(on_read):
    X, y = corrupted(6000, 3)
    lazy = da.from_array(X, chunks=1000).map_blocks(lambda block: (on_read(), block)[1], meta=X[:0])
    MMRegressor().fit(lazy, y)


def until(seen, text):
    """A reader that is slow while the terminal has not shown `text`."""
    return lambda: None if text in seen else time.sleep(0.1)


@pytest.mark.parametrize(("fit", "text"), [(fit_stream, b"pass 1, row"), (fit_dask, b"pass 2")])
def test_a_slow_fit_draws_a_bar_and_erases_it(fit, text):
    with terminal() as written:
        fit(until(written, text))
    assert text in written
    assert written.endswith(ERASE_LINE)
    assert SHOW_CURSOR in written[-40:]


def test_many_short_passes_share_one_bar():
    table = Chunk(*corrupted(100, 1))
    rows = StreamRows(lambda: [table])
    with terminal() as written, progress.watched():
        for _ in range(5000):
            rows.map_reduce(len)
            if b"pass" in written:
                break
            time.sleep(0.002)
    assert b"pass" in written
    assert written.count(SHOW_CURSOR) == 1


def test_silence_for_a_quick_fit_a_pipe_or_another_thread(monkeypatch, capfd):
    def slow_fit():
        fit_stream(lambda: time.sleep(0.01))

    slow_fit()
    assert capfd.readouterr() == ("", "")
    with terminal() as written:
        (thread := threading.Thread(target=slow_fit)).start()
        thread.join()
        monkeypatch.setattr(progress, "PATIENCE", 600)
        MMRegressor().fit(*corrupted(500, 2))
    assert not written


@pytest.mark.parametrize("fit", [fit_stream, fit_dask])
def test_ctrl_c_stops_within_the_pass_and_cleans_up(fit):
    reads = count(1)

    def on_read():
        time.sleep(0.02)
        if next(reads) == 8:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts without it
    with threadpool_limits(2), dask.config.set(pool=(pool := ThreadPoolExecutor(2))):
        with terminal() as written, pytest.raises(KeyboardInterrupt):
            fit(on_read)
        pool.shutdown()
        assert {library["num_threads"] for library in threadpool_info()} == {2}
    signal.signal(signal.SIGINT, before)
    assert next(reads) <= 11
    assert written.count(b"\x1b[?25l") == written.count(SHOW_CURSOR)
    assert not any(thread.name == "steadfit-progress" for thread in threading.enumerate())
