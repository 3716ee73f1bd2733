"""Run kernels on all cores, with BLAS held to one thread so that sums do not depend on the thread count."""

from __future__ import annotations

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache
from itertools import repeat
from typing import Any, TypeVar

import numpy as np
import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS before the controller looks for libraries)
from threadpoolctl import ThreadpoolController

from steadfit.rows.progress import watched

LOOK_AHEAD = 4  # items for each thread: enough to keep it busy while the next batch is read

S = TypeVar("S")
T = TypeVar("T")


@cache
def _blas(per_thread: bool) -> list[Any]:
    """MKL and OpenMP builds have a limit for each thread; the others have one for the whole process."""
    return [
        library
        for library in ThreadpoolController().select(user_api="blas").lib_controllers
        if per_thread
        == (library.internal_api == "mkl" or getattr(library, "threading_layer", "") == "openmp")
    ]


def _limits(per_thread: bool) -> list[int]:
    return [library.num_threads for library in _blas(per_thread)]


def _set_limits(per_thread: bool, limits: Iterable[int]) -> None:
    for library, limit in zip(_blas(per_thread), limits, strict=False):
        # threadpoolctl ignores all but the first thread to set OpenBLAS's limit, and fits end in any order.
        disown = getattr(library, "clear_controlling_thread", lambda force: None)
        disown(force=True)
        library.set_num_threads(limit)
        disown(force=True)


@cache
def _pool(n_threads: int) -> ThreadPoolExecutor:
    """One pool for the process: fits in parallel threads share the cores instead of multiplying them."""
    return ThreadPoolExecutor(n_threads, "steadfit", _set_limits, (True, repeat(1)))


class _BlasLimit:
    """The first fit to start sets the process-wide limits, and the last to end restores them."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.holders = 0
        self.n_threads = 1
        self.original: list[int] = []

    def __enter__(self) -> None:
        with self.lock:
            if not self.holders:
                self.original = _limits(per_thread=False)
                # BLAS's own limit already reflects OMP_NUM_THREADS, joblib, Dask and threadpoolctl.
                self.n_threads = min(self.original + _limits(per_thread=True), default=os.cpu_count() or 1)
                _set_limits(False, repeat(1))
            self.holders += 1

    def __exit__(self, *_: object) -> None:
        with self.lock:
            self.holders -= 1
            if not self.holders:
                _set_limits(False, self.original)


_limit = _BlasLimit()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # threads do not survive a fork
    os.register_at_fork(  # nor may a child inherit a lock that one of them holds
        before=_limit.lock.acquire, after_in_parent=_limit.lock.release, after_in_child=_limit.lock.release
    )


@contextmanager
def quiet_blas() -> Iterator[None]:
    """Every fit runs inside this: one BLAS thread, no floating-point warnings, and a bar if it is slow."""
    with _limit, np.errstate(all="ignore"), watched():
        own = _limits(per_thread=True)
        try:
            _set_limits(True, repeat(1))
            yield
        finally:
            _set_limits(True, own)


def ordered_map(function: Callable[[S], T], items: Iterable[S]) -> Iterator[T]:
    """`map` on the shared pool, inside `quiet_blas`. It looks only a few items ahead, to bound memory."""
    if _limit.n_threads == 1:
        yield from map(function, items)
        return
    pending: deque[Future[T]] = deque()
    try:
        for item in items:
            pending.append(_pool(_limit.n_threads).submit(function, item))
            if len(pending) > LOOK_AHEAD * _limit.n_threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:  # an error or Ctrl-C leaves no work behind
        if running := [future for future in pending if not future.cancel()]:
            wait(running)
