"""The rows near a boundary between clusters, which a pass returns for the driver to step on."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from kmeans_spark.core.block import Block
from kmeans_spark.core.dataset import Dataset

# Tuned: the values in a frontier from k=16 up. Fewer clusters have fewer boundaries, and get fewer.
_VALUES, _FULL_K = 2_000_000, 16
_LARGEST_SHARE = 0.2  # tuned: of all rows; past it, another pass is about as cheap

# Safe moves are counted in quarter octaves, by the leading bits of their float32 form.
_DROPPED_BITS = 21
_BINS = 2 ** (31 - _DROPPED_BITS)
_INFINITE_BIN = int(np.float32(np.inf).view(np.int32)) >> _DROPPED_BITS


@dataclass(frozen=True)
class FrontierBudget:
    """A frontier is meant to hold `rows` of the input's `count`, and may hold twice that."""

    rows: float
    count: int
    row_values: float

    @staticmethod
    def of(data: Dataset, k: int) -> FrontierBudget:
        values = _VALUES * min(max(k / _FULL_K, 0.25), 1)
        return FrontierBudget(values / (data.row_values + 1), data.count, data.row_values + 1)

    @property
    def values(self) -> float:
        return self.share * self.count * self.row_values

    @property
    def share(self) -> float:
        return min(self.rows / self.count, _LARGEST_SHARE)

    @property
    def most_rows(self) -> int:
        return int(2 * self.rows)

    def times(self, factor: float) -> FrontierBudget:
        return replace(self, rows=factor * self.rows)


NO_FRONTIER = FrontierBudget(0, 1, 0)


@dataclass(frozen=True)
class Frontier:
    """Every row whose safe move is under `radius`, which shrinks to keep them within `most_rows`.

    A row's safe move is how far the centres may move before it could change cluster. `parts` holds rows
    with theirs. `counts` is a histogram of those of all rows, so `radius` does not depend on how the rows
    were divided.
    """

    parts: list[tuple[Block, np.ndarray]]
    counts: np.ndarray
    radius: float
    most_rows: int

    @staticmethod
    def of(block: Block, safe_moves: np.ndarray, radius: float, most_rows: int) -> Frontier:
        safe_moves = np.abs(safe_moves, dtype=np.float32)
        counts = count_safe_moves(safe_moves)
        radius = min(radius, _radius_holding(counts, most_rows))
        return Frontier([_under(radius, block, safe_moves)], counts, radius, most_rows)

    @property
    def block(self) -> Block:
        return Block.concat([block for block, _ in self.parts])

    def merge(self, other: Frontier) -> Frontier:
        counts = self.counts + other.counts
        radius = min(self.radius, other.radius, _radius_holding(counts, self.most_rows))
        return Frontier(
            self._parts_under(radius) + other._parts_under(radius), counts, radius, self.most_rows
        )

    def _parts_under(self, radius: float) -> list[tuple[Block, np.ndarray]]:
        return self.parts if radius == self.radius else [_under(radius, *part) for part in self.parts]


def _under(radius: float, block: Block, safe_moves: np.ndarray) -> tuple[Block, np.ndarray]:
    near = np.flatnonzero(safe_moves < radius)
    return block.take(near), safe_moves[near]


def count_safe_moves(safe_moves: np.ndarray) -> np.ndarray:
    return np.bincount(np.abs(safe_moves, dtype=np.float32).view(np.int32) >> _DROPPED_BITS, minlength=_BINS)


def radius_holding(counts: np.ndarray, share: float) -> float:
    """The longest radius whose frontier is at most this share of the counted rows."""
    return _radius_holding(counts, share * counts.sum())


def _radius_holding(counts: np.ndarray, rows: float) -> float:
    first_too_many = min(int(np.searchsorted(np.cumsum(counts), rows, side="right")), _INFINITE_BIN)
    return float(np.int32(first_too_many << _DROPPED_BITS).view(np.float32))
