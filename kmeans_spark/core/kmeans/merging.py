"""Merges neighbouring clusters, the pair that adds least cost first (Ward, 1963; Equitz, 1989).

Only the pairs that it is given are priced, so nothing grows with the square of the clusters.
"""

from __future__ import annotations

import heapq

import numpy as np

from kmeans_spark.core.kernels.compiling import kernel


def cheapest_merges(
    means: np.ndarray, mass: np.ndarray, first: np.ndarray, second: np.ndarray, count: int
) -> np.ndarray:
    """The cluster that each one is part of after up to `count` merges of some `first[i]` and `second[i]`.

    A merge seldom makes another one cheaper, so a pair is priced again only when it comes up.
    Overwrites `means`.
    """
    mass, k = mass.copy(), len(means)
    usable = (first != second) & (mass[first] > 0) & (mass[second] > 0)
    pairs = np.unique((np.minimum(first, second).astype(np.int64) * k + np.maximum(first, second))[usable])
    first, second = np.divmod(pairs, k)
    costs = _added_costs(means, mass, first, second)
    offers = list(zip(costs.tolist(), first.tolist(), second.tolist(), [0] * len(pairs), strict=True))
    heapq.heapify(offers)
    places, changed_at, merges = list(range(k)), [0] * k, 0

    def place(cluster: int) -> int:
        while places[cluster] != cluster:
            places[cluster] = cluster = places[places[cluster]]
        return cluster

    while offers and merges < count:
        _, a, b, priced_at = heapq.heappop(offers)
        a, b = place(a), place(b)
        if a == b:
            continue
        if max(changed_at[a], changed_at[b]) > priced_at:
            heapq.heappush(offers, (_added_cost(means, mass, a, b), a, b, merges))
            continue
        mass[a] += mass[b]
        means[a] += mass[b] / mass[a] * (means[b] - means[a])
        merges += 1
        places[b], changed_at[a] = a, merges
    return np.array([place(cluster) for cluster in range(k)], np.int32)


@kernel(fastmath=True)
def _added_cost(means: np.ndarray, mass: np.ndarray, a: int, b: int) -> float:
    square = 0.0
    for column in range(means.shape[1]):
        square += (means[a, column] - means[b, column]) ** 2
    return square * mass[a] * (mass[b] / (mass[a] + mass[b]))


@kernel
def _added_costs(means: np.ndarray, mass: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    costs = np.empty(len(first))
    for pair in range(len(first)):
        costs[pair] = _added_cost(means, mass, first[pair], second[pair])
    return costs
