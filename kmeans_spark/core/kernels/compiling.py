"""Compiles kernels."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numba

from kmeans_spark.core.kernels.cache import KernelCache


def kernel(function: Callable[..., Any] | None = None, *, fastmath: bool = False) -> Any:
    """`numba.njit` without the GIL, compiled only if no stored copy fits this code and this processor."""
    if function is None:
        return lambda function: kernel(function, fastmath=fastmath)
    dispatcher: Any = numba.njit(nogil=True, error_model="numpy", fastmath=fastmath)(function)
    dispatcher._cache = KernelCache(function)
    return dispatcher
