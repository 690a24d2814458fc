"""Ward's merges of weighted rows in memory, by the nearest-neighbour chain (Murtagh, 1983)."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import scipy

from kmeans_spark.core.block import Block, Matrix, is_sparse, squared_lengths

_BAND = 256  # rows of the table worked out at a time, which bounds the memory beside it


class Merge(NamedTuple):
    """Clusters go by their last row, so the merged one is called `last`. `cost` is what merging adds."""

    first: int
    last: int
    cost: float


def ward_merges(block: Block) -> list[Merge]:
    """Every merge, the cheapest first. Weights are positive. Takes time and memory of rows squared.

    A merge never brings a cluster nearer to a third than both its parts were. So two clusters that
    are each other's nearest can merge at once, and following nearest neighbours soon finds such a pair.
    """
    weights = block.row_weights.astype(np.float64)
    costs = _pair_costs(block.rows, weights)
    gone = np.zeros(len(block))  # infinite for clusters that have been merged away
    floors = np.zeros(len(block))
    merges: list[Merge] = []
    chain: list[int] = []
    while len(merges) < len(block) - 1:
        chain = chain or [int(gone.argmin())]
        offers = costs[chain[-1]] + gone
        nearest = int(offers.argmin())
        if len(chain) == 1 or offers[nearest] < offers[chain[-2]]:
            chain.append(nearest)
            continue
        first, last = sorted([chain.pop(), chain.pop()])
        cost = costs[first, last]
        # Lance and Williams: the merged cluster's costs follow from those of its parts.
        totals = weights + (weights[first] + weights[last])
        parts = (weights + weights[first]) * costs[first] + (weights + weights[last]) * costs[last]
        costs[last] = costs[:, last] = (parts - weights * cost) / totals
        weights[last] += weights[first]
        gone[first] = np.inf
        # Rounding must not sort a merge before one that made its parts.
        floors[last] = max(cost, floors[first], floors[last])
        merges.append(Merge(first, last, floors[last]))
    return sorted(merges, key=lambda merge: merge.cost)


def _pair_costs(rows: Matrix, weights: np.ndarray) -> np.ndarray:
    """What merging each two rows adds to the cost: exactly symmetric, and infinite on the diagonal."""
    costs = np.empty((len(weights), len(weights)))
    for start in range(0, len(weights), _BAND):
        band, onward = slice(start, start + _BAND), slice(start, None)
        part = _squared_distances(rows[band], rows[onward]) / (1 / weights[band, None] + 1 / weights[onward])
        corner = part[:, :_BAND]
        corner[:] = np.maximum(corner, corner.T)
        costs[band, onward], costs[onward, band] = part, part.T
    np.fill_diagonal(costs, np.inf)
    return costs


def _squared_distances(some: Matrix, others: Matrix) -> np.ndarray:
    if is_sparse(some):
        products = (others @ some.T).toarray().T
        return np.maximum(squared_lengths(some)[:, None] + squared_lengths(others) - 2 * products, 0)

    return scipy.spatial.distance.cdist(some, others, "sqeuclidean")
