"""The search for a large k, at the price of a few steps over every centre.

It seeds three times too many clusters and merges the cheapest pairs. Between merges, Hartigan's method moves
rows, each among a few near clusters only. Just once is every row compared with every centre.
"""

from __future__ import annotations

import math

import numpy as np

from kmeans_spark.core.block import Block
from kmeans_spark.core.kernels.candidates import near_centers
from kmeans_spark.core.kmeans.hartigan import Partition
from kmeans_spark.core.kmeans.two_level import seed_in_groups
from kmeans_spark.core.metrics import Metric

# Tuned on sentence embeddings and on mixtures at k=1,000, to come within 0.5% of breathing k-means there.
LARGE_K = 500
_SEEDS_EACH, _MERGE_ROUNDS = 3, 3
_CANDIDATES = 8
_SWEEPS, _TOL = 20, 5e-4
_SEED_VALUES = 2**25  # past this there are fewer spare seeds, to bound memory


def many_centers(
    block: Block, metric: Metric, k: int, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Up to k means, and the rows of each."""
    block = block.without_weightless()
    wanted = int(np.clip(_SEED_VALUES // block.width, k, _SEEDS_EACH * k))
    count, candidates = seed_in_groups(block, wanted, random)
    partition = Partition(block, candidates[:, 0], count, metric.spherical)
    rounds_left = _MERGE_ROUNDS
    while (count := int(np.count_nonzero(partition.mass))) > k:
        _, rivals = partition.sweep_among(candidates)
        merges = count - max(k, math.floor(count * (k / count) ** (1 / max(rounds_left, 1))))
        candidates, rounds_left = partition.merge_cheapest(rivals, merges)[candidates], rounds_left - 1
        if count - len(partition.mass) < merges:  # rows whose candidates have all merged name no more pairs
            candidates = near_centers(block, partition.means(), _CANDIDATES)
    partition.sweep_among(candidates)
    candidates, least = near_centers(block, partition.means(), _CANDIDATES), _TOL * partition.cost
    for _ in range(_SWEEPS):
        if partition.sweep_among(candidates)[0] <= least:
            break
    used = partition.mass > 0
    return metric.prepare(partition.means()[used]), np.bincount(partition.labels, minlength=len(used))[used]
