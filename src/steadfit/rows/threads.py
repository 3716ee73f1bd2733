"""Run kernels on all cores, with BLAS held to one thread so that sums do not depend on the thread count."""

from __future__ import annotations

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

import numpy as np
import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS before the controller looks for libraries)
from threadpoolctl import ThreadpoolController

S = TypeVar("S")
T = TypeVar("T")


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


@cache
def _pool(n_threads: int) -> ThreadPoolExecutor:
    """One pool for the process: fits in parallel threads share the cores instead of multiplying them."""
    return ThreadPoolExecutor(n_threads, thread_name_prefix="steadfit")


class _BlasLimit:
    """BLAS limits are process-wide, so the first fit to start sets them and the last to end restores them."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.holders = 0
        self.n_threads = 1
        self.limiter: Any = None

    def acquire(self) -> None:
        with self.lock:
            if not self.holders:
                # BLAS's own limit already reflects OMP_NUM_THREADS, joblib, Dask and threadpoolctl.
                allowed = (library.num_threads for library in _blas().lib_controllers)
                self.n_threads = min(allowed, default=os.cpu_count() or 1)
                self.limiter = _blas().limit(limits=1)
            self.holders += 1

    def release(self) -> None:
        with self.lock:
            self.holders -= 1
            if not self.holders:
                self.limiter.restore_original_limits()


_limit = _BlasLimit()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # threads do not survive a fork


@contextmanager
def quiet_blas() -> Iterator[None]:
    """Hold BLAS to one thread and silence NumPy's floating-point warnings. Every fit runs inside it."""
    _limit.acquire()
    try:
        with np.errstate(all="ignore"):
            yield
    finally:
        _limit.release()


def ordered_map(function: Callable[[S], T], items: Iterable[S]) -> Iterator[T]:
    """`map` on the shared pool, inside `quiet_blas`. It looks only a few items ahead, to bound memory."""
    if _limit.n_threads == 1:
        yield from map(function, items)
        return
    pending: deque[Future[T]] = deque()
    for item in items:
        pending.append(_pool(_limit.n_threads).submit(function, item))
        if len(pending) > 4 * _limit.n_threads:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()
