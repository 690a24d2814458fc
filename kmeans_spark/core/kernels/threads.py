"""Runs kernels on every core that this process may use."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TypeVar

import numba
from threadpoolctl import ThreadpoolController

T = TypeVar("T")

# Multiply-adds below which handing work to another thread costs more than it saves.
_WORTH_A_THREAD = 3_000_000

_blas_limited = threading.Lock()


@cache
def thread_count() -> int:
    """Spark sets OMP_NUM_THREADS in its Python workers to `spark.task.cpus`."""
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return int(limit) if limit.isdigit() and int(limit) else vars(numba.config)["NUMBA_NUM_THREADS"]


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Our threads each multiply small tiles; BLAS threads under them would only fight for cores.

    BLAS has one count for the process. One caller at a time sets and restores it, or a later one would
    take the limit for the user's own count, and leave it in place.
    """
    with ExitStack() as stack:
        if _blas_limited.acquire(blocking=False):
            stack.callback(_blas_limited.release)
            stack.enter_context(_blas().limit(limits=1, user_api="blas"))
        yield


def over_ranges(function: Callable[[int, int], T], count: int, work_per_row: float) -> list[T]:
    """Calls `function(start, stop)` on one range of rows a thread, and returns the results in order."""
    parts = int(min(thread_count(), count, count * work_per_row // _WORTH_A_THREAD))
    if parts < 2:
        return [function(0, count)]
    edges = [count * part // parts for part in range(parts + 1)]
    others = [_pool(os.getpid()).submit(function, *edges[part : part + 2]) for part in range(1, parts)]
    return [function(*edges[:2]), *(other.result() for other in others)]


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool a process, since threads do not survive a fork."""
    return ThreadPoolExecutor(thread_count())


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController()
