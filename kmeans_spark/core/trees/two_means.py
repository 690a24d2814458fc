"""Many runs of 2-means on a few rows at once, a column of one matrix product each."""

from __future__ import annotations

import numpy as np

from kmeans_spark.core.block import Block, squared_lengths
from kmeans_spark.core.metrics import Euclidean

# Tuned: enough steps to rank the runs, as the best one is finished afterwards. Small ones get more.
_STEPS, _MOST_STEPS, _SMALL_VALUES = 6, 20, 40_000


def random_pairs(block: Block, metric: Euclidean, count: int, random: np.random.Generator) -> np.ndarray:
    """(2, count, width) starts by k-means++: a row drawn by weight, and one by its cost at that."""
    weights = block.row_weights
    firsts = block.dense(random.choice(len(block), count, p=weights / weights.sum()))
    running = np.cumsum(metric.pairwise(block.rows, firsts) * weights, axis=1)
    seconds = (running < (1 - random.random((count, 1))) * running[:, -1:]).sum(axis=1)
    return np.array([firsts, block.dense(seconds)])


def best_pair(block: Block, metric: Euclidean, pairs: np.ndarray, max_steps: int) -> np.ndarray:
    """Takes Lloyd's steps from each of (2, count, width) starts. Returns the two centres that cost least."""
    weights = block.row_weights
    shifts = isinstance(block.rows, np.ndarray) and not metric.spherical  # so that sums keep their digits
    origin = np.average(block.rows, axis=0, weights=weights) if shifts else 0
    rows, pairs = block.rows - origin, pairs - origin
    all_sums, before = rows.T @ weights, None
    steps = _MOST_STEPS if block.stored_values <= _SMALL_VALUES else _STEPS
    for _ in range(min(steps, max(max_steps, 1))):
        left, right = pairs
        sides = rows @ (right - left).T > (squared_lengths(right) - squared_lengths(left)) / 2
        if before is not None and (sides == before).all():
            break
        before, members = sides, sides * weights[:, None]
        right_sums, right_mass = (rows.T @ members).T, members.sum(axis=0)
        sums, mass = np.array([all_sums - right_sums, right_sums]), np.array([weights @ ~sides, right_mass])
        lengths = np.linalg.norm(sums, axis=2)
        divisors = lengths if metric.spherical else mass
        np.divide(sums, divisors[..., None], out=pairs, where=divisors[..., None] > 0)
    # The cost is a constant less each side's |sum|^2 / mass, or on the sphere less its |sum|.
    savings = lengths if metric.spherical else lengths * (lengths / np.maximum(mass, 1e-300))
    return pairs[:, np.where(mass.all(axis=0), savings.sum(axis=0), -1).argmax()] + origin
