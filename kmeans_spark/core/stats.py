"""What a step of k-means needs to know of each cluster. Two of them merge."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from kmeans_spark.core.block import Block
from kmeans_spark.core.kernels.compiling import kernel
from kmeans_spark.core.kernels.nearest import squared_norms, subtract_pending
from kmeans_spark.core.kernels.row_operations import (
    add_offset,
    distance,
    kernel_centers,
    kernel_rows,
    read_only,
)


@dataclass
class Stats:
    """Sums about `centers`, which keeps them small and precise wherever the data lies.

    `offsets` (k, width) sums weight * (row - centre). `totals` (3, k) holds each cluster's rows, weight
    and weighted squared distance.
    """

    centers: np.ndarray
    offsets: np.ndarray
    totals: np.ndarray

    @staticmethod
    def empty(centers: np.ndarray) -> Stats:
        return Stats(centers, np.zeros(centers.shape), np.zeros((3, len(centers))))

    @staticmethod
    def of(block: Block, labels: np.ndarray, centers: np.ndarray) -> tuple[Stats, np.ndarray]:
        """The sums of rows that have these labels, and each row's squared distance."""
        centers, labels = kernel_centers(centers), labels.astype(np.int32)
        rows, weights = kernel_rows(block.rows), read_only(block.row_weights)
        offsets, totals, squares = _sum_by_label(rows, weights, labels, centers)
        return Stats(centers, offsets, totals), squares

    @property
    def sizes(self) -> np.ndarray:
        return self.totals[0].astype(np.int64)

    @property
    def weights(self) -> np.ndarray:
        return self.totals[1]

    @property
    def squares(self) -> np.ndarray:
        return self.totals[2]

    @property
    def vacant(self) -> np.ndarray:
        return (self.sizes == 0) | (self.weights <= 0)

    @property
    def rounding(self) -> float:
        """Far more than rounding in the sums and in the centres adds to the squares."""
        lengths = (self.centers**2).sum(axis=1)
        return 1e-7 * float(self.squares.sum()) + 1e-26 * float(self.weights @ lengths)

    def merge(self, other: Stats) -> Stats:
        return Stats(self.centers, self.offsets + other.offsets, self.totals + other.totals)

    def next_centers(self, spherical: bool) -> tuple[np.ndarray, bool, int]:
        """The means, whether the centres are there already, and how many have no rows."""
        means = self.centers.copy()
        settled, empty = _next_centers(self.centers, self.offsets, self.totals, spherical, means)
        return means, settled, empty

    def about(self, centers: np.ndarray) -> tuple[Stats, np.ndarray]:
        """The same rows in the same clusters, summed about other centres; and how far each moved."""
        offsets, totals, moves = self.offsets.copy(), self.totals.copy(), np.empty(len(centers))
        _shift(self.centers, centers, offsets, totals, moves)
        return Stats(centers, offsets, totals), moves


@kernel
def _next_centers(
    centers: np.ndarray, offsets: np.ndarray, totals: np.ndarray, spherical: bool, result: np.ndarray
) -> tuple[bool, int]:
    settled, empty = True, 0
    for j in range(len(centers)):
        weight = totals[1, j]
        if totals[0, j] == 0 or weight <= 0:
            empty += 1
            continue
        norm, share = 0.0, 1 / weight
        for column in range(centers.shape[1]):
            result[j, column] += share * offsets[j, column]
            norm += result[j, column] ** 2
        noise = 1e-13 * np.sqrt(max(totals[2, j], 0.0) / weight)
        shrink = 1 / np.sqrt(norm) if spherical and norm > 1e-24 else 1.0
        for column in range(centers.shape[1]):
            # Directions that cancel have no mean, and any centre serves them equally.
            result[j, column] = (
                centers[j, column] if spherical and norm <= 1e-24 else result[j, column] * shrink
            )
            if abs(result[j, column] - centers[j, column]) > noise + 4e-16 * abs(centers[j, column]):
                settled = False
    return settled, empty


@kernel
def _shift(
    old: np.ndarray, new: np.ndarray, offsets: np.ndarray, totals: np.ndarray, moves: np.ndarray
) -> None:
    """In place. Sum w|x - c - m|^2 = sum w|x - c|^2 - 2 m . sum w(x - c) + |m|^2 sum w."""
    for j in range(len(old)):
        if totals[0, j] == 0:  # drop the rounding that departed rows left behind
            totals[1, j] = totals[2, j] = 0.0
            for column in range(old.shape[1]):
                offsets[j, column] = 0.0
        along, length = 0.0, 0.0
        for column in range(old.shape[1]):
            move = new[j, column] - old[j, column]
            along += move * offsets[j, column]
            length += move * move
            offsets[j, column] -= totals[1, j] * move
        totals[2, j] = max(totals[2, j] - 2 * along + totals[1, j] * length, 0.0)
        moves[j] = np.sqrt(length)


@kernel
def _sum_by_label(
    rows: Any, weights: np.ndarray, labels: np.ndarray, centers: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The `offsets` and `totals` of `Stats`, and each row's squared distance."""
    norms, squares = squared_norms(centers), np.empty(len(labels))
    offsets, totals, pending = np.zeros(centers.shape), np.zeros((3, len(centers))), np.zeros(len(centers))
    for i in range(len(labels)):
        label, weight = labels[i], weights[i]
        squares[i] = distance(rows, i, centers, label, norms[label], True)
        pending[label] += add_offset(rows, i, weight, centers, label, offsets, label)
        totals[0, label] += 1
        totals[1, label] += weight
        totals[2, label] += weight * squares[i]
    subtract_pending(offsets, pending, centers)
    return offsets, totals, squares
