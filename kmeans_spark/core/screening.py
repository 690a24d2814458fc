"""Checks rows on their way in, and prepares them for the metric."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from kmeans_spark.core.block import Block, Matrix, is_sparse, squared_lengths
from kmeans_spark.core.metrics import Metric
from kmeans_spark.errors import InputError

# Past this, a sum of squared distances would overflow.
LARGEST_VALUE = 1e140
TOO_LARGE, NOT_FINITE = f"a value beyond {LARGEST_VALUE:g}", "a null, NaN or infinity"
HINT = 'Fix or filter those rows, or set handleInvalid="keep" to leave them out.'


@dataclass(frozen=True)
class Screen:
    """`features` and `weight` are the names that messages use. Nulls arrive as NaN."""

    metric: Metric
    skip_invalid: bool = False
    features: str | tuple[str, ...] | None = None
    weight: str | None = None

    @property
    def subject(self) -> str:
        if isinstance(self.features, str):
            return f"Column {self.features!r}"
        return "The input"

    @property
    def zero_vector(self) -> str:
        return f"{self.subject} holds a zero vector, which has no cosine."

    def __call__(self, block: Block) -> Block:
        """The block's valid rows, prepared."""
        valid = self.valid(block)
        if valid is not None:
            block = block.take(valid)
        return Block(self.metric.prepare(block.rows), block.weights, block.labels)

    def valid(self, block: Block) -> np.ndarray | None:
        """A mask of the usable rows, or None if all are. Raises for the others unless they are skipped."""
        faults = [self._unusable_values(block.rows)]
        if self.metric.spherical:
            with np.errstate(all="ignore"):
                zero = squared_lengths(block.rows) == 0
            faults.append(self._fault(zero, self.zero_vector))
        if block.weights is not None:
            if (block.weights < 0).any():
                raise InputError(f"Weight column {self.weight!r} holds a negative weight.")
            message = f"Weight column {self.weight!r} holds {NOT_FINITE}."
            faults.append(self._fault(~np.isfinite(block.weights), message))
        found = [fault for fault in faults if fault is not None]
        return ~np.logical_or.reduce(found) if found else None

    def check_width(self, found: int, expected: int) -> None:
        if found != expected:
            raise InputError(self.wrong_width(found, expected))

    def wrong_width(self, found: object, expected: int) -> str:
        return f"{self.subject} holds a vector of length {found}; expected length {expected}."

    def _unusable_values(self, rows: Matrix) -> np.ndarray | None:
        values = rows.data if is_sparse(rows) else rows.reshape(-1)
        with np.errstate(all="ignore"):
            if float(values @ values) < LARGEST_VALUE**2:  # one fast sweep clears nearly every block
                return None
            at = np.flatnonzero(~(np.abs(values, dtype=np.float64) <= LARGEST_VALUE))
        if not len(at):
            return None
        if is_sparse(rows):
            bad_rows, column = np.searchsorted(rows.indptr, at, side="right") - 1, rows.indices[at[0]]
        else:
            bad_rows, column = at // rows.shape[1], at[0] % rows.shape[1]
        mask = np.zeros(rows.shape[0], bool)
        mask[bad_rows] = True
        what = TOO_LARGE if np.isfinite(values[at[0]]) else NOT_FINITE
        if isinstance(self.features, str):
            return self._fault(mask, f"{self.subject} holds {what}.")
        name = repr(self.features[column]) if self.features else column
        return self._fault(mask, f"Column {name} holds {what}.")

    def _fault(self, mask: np.ndarray, message: str) -> np.ndarray | None:
        if not mask.any():
            return None
        if not self.skip_invalid:
            raise InputError(f"{message} {HINT}")
        return mask
