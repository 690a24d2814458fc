"""A good way to cut each cluster in two, found for all clusters at once (after Boley, 1998)."""

from __future__ import annotations

from typing import Any

import numpy as np

from kmeans_spark.core.block import Block
from kmeans_spark.core.kernels.compiling import kernel
from kmeans_spark.core.kernels.nearest import subtract_pending
from kmeans_spark.core.kernels.row_operations import add_offset, dot, kernel_centers, kernel_rows
from kmeans_spark.core.metrics import Metric

# All tuned: a split need only be good enough to rank the clusters, and to start Lloyd's steps.
_POWER_STEPS, _CUT_ROUNDS = 6, 2
_BINS = 32  # places along an axis where it may be cut


def split_clusters(
    block: Block, metric: Metric, centers: np.ndarray, labels: np.ndarray, costs: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Two centres for each cluster, (2, k, width), and the cost that they save within it, (k,).

    Power iteration from a random mix of its rows finds a cluster's long axis. The best cut across that
    axis gives two means, and the line between them is a better axis.
    """
    rows, weights, k = kernel_rows(block.rows), np.array(block.row_weights), len(centers)
    centers, labels = kernel_centers(centers), np.require(labels, np.int32, ["C", "W"])
    # Starting from one row would, in many dimensions, only cut that row off.
    mixture = np.random.default_rng(0).standard_normal(len(block)) * np.sqrt(costs / (costs.max() or 1))
    axes = _offset_sums(rows, weights * mixture, labels, centers)
    for _ in range(min(1 + block.width.bit_length() // 2, _POWER_STEPS)):
        axes = _offset_sums(rows, weights * _positions(rows, labels, centers, axes), labels, centers)
    twice = np.concatenate([centers, centers])
    for _ in range(_CUT_ROUNDS):
        sides = _best_cuts(_positions(rows, labels, centers, axes), weights, labels, k)
        side_weights = np.bincount(sides, weights, 2 * k)
        shifts = _offset_sums(rows, weights, sides, twice)
        shifts /= np.where(side_weights > 0, side_weights, 1)[:, None]
        axes = shifts[k:] - shifts[:k]
    halves = metric.prepare(twice + shifts)
    gains = np.bincount(labels, weights * (costs - metric.costs_to(block.rows, halves, sides)), k)
    gains[(side_weights[:k] == 0) | (side_weights[k:] == 0)] = 0
    return halves.reshape(2, k, -1), gains


@kernel(fastmath=True)
def _positions(rows: Any, labels: np.ndarray, centers: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """How far along its cluster's axis each row lies. Rescales `axes`, so that nothing overflows."""
    origins = np.zeros(len(axes))
    for j in range(len(axes)):
        largest = 1e-300
        for column in range(axes.shape[1]):
            largest = max(largest, abs(axes[j, column]))
        for column in range(axes.shape[1]):
            axes[j, column] /= largest
            origins[j] += axes[j, column] * centers[j, column]
    positions = np.empty(len(labels))
    for i in range(len(labels)):
        positions[i] = dot(rows, i, axes, labels[i]) - origins[labels[i]]
    return positions


@kernel
def _offset_sums(rows: Any, weights: np.ndarray, labels: np.ndarray, centers: np.ndarray) -> np.ndarray:
    sums, pending = np.zeros(centers.shape), np.zeros(len(centers))
    for i in range(len(labels)):
        pending[labels[i]] += add_offset(rows, i, weights[i], centers, labels[i], sums, labels[i])
    subtract_pending(sums, pending, centers)
    return sums


@kernel
def _best_cuts(positions: np.ndarray, weights: np.ndarray, labels: np.ndarray, k: int) -> np.ndarray:
    """Labels, plus k for the rows beyond the cut that leaves the least variance along the axis."""
    low, high, cuts = np.empty(k), np.empty(k), np.empty(k, np.int32)
    for j in range(k):
        low[j], high[j], cuts[j] = np.inf, -np.inf, _BINS
    for i in range(len(labels)):
        j = labels[i]
        low[j], high[j] = min(low[j], positions[i]), max(high[j], positions[i])
    bins, mass, moment = np.empty(len(labels), np.int32), np.zeros((k, _BINS)), np.zeros((k, _BINS))
    for i in range(len(labels)):
        j = labels[i]
        place = (positions[i] - low[j]) / max(high[j] - low[j], 1e-300)
        bins[i] = min(int(place * _BINS), _BINS - 1)
        mass[j, bins[i]] += weights[i]
        moment[j, bins[i]] += weights[i] * place
    for j in range(k):
        all_mass, all_moment, near_mass, near_moment, best = 0.0, 0.0, 0.0, 0.0, 0.0
        for cut in range(_BINS):
            all_mass, all_moment = all_mass + mass[j, cut], all_moment + moment[j, cut]
        for cut in range(_BINS - 1):
            near_mass += mass[j, cut]
            near_moment += moment[j, cut]
            far_mass = all_mass - near_mass
            if near_mass > 0 and far_mass > 1e-14 * all_mass:
                apart = (all_moment - near_moment) / far_mass - near_moment / near_mass
                if near_mass * far_mass * apart**2 > best:
                    best, cuts[j] = near_mass * far_mass * apart**2, cut
    for i in range(len(labels)):
        bins[i] = labels[i] + k * (bins[i] > cuts[labels[i]])
    return bins
