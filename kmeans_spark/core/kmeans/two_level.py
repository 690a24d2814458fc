"""Seeds for a large k: about sqrt(k) groups first, then greedy k-means++ within each.

A row is compared with the groups' centres and with the seeds of a few groups, so with about sqrt(k) points.
"""

from __future__ import annotations

import numpy as np

from kmeans_spark.core.block import Block
from kmeans_spark.core.kernels.candidates import near_centers
from kmeans_spark.core.kernels.threads import over_ranges
from kmeans_spark.core.kmeans.lloyd import start_descent
from kmeans_spark.core.kmeans.seeding import draw_coreset, greedy_seeds, kmeans_plus_plus
from kmeans_spark.core.metrics import Euclidean

# Tuned on sentence embeddings and on mixtures at k=1,000, where more of any lowered the cost by under 0.3%.
_GROUP_ROWS, _GROUP_STEPS = 32, 5  # rows for each group, and Lloyd's steps on them
_SEED_ROWS, _TRIALS = 6, 3  # rows for each seed, and greedy trials
_ROUNDS = 5
_PROBES = 4  # groups that a row looks in
_FROM_OWN, _FROM_OTHER = 5, 2  # seeds that it keeps from them: enough to outlast the merges of its nearest


def seed_in_groups(block: Block, count: int, random: np.random.Generator) -> tuple[int, np.ndarray]:
    """Picks about `count` seeds. Returns how many, and for each row a few near ones, its own first."""
    centers = _group_centers(block, int(np.sqrt(count)), random)
    probes = near_centers(block, centers, _PROBES)
    costs = Euclidean().costs_to(block.rows, centers, probes[:, 0])
    drawn, weights = draw_coreset(block.row_weights, costs, _SEED_ROWS * count, random)
    # A far row that is a group's centre costs nothing there, but needs a seed all the same.
    order = np.argsort(costs, kind="stable")
    central = np.setdiff1d(order[np.unique(probes[order, 0], return_index=True)[1]], drawn)
    drawn, weights = np.append(drawn, central), np.append(weights, block.row_weights[central])
    members = (probes[drawn, 0] == number for number in range(len(centers)))
    groups = [Block(block.rows[drawn[inside]], weights[inside]) for inside in members]
    candidates, found = np.empty((len(block), _PROBES, _FROM_OWN), np.int32), 0
    for number, seeds in enumerate(_seeds_of_each(groups, count, random)):
        points = groups[number].dense(seeds) if len(seeds) else centers[[number]]
        rows, places = np.divmod(np.flatnonzero(probes == number), _PROBES)
        candidates[rows, places] = found + near_centers(block, points, _FROM_OWN, rows)
        found += len(points)
    return found, np.hstack([candidates[:, 0], candidates[:, 1:, :_FROM_OTHER].reshape(len(block), -1)])


def _group_centers(block: Block, count: int, random: np.random.Generator) -> np.ndarray:
    few = block.take(_some(len(block), _GROUP_ROWS * count, random))
    descent = start_descent(few, Euclidean(), kmeans_plus_plus(few, Euclidean(), count, random))
    descent.run(_GROUP_STEPS, 0)
    return descent.centers


def _seeds_of_each(groups: list[Block], count: int, random: np.random.Generator) -> list[np.ndarray]:
    """Positions in each group. Each round shares out more seeds, in proportion to the cost that is left."""
    seeds = [_some(len(group), 1, random) for group in groups]
    costs = [
        Euclidean().costs_to(group.rows, group.dense(first), np.zeros(len(group), np.int32))
        for group, first in zip(groups, seeds, strict=True)
    ]
    chances: list[np.ndarray] = []

    def add(start: int, stop: int) -> None:
        for at in range(start, stop):
            seeds[at] = np.append(seeds[at], greedy_seeds(groups[at], costs[at], chances[at]))

    while (missing := count - sum(map(len, seeds))) > 0:
        running = np.cumsum([group.row_weights @ left for group, left in zip(groups, costs, strict=True)])
        if not running[-1]:
            break
        wanted = min(missing, -(-count // _ROUNDS))
        shares = np.diff(np.round(running / running[-1] * wanted).astype(int), prepend=0)
        chances = [random.random((share, _TRIALS)) for share in shares]
        values = sum(group.stored_values for group in groups) / len(groups)
        over_ranges(add, len(groups), 8 * _TRIALS * values * wanted / len(groups))
    return seeds


def _some(total: int, count: int, random: np.random.Generator) -> np.ndarray:
    return np.sort(random.choice(total, min(count, total), replace=False))
