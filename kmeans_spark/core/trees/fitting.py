"""What both trees do: draft one on a sample, measure it over all rows, and cut it at each k."""

from __future__ import annotations

from collections.abc import Callable, Generator
from typing import Any, NamedTuple

import numpy as np

from kmeans_spark.core.block import Block
from kmeans_spark.core.dataset import Dataset
from kmeans_spark.core.kmeans.seeding import draw_coreset
from kmeans_spark.core.metrics import Euclidean
from kmeans_spark.core.outliers import FEW_SAMPLED, Outliers
from kmeans_spark.core.passes import Request, share_passes
from kmeans_spark.core.sizing import MAX_CENTER_BYTES, tier, warn_of_fewer
from kmeans_spark.core.trees.model import TreeModel
from kmeans_spark.core.trees.totals import DraftTree
from kmeans_spark.errors import InputError

Pruner = Callable[[TreeModel], TreeModel]

_MOST_EXTRA_PASSES = 4  # bounds the passes
_WORTH_A_PASS = 0.002  # tuned: a share of the cost


class Grown(NamedTuple):
    """`sample` includes the costly rows that passes have added to it."""

    model: TreeModel
    sample: Block
    converged: bool


def tree_metric(data: Dataset) -> Euclidean:
    if not isinstance(data.metric, Euclidean):
        raise InputError(f"A tree needs the euclidean or the cosine distance, not {data.metric.name}.")
    return data.metric


def leaves_for(data: Dataset, k: int) -> int:
    """The size of the tree that is cut at k: that of its tier, if so many centres are allowed."""
    return max(k, min(tier(k), MAX_CENTER_BYTES // (8 * data.width)))


def grow_tree(
    data: Dataset, sample: Block, k: int, draft_on: Callable[[Block], DraftTree], prune: Pruner
) -> Generator[Request, Any, Grown]:
    """One pass, and one more each time that a pass turns up costly rows of a kind that the sample lacks.

    `prune` cuts a measured draft back to at most k leaves.
    """
    draft = draft_on(sample)
    if sample is data.whole:
        return Grown(prune(draft.measured((yield draft.tally))), sample, draft.converged)
    stats, outliers = yield draft.tally_with_outliers
    model = prune(draft.measured(stats))
    for _ in range(_MOST_EXTRA_PASSES):
        costs = draft.row_costs(sample)
        if not _worth_a_leaf(outliers, sample, costs, model, k):
            break
        sample = outliers.enrich(sample, costs)
        other_draft = draft_on(sample)
        stats, outliers = yield other_draft.tally_with_outliers
        other = prune(other_draft.measured(stats))
        # Only rows that made up most of the cost can have hidden others behind them.
        hiding = other.cost < model.cost / 2
        if other.cost < model.cost:
            draft, model = other_draft, other
        if not hiding:
            break
    return Grown(model, sample, draft.converged)


def _worth_a_leaf(outliers: Outliers, sample: Block, costs: np.ndarray, model: TreeModel, k: int) -> bool:
    """Whether rows far costlier or heavier than the sample's cost more than the weakest split saves."""
    lacking = model.k < k
    costly = np.sort(costs)[-min(1 if lacking else FEW_SAMPLED, len(costs))]
    heavy = np.sort(sample.row_weights)[-min(FEW_SAMPLED, len(sample))]
    weakest = model.nodes.gains.min(initial=np.inf)
    unseen = outliers.cost_beyond(2 * costly, 2 * heavy)
    return unseen > (0 if lacking else max(weakest, _WORTH_A_PASS * outliers.total))


def cuts(
    data: Dataset,
    leaves: dict[int, int],
    grow: Callable[[int], Generator[Request, Any, Grown]],
    where: str = "",
) -> dict[int, Grown]:
    """For each k, the cut of a tree of `leaves[k]` leaves. The trees grow in shared passes."""
    sizes = sorted(set(leaves.values()))
    trees = dict(zip(sizes, share_passes(data, [grow(size) for size in sizes]), strict=True))
    warn_of_fewer(trees[sizes[-1]].model.k, max(leaves), where)
    grown = {k: trees[size] for k, size in leaves.items()}
    return {k: tree._replace(model=tree.model.cut(min(k, tree.model.k))) for k, tree in grown.items()}


def thinned(block: Block, costs: np.ndarray, count: int, random: np.random.Generator) -> Block:
    """About `count` rows that stand for the block."""
    drawn, weights = draw_coreset(block.row_weights, costs, count, random)
    return block.take(drawn).with_weights(weights)
