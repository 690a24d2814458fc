"""The few operations that differ between dense and sparse rows. Kernels built on them serve both."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import overload, register_jitable

from kmeans_spark.core.block import Matrix
from kmeans_spark.core.kernels.simd import GROUP, LANES, STRIP, multiply_group, transpose_square

# Scaled coordinates are clamped here, so that float32 scores stay finite.
_LARGEST = 1e15


class Csr(NamedTuple):
    values: np.ndarray
    columns: np.ndarray
    starts: np.ndarray


def kernel_rows(rows: Matrix) -> np.ndarray | Csr:
    """Read-only views, so that Arrow's buffers and NumPy's share one compiled kernel."""
    if isinstance(rows, np.ndarray):
        return read_only(rows)
    columns, starts = rows.indices.astype(np.int32, copy=False), rows.indptr.astype(np.int64, copy=False)
    return Csr(read_only(rows.data), read_only(columns), read_only(starts))


def kernel_centers(centers: np.ndarray) -> np.ndarray:
    """In the one layout that kernels are compiled for."""
    usable = centers.dtype == np.float64 and centers.flags.carray
    return centers if usable else np.array(centers, np.float64, order="C")


def read_only(array: np.ndarray) -> np.ndarray:
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


def by_storage(
    dense: Callable[..., Any], sparse: Callable[..., Any], fastmath: Any = True, allocates: bool = False
) -> Any:
    """A kernel-only function that compiles to `dense` or `sparse`, by the type of its first argument."""

    def operation(*arguments: Any) -> Any:
        raise TypeError("only kernels can call this")

    # Counting references to the arrays would cost more than the arithmetic on a short row.
    options: Any = {"fastmath": fastmath, "error_model": "numpy"}
    options |= {"forceinline": not allocates, "_nrt": allocates}

    @overload(operation, jit_options=options, strict=False)
    def choose(*arguments: Any) -> Callable[..., Any]:
        return dense if isinstance(arguments[0], types.Array) else sparse

    return operation


def _dense_distance(rows: Any, i: int, centers: np.ndarray, j: int, norm: float, squared: bool) -> float:
    total: Any = np.float32(0)  # it stays a float32 only if both are
    for column in range(rows.shape[1]):
        total += _term(rows[i, column] - centers[j, column], squared)
    return total


def _sparse_distance(rows: Any, i: int, centers: np.ndarray, j: int, norm: float, squared: bool) -> float:
    inside, covered = 0.0, 0.0
    for at in range(rows.starts[i], rows.starts[i + 1]):
        value = centers[j, rows.columns[at]]
        inside += _term(rows.values[at] - value, squared)
        covered += _term(value, squared)
    if inside + (norm - covered) >= 1e-6 * norm:
        return inside + (norm - covered)
    # The subtraction has cancelled most digits: add up the row's empty columns one by one.
    at = rows.starts[i]
    for column in range(centers.shape[1]):
        if at < rows.starts[i + 1] and rows.columns[at] == column:
            at += 1
        else:
            inside += _term(centers[j, column], squared)
    return inside


@register_jitable(fastmath=True, forceinline=True)
def _term(difference: float, squared: bool) -> float:
    return difference * difference if squared else abs(difference)


def _dense_add(
    rows: Any, i: int, weight: float, centers: np.ndarray, c: int, sums: np.ndarray, j: int
) -> float:
    for column in range(rows.shape[1]):
        sums[j, column] += weight * (rows[i, column] - centers[c, column])
    return 0.0


def _sparse_add(
    rows: Any, i: int, weight: float, centers: np.ndarray, c: int, sums: np.ndarray, j: int
) -> float:
    for at in range(rows.starts[i], rows.starts[i + 1]):
        sums[j, rows.columns[at]] += weight * rows.values[at]
    return weight


def _dense_dot(rows: Any, i: int, directions: np.ndarray, j: int) -> float:
    total = 0.0
    for column in range(rows.shape[1]):
        total += rows[i, column] * directions[j, column]
    return total


def _sparse_dot(rows: Any, i: int, directions: np.ndarray, j: int) -> float:
    total = 0.0
    for at in range(rows.starts[i], rows.starts[i + 1]):
        total += rows.values[at] * directions[j, rows.columns[at]]
    return total


def _dense_offset_dot(rows: Any, i: int, origin: np.ndarray, directions: np.ndarray, j: int) -> float:
    total = 0.0
    for column in range(rows.shape[1]):
        total += (rows[i, column] - origin[0, column]) * directions[j, column]
    return total


def _sparse_offset_dot(rows: Any, i: int, origin: np.ndarray, directions: np.ndarray, j: int) -> float:
    return dot(rows, i, directions, j)


def _dense_products(rows: Any, which: np.ndarray, scaled: Any, buffers: Any, out: np.ndarray) -> int:
    origin, scale, width, (upright, strip) = scaled.origin, scaled.scale, rows.shape[1], buffers
    filled = strip[:width]
    for first in range(0, len(which), STRIP):
        for slot in range(min(STRIP, len(which) - first)):
            i = which[first + slot]
            for column in range(width):
                value = (rows[i, column] - origin[column]) * scale
                upright[slot, column] = min(max(value, -_LARGEST), _LARGEST)
        for slot in range(0, STRIP, LANES):
            for column in range(0, width, LANES):
                transpose_square(upright, strip, slot, column)
        for j in range(0, len(out), GROUP):
            multiply_group(scaled.factors, filled, out, j, first)
    return width


def _sparse_products(rows: Any, which: np.ndarray, scaled: Any, buffers: Any, out: np.ndarray) -> int:
    factors, longest = scaled.factors, 0
    products = np.empty(len(out), np.float32)
    for slot in range(len(which)):
        start, stop = rows.starts[which[slot]], rows.starts[which[slot] + 1]
        longest = max(longest, stop - start)
        for j in range(len(products)):
            products[j] = 0
        for at in range(start, stop):
            value = np.float32(min(max(rows.values[at] * scaled.scale, -_LARGEST), _LARGEST))
            column = rows.columns[at]
            for j in range(len(products)):
                products[j] += value * factors[column, j]
        for j in range(len(products)):
            out[j, slot] = products[j]
    return longest


# Sums the squared or the absolute differences of row i and centre j; `norm` is that of the centre.
distance = by_storage(_dense_distance, _sparse_distance)
# Adds weight * (row i - centre c) to sums[j]. Returns the multiple of the centre that the caller must
# still subtract, since doing so here would make a sparse row dense.
add_offset = by_storage(_dense_add, _sparse_add, fastmath={"contract"})
# row i . directions[j]
dot = by_storage(_dense_dot, _sparse_dot)
# (row i - origin[0]) . directions[j]. For sparse rows the origin must be zero.
offset_dot = by_storage(_dense_offset_dot, _sparse_offset_dot)
# out[j, slot] = row which[slot], shifted and scaled, . centre j's factors. Returns the terms in a product.
tile_products = by_storage(_dense_products, _sparse_products, allocates=True)
