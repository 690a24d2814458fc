"""Bisecting k-means (Steinbach, Karypis and Kumar, 2000): each split is the one that saves most."""

from __future__ import annotations

import math
from collections.abc import Generator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from kmeans_spark.core.block import Block
from kmeans_spark.core.dataset import Dataset
from kmeans_spark.core.kernels.threads import single_threaded_blas
from kmeans_spark.core.kmeans.breathing import search, settle
from kmeans_spark.core.kmeans.fit import finish
from kmeans_spark.core.kmeans.starts import Start
from kmeans_spark.core.metrics import Euclidean
from kmeans_spark.core.model import Fit, FitOptions
from kmeans_spark.core.passes import Request
from kmeans_spark.core.sizing import check_size, least_sample_rows, tier
from kmeans_spark.core.trees.bisecting_splits import draft_splits
from kmeans_spark.core.trees.fitting import Grown, Pruner, cuts, grow_tree, leaves_for, tree_metric
from kmeans_spark.core.trees.model import TreeModel, leaves_of
from kmeans_spark.core.trees.routes import Anchors, Planes
from kmeans_spark.core.trees.totals import DraftTree

_ROWS_EACH, _LEAST_ROWS_EACH = 400, 200  # tuned: sampled rows for each cluster


def fit_bisecting(
    data: Dataset, ks: Sequence[int], options: FitOptions, min_divisible: float = 1.0, refine: bool = False
) -> list[Fit]:
    """A fit for each of `ks`. Those of one tier are cuts of one tree.

    A cluster with fewer rows than `min_divisible` stays whole; below 1 that is a share of all rows.
    """
    check_size(ks, data)
    metric, least_rows = tree_metric(data), _least_rows(min_divisible, data.count)

    def grow(leaves: int) -> Generator[Request, Any, Grown]:
        sample = data.sample(options.seed, _sample_rows(data, leaves), least_sample_rows(leaves))
        sampled = sample is not data.whole or not sample.row_weights.all()
        draft_on = partial(
            draft_splits,
            metric=metric,
            k=leaves,
            # With every row at hand, steps go on until each row is on the side of the nearer mean.
            options=options if sampled else replace(options, tol=0.0),
            least_share=least_rows / data.count,
            spares=sampled,
        )
        prune = partial(_prune, k=leaves, min_divisible=min_divisible)
        grown = yield from grow_tree(data, sample, leaves, draft_on, prune)
        if len(grown.sample) < min(_LEAST_ROWS_EACH * leaves, data.count / 2):
            grown = grown._replace(model=(yield from _aimed_at_means(metric, grown.model, prune)))
        return grown

    # Splits of all rows come in one order whatever k is, so there one tree serves.
    on_all = [k for k in ks if _splits_all_rows(data, k)]
    leaves = {k: max(on_all) if k in on_all else leaves_for(data, k) for k in ks}
    with single_threaded_blas():
        found = cuts(data, leaves, grow, " in clusters large enough to divide" if least_rows > 2 else "")
        trees = [found[k] for k in ks]
        if refine:
            return _refined(data, metric, trees, options)
    return [tree.model.as_fit(tree.converged) for tree in trees]


def _sample_rows(data: Dataset, leaves: int) -> int:
    return max(data.usual_sample_rows, _ROWS_EACH * tier(leaves))


def _splits_all_rows(data: Dataset, k: int) -> bool:
    return (
        data.whole is not None and _sample_rows(data, k) >= data.count and bool(data.whole.row_weights.all())
    )


def _least_rows(min_divisible: float, count: int) -> int:
    return math.ceil(min_divisible if min_divisible >= 1 else min_divisible * count)


def _prune(model: TreeModel, k: int, min_divisible: float) -> TreeModel:
    """Chooses among the drafted splits again, now by their gains and sizes over all rows."""
    nodes = model.nodes
    large = nodes.sizes[nodes.parents] >= _least_rows(min_divisible, nodes.sizes[0])
    return model.best_splits(k, nodes.gains, large)


def _aimed_at_means(metric: Euclidean, model: TreeModel, prune: Pruner) -> Generator[Request, Any, TreeModel]:
    """One more pass, in which rows descend by the means of all rows rather than by a thin sample's."""
    parents = model.nodes.parents
    draft = DraftTree(metric, parents, Planes.between(parents, model.nodes.centers), model.centers)
    aimed = prune(draft.measured((yield draft.tally)))
    return aimed if aimed.k == model.k and aimed.cost < model.cost else model


def _refined(data: Dataset, metric: Euclidean, trees: list[Grown], options: FitOptions) -> list[Fit]:
    """K-means from each tree's leaves, in shared passes. A last pass measures the nodes above them."""
    drafts = [_regrown(tree.sample, metric, tree.model, options) for tree in trees]
    steps = replace(options, init="k-means++")  # a further search would renumber the leaves
    starts = [
        Start(
            draft.centers,
            len(draft.centers),
            metric,
            steps,
            None if tree.sample is data.whole else tree.sample,
        )
        for draft, tree in zip(drafts, trees, strict=True)
    ]
    fits = finish(data, starts)
    drafts = [
        DraftTree(
            metric, draft.parents, Anchors(leaves_of(draft.parents), fit.model.centers), fit.model.centers
        )
        for draft, fit in zip(drafts, fits, strict=True)
    ]
    tallies = data.fold(lambda block: [draft.tally(block) for draft in drafts])
    models = [draft.measured(stats, recenter=False) for draft, stats in zip(drafts, tallies, strict=True)]
    return [replace(fit, model=model) for fit, model in zip(fits, models, strict=True)]


def _regrown(sample: Block, metric: Euclidean, model: TreeModel, options: FitOptions) -> DraftTree:
    """A tree over the centres that k-means reaches on the sample from the model's leaves.

    Early splits cut through true clusters, and steps alone can leave two centres in one. The search
    moves such a centre far from its old branch, so the branches are found again.
    """
    found = search(sample, metric, settle(sample, metric, model.centers))
    weights = np.bincount(found.labels, sample.row_weights, model.k)
    return draft_splits(Block(found.centers, weights), metric, model.k, options)
