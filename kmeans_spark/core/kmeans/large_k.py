"""The search for a large k, at the price of a few steps over every centre.

It seeds three times too many clusters and merges the cheapest pairs. Between merges, Hartigan's method moves
rows, each among a few near clusters. Every row is compared with every centre only to renew those, which is
seldom needed twice.
"""

from __future__ import annotations

import math

import numpy as np

from kmeans_spark.core.block import Block
from kmeans_spark.core.kernels.candidates import near_centers
from kmeans_spark.core.kmeans.hartigan import Partition
from kmeans_spark.core.kmeans.two_level import seed_in_groups
from kmeans_spark.core.metrics import Metric
from kmeans_spark.core.model import FitOptions

# Tuned on sentence embeddings and on mixtures at k=1,000, to come within 0.5% of breathing k-means there.
LARGE_K = 500
_SEEDS_EACH, _MERGE_ROUNDS = 3, 3
_CANDIDATES = 8
_SWEEPS, _TOL = 20, 5e-4
# Candidates go stale where noise outweighs the groups, so that the means travel far.
_STALE, _PROBES, _MOST_RENEWALS = 0.15, 1000, 8
_SEED_VALUES = 2**25  # past this there are fewer spare seeds, to bound memory


def searches_large_k(k: int, options: FitOptions) -> bool:
    return k >= LARGE_K and options.init == "search" and options.initial_centers is None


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
    least = _TOL * partition.cost
    for _ in range(_MOST_RENEWALS):
        candidates = near_centers(block, partition.means(), _CANDIDATES)
        for _ in range(_SWEEPS):
            if partition.sweep_among(candidates)[0] <= least:
                break
        if _stale_share(block, partition, candidates) <= _STALE:
            break
    used = partition.mass > 0
    return metric.prepare(partition.means()[used]), np.bincount(partition.labels, minlength=len(used))[used]


def _stale_share(block: Block, partition: Partition, candidates: np.ndarray) -> float:
    """Of a few rows, the share for which one of the two nearest means is not a candidate."""
    probes = np.arange(0, len(block), max(1, len(block) // _PROBES))
    known = np.column_stack([partition.labels[probes], candidates[probes]])
    nearest = near_centers(block, partition.means(), 2, probes)
    return float(1 - (nearest[:, :, None] == known[:, None]).any(axis=2).all(axis=1).mean())
