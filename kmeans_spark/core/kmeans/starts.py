"""Where a fit starts: centres found on a sample, open to correction by rows that the sample missed."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from kmeans_spark.core.block import Block
from kmeans_spark.core.dataset import random_source
from kmeans_spark.core.descent import Descent
from kmeans_spark.core.kmeans.breathing import WORTH_TRYING, costs_and_utilities, search, settle, settle_seeds
from kmeans_spark.core.kmeans.large_k import LARGE_K, many_centers
from kmeans_spark.core.kmeans.lloyd import start_descent
from kmeans_spark.core.kmeans.seeding import SEEDINGS, add_seeds, first_seed
from kmeans_spark.core.metrics import Metric
from kmeans_spark.core.model import FitOptions
from kmeans_spark.core.outliers import FEW_SAMPLED, Outliers

_SEEDING_ROWS, _SEEDING_ROWS_EACH = 2000, 16  # tuned: seeds come from this many rows, or this many a cluster
_WORTH_A_NEW_START = 0.002  # tuned: the share of the cost that is worth another pass


def find_centers(block: Block, metric: Metric, k: int, options: FitOptions) -> np.ndarray:
    """Up to k starting centres, largest cluster first."""
    random = random_source(options.seed, k)
    if options.init != "search":
        return _largest_first(start_descent(block, metric, SEEDINGS[options.init](block, metric, k, random)))
    if k >= LARGE_K:
        centers, sizes = many_centers(block, metric, k, random)
        return add_seeds(block, metric, centers[largest_first(centers, sizes)], k, random)
    centers = first_seed(block, random)
    few = max(_SEEDING_ROWS, _SEEDING_ROWS_EACH * k)
    if len(block) > 2 * few:
        centers = add_seeds(block.take(random.choice(len(block), few, False)), metric, centers, k, random)
    centers = add_seeds(block, metric, centers, k, random)
    return _largest_first(search(block, metric, settle_seeds(block, metric, centers)))


def search_again(block: Block, metric: Metric, centers: np.ndarray) -> np.ndarray:
    """For centres found on fewer rows: more rows show small clusters that overlap a neighbour."""
    found = search(block, metric, start_descent(block, metric, centers))
    return _largest_first(found)


@dataclass(frozen=True)
class Start:
    """`centers` may be fewer than `k`. `sample` is what they were found on, unless that was every row."""

    centers: np.ndarray
    k: int
    metric: Metric
    options: FitOptions
    sample: Block | None = None

    def reconsider(self, outliers: Outliers) -> Start | None:
        """A clearly better start, if the outliers of a pass at `centers` show that there is one."""
        if self.sample is None or not len(outliers.block):
            return None
        lacking = len(self.centers) < self.k
        searches = self.options.init == "search" and 1 < self.k < LARGE_K
        if not lacking and not searches:
            return None
        costs, utilities = costs_and_utilities(
            self.sample, start_descent(self.sample, self.metric, self.centers)
        )
        rare = -min(FEW_SAMPLED, len(costs))
        # A sampled row stands for many, so this is the weight past which one row outweighs them.
        unseen = outliers.cost_beyond(np.sort(costs)[rare], np.median(self.sample.row_weights))
        if not lacking and unseen < max(_WORTH_A_NEW_START * outliers.total, WORTH_TRYING * utilities.min()):
            return None
        sample = outliers.enrich(self.sample, costs)
        centers = add_seeds(sample, self.metric, self.centers, self.k, random_source(self.options.seed))
        settled = settle(sample, self.metric, centers)
        found = search(sample, self.metric, settled) if searches else settled
        if len(centers) == len(self.centers) and found.cost >= (1 - _WORTH_A_NEW_START) * settled.cost:
            return None
        return replace(self, centers=_largest_first(found), sample=sample)


def _largest_first(descent: Descent) -> np.ndarray:
    return descent.centers[largest_first(descent.centers, descent.sizes)]


def largest_first(centers: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The order in which clusters are numbered."""
    return np.lexsort((*centers.T[:8][::-1], -sizes))
