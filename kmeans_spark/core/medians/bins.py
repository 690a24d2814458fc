"""What a pass needs to keep of each cluster's values to find their medians. Two of them merge.

Values are binned by the logarithm of their offset from a guess. So bins are few whatever the skew, and
near the guess each holds one value: a good guess gives the exact median, and a poor one a better guess.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from kmeans_spark.core.block import Block
from kmeans_spark.core.kernels.compiling import kernel
from kmeans_spark.core.kernels.row_operations import read_only
from kmeans_spark.core.medians.exact import EVEN_SPLIT, Clusters, by_cluster, read_cell

_KEY_BITS = 14  # of a float64 offset: its sign, its exponent and two bits more, so four bins to an octave
_MIDDLE = 1 << (_KEY_BITS - 1)
_MANY_CELLS = 4096  # past this, one bin to an octave, which bounds a task's result
_WEIGHT, _LOW, _HIGH = range(3)
_ERROR_PER_TOL = 8  # the default tol then keeps centres within 0.1%


class Medians(NamedTuple):
    """Estimates that cost no more than the guesses, bounds on their errors, and about the quartile range."""

    values: np.ndarray
    errors: np.ndarray
    spreads: np.ndarray


def allowed_errors(medians: np.ndarray, spreads: np.ndarray, tol: float) -> np.ndarray:
    """A share of each median; or of its spread, where the median is far from zero or next to it."""
    return _ERROR_PER_TOL * tol * np.clip(np.abs(medians), spreads / 1000, spreads)


@dataclass(frozen=True)
class MedianBins:
    """Only bins with values. `keys` rise by cell, then by value; `bins` is (weight, lowest, highest)."""

    guesses: np.ndarray
    keys: np.ndarray
    bins: np.ndarray

    @staticmethod
    def of(
        block: Block, labels: np.ndarray, guesses: np.ndarray, chosen: np.ndarray | bool = True
    ) -> MedianBins:
        """Bins the rows under the mask `chosen`."""
        source, clusters = by_cluster(block, labels, len(guesses), chosen)
        kept_bits = -1 if guesses.size <= _MANY_CELLS else -4
        return MedianBins(guesses, *_fill_bins(source, clusters, read_only(guesses), kept_bits))

    def merge(self, other: MedianBins) -> MedianBins:
        return MedianBins(self.guesses, *_merge_bins(self.keys, self.bins, other.keys, other.bins))

    def medians(self) -> Medians:
        medians = self.guesses.copy()
        errors, spreads = np.zeros(medians.shape), np.zeros(medians.shape)
        _read_medians(self.keys, self.bins, medians.reshape(-1), errors.reshape(-1), spreads.reshape(-1))
        return Medians(medians, errors, spreads)


@kernel
def _fill_bins(source: Any, clusters: Clusters, guesses: np.ndarray, kept_bits: int) -> tuple[Any, Any]:
    pairs, table = np.empty((clusters.largest + 1, 2)), np.zeros((2 * _MIDDLE, 3))
    used = np.empty(2 * _MIDDLE + 1, np.int64)
    keys, bins, size = np.empty(0, np.int64), np.empty((0, 3)), 0
    for j in range(len(guesses)):
        for column in range(clusters.width if clusters.totals[j] > 0 else 0):
            guess, found = guesses[j, column], 0
            for at in range(read_cell(source, clusters, j, column, pairs)):
                value = pairs[at, 0]
                level = (np.float64(abs(value - guess)).view(np.int64) >> (64 - _KEY_BITS)) & kept_bits
                key = np.uintp(_MIDDLE + (level if value > guess else -level))
                if table[key, _WEIGHT] == 0:
                    table[key, _LOW] = table[key, _HIGH] = value
                    used[found], found = key, found + 1
                table[key, _WEIGHT] += pairs[at, 1]
                table[key, _LOW], table[key, _HIGH] = (
                    min(table[key, _LOW], value),
                    max(table[key, _HIGH], value),
                )
            if size + found > len(keys):
                keys = np.concatenate((keys, np.empty(size + found, np.int64)))
                bins = np.concatenate((bins, np.empty((size + found, 3))))
            for slot in np.sort(used[:found]):
                keys[size] = ((j * clusters.width + column) << _KEY_BITS) + slot
                for field in range(3):
                    bins[size, field] = table[slot, field]
                table[slot, _WEIGHT], size = 0.0, size + 1
    return keys[:size], bins[:size]


@kernel
def _merge_bins(left_keys: Any, left: Any, right_keys: Any, right: Any) -> tuple[np.ndarray, np.ndarray]:
    keys, bins = np.empty(len(left) + len(right), np.int64), np.empty((len(left) + len(right), 3))
    a, b, size = 0, 0, 0
    while a < len(left) or b < len(right):
        from_left = b == len(right) or (a < len(left) and left_keys[a] <= right_keys[b])
        from_right = a == len(left) or (b < len(right) and right_keys[b] <= left_keys[a])
        weight, low, high = 0.0, np.inf, -np.inf
        if from_left:
            keys[size], weight, low, high = left_keys[a], left[a, _WEIGHT], left[a, _LOW], left[a, _HIGH]
        if from_right:
            keys[size], weight = right_keys[b], weight + right[b, _WEIGHT]
            low, high = min(low, right[b, _LOW]), max(high, right[b, _HIGH])
        bins[size, _WEIGHT], bins[size, _LOW], bins[size, _HIGH] = weight, low, high
        a, b, size = a + from_left, b + from_right, size + 1
    return keys[:size], bins[:size]


@kernel
def _read_medians(keys: Any, bins: Any, medians: np.ndarray, errors: np.ndarray, spreads: np.ndarray) -> None:
    stop = 0
    while stop < len(keys):
        start, cell, total = stop, keys[stop] >> _KEY_BITS, 0.0
        while stop < len(keys) and keys[stop] >> _KEY_BITS == cell:
            total, stop = total + bins[stop, _WEIGHT], stop + 1
        before, tolerance, lower_quartile = 0.0, total * EVEN_SPLIT, 0.0
        for at in range(start, stop):
            weight, low, high = bins[at, _WEIGHT], bins[at, _LOW], bins[at, _HIGH]
            after = before + weight
            if before < total / 2 - tolerance <= after:
                if after <= total / 2 + tolerance:
                    medians[cell] = (high + bins[at + 1, _LOW]) / 2
                else:
                    medians[cell], errors[cell] = (
                        low + (high - low) * (total / 2 - before) / weight,
                        high - low,
                    )
            if before < total / 4 <= after:
                lower_quartile = high
            if before < total * 0.75 <= after:
                spreads[cell] = max(low - lower_quartile, 0.0)
            before = after
