"""Compiles kernels."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numba


def kernel(function: Callable[..., Any] | None = None, *, fastmath: bool = False) -> Any:
    """`numba.njit` without the GIL, cached on disk wherever a cache can be written."""
    if function is None:
        return lambda function: kernel(function, fastmath=fastmath)
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": fastmath}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # Numba found no writable folder
        return numba.njit(**options)(function)
