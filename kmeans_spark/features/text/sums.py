"""Sums of matrices over a corpus that come out the same, to the bit, in any order."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

_GRID = 2.0**15


def on_grid(matrix: Any) -> Any:
    """Rounds to multiples of 2^-15. In float64, sums of their products are then exact up to 2^23."""
    matrix = matrix.astype(np.float64)
    values = matrix.data if sparse.issparse(matrix) else matrix
    values[...] = np.rint(values * _GRID) / _GRID
    return matrix


@dataclass(frozen=True)
class Sum:
    """A matrix as the result of a pass."""

    total: Any

    def merge(self, other: Sum) -> Sum:
        if isinstance(self.total, np.ndarray):  # in place, as it may be large
            return Sum(np.add(self.total, other.total, out=self.total))
        return Sum(self.total + other.total)
