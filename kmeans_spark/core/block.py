"""Some rows and their weights: the unit that every algorithm works on."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import scipy

from kmeans_spark.errors import InputError

Matrix: TypeAlias = Any  # a 2-D float ndarray or a CSR matrix

# Past this share of nonzeros, dense rows take about the same room and are much faster.
_DENSE_ENOUGH = 0.3


def is_sparse(rows: Matrix) -> bool:
    """Without loading `scipy.sparse`, which is slow to import and which dense rows never need."""
    return not isinstance(rows, np.ndarray)


@dataclass(frozen=True)
class Block:
    """`rows` is (n, width); `weights` is (n,), or None for all ones; `labels` is (n, columns)."""

    rows: Matrix
    weights: np.ndarray | None = None
    labels: np.ndarray | None = None

    def __len__(self) -> int:
        return int(self.rows.shape[0])

    @property
    def width(self) -> int:
        return int(self.rows.shape[1])

    @property
    def stored_values(self) -> int:
        return int(self.rows.size)

    @cached_property
    def row_weights(self) -> np.ndarray:
        return np.ones(len(self)) if self.weights is None else self.weights

    def take(self, which: np.ndarray | slice) -> Block:
        """The rows at these positions, under this mask or in this slice."""
        return Block(
            self.rows[which],
            None if self.weights is None else self.weights[which],
            None if self.labels is None else self.labels[which],
        )

    def dense(self, which: np.ndarray | slice = slice(None)) -> np.ndarray:
        """A few rows as a float64 array, to serve as centres."""
        rows = self.rows[which]
        return np.array(rows.toarray() if is_sparse(rows) else rows, dtype=np.float64)

    def with_weights(self, weights: np.ndarray) -> Block:
        return Block(self.rows, weights, self.labels)

    def without_weightless(self) -> Block:
        return self if self.weights is None or self.weights.all() else self.take(self.weights > 0)

    @staticmethod
    def concat(blocks: Sequence[Block]) -> Block:
        if len(blocks) == 1:
            return blocks[0]
        parts = [block.rows for block in blocks]
        if any(map(is_sparse, parts)):
            rows = scipy.sparse.vstack([scipy.sparse.csr_matrix(part) for part in parts], format="csr")
        else:
            rows = np.concatenate(parts)
        weighted = any(block.weights is not None for block in blocks)
        labels = [block.labels for block in blocks if block.labels is not None]
        return Block(
            rows,
            np.concatenate([block.row_weights for block in blocks]) if weighted else None,
            np.concatenate(labels) if labels else None,
        )


def block_values(width: int) -> int:
    """How many values a block of a pass should hold, to repay the work that it takes on the centres."""
    return min(max(400_000, 16 * width), 4_000_000)


def squared_lengths(rows: Matrix) -> np.ndarray:
    if is_sparse(rows):
        return np.asarray(rows.power(2, np.float64).sum(axis=1)).ravel()
    return np.einsum("ij,ij->i", rows, rows, dtype=np.float64)


def fingerprints(rows: Matrix) -> np.ndarray:
    """Each row's place along one fixed direction: the same for copies, and hardly ever for other rows."""
    direction = np.random.default_rng(0).random(rows.shape[1])
    # BLAS would round a row differently by its position.
    return rows @ direction if is_sparse(rows) else np.einsum("ij,j->i", rows, direction)


def as_rows(data: Any) -> Matrix:
    """Any matrix of numbers in the layout that the kernels read. Never changes `data`."""
    if hasattr(data, "tocsr"):
        rows = scipy.sparse.csr_matrix(data, dtype=np.float64)
        if not rows.has_canonical_format:
            rows = rows.copy()
            rows.sum_duplicates()
        return rows.toarray() if rows.nnz > _DENSE_ENOUGH * rows.shape[0] * rows.shape[1] else rows
    try:
        rows = np.asarray(data)
        if rows.dtype.kind == "c":
            raise TypeError("they are complex")
        rows = np.ascontiguousarray(rows, dtype=np.float32 if rows.dtype == np.float32 else np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"The rows must be real numbers, and all of one length: {error}") from None
    if rows.size == 0 and len(rows) == 0 and rows.ndim != 2:
        raise InputError("The input has no rows.")
    if rows.ndim != 2:
        raise InputError(f"Expected a 2-D array of rows, got the shape {rows.shape}.")
    return rows
