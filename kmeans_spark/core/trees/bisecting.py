"""Bisecting k-means: at each step, the split in two that leaves the lowest total cost."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from kmeans_spark.core.block import Block
from kmeans_spark.core.dataset import Dataset
from kmeans_spark.core.kernels.threads import single_threaded_blas
from kmeans_spark.core.kmeans.breathing import search, settle
from kmeans_spark.core.kmeans.fit import check_size, finish
from kmeans_spark.core.kmeans.starts import Start
from kmeans_spark.core.metrics import Euclidean
from kmeans_spark.core.model import Fit, FitOptions
from kmeans_spark.core.trees.bisecting_splits import draft_splits
from kmeans_spark.core.trees.fitting import Pruner, cuts, grow_tree, tree_metric
from kmeans_spark.core.trees.model import TreeModel, leaves_of
from kmeans_spark.core.trees.routes import Anchors, Planes
from kmeans_spark.core.trees.totals import DraftTree

_ROWS_EACH, _LEAST_ROWS_EACH = 400, 200  # sampled rows for each cluster


def fit_bisecting(
    data: Dataset, ks: Sequence[int], options: FitOptions, min_divisible: float = 1.0, refine: bool = False
) -> list[Fit]:
    """One tree, cut at each of `ks`.

    A cluster with fewer rows than `min_divisible` stays whole; below 1 that is a share of all rows.
    """
    check_size(ks, data)
    metric, k, least_rows = tree_metric(data), max(ks), _least_rows(min_divisible, data.count)
    with single_threaded_blas():
        sample = data.sample(options.seed, max(data.usual_sample_rows, _ROWS_EACH * k))
        sampled = len(sample) < data.count or not sample.row_weights.all()
        draft_on = partial(
            draft_splits,
            metric=metric,
            k=k,
            # With every row at hand, steps go on until each row is on the side of the nearer mean.
            options=options if sampled else replace(options, tol=0.0),
            least_share=least_rows / data.count,
            spares=sampled,
        )
        prune = partial(_prune, k=k, min_divisible=min_divisible)
        model, sample, converged = grow_tree(data, sample, k, draft_on, prune)
        if len(sample) < min(_LEAST_ROWS_EACH * k, data.count / 2):
            model = _aimed_at_means(data, metric, model, prune)
        models = cuts(model, ks, " in clusters large enough to divide" if least_rows > 2 else "")
        if refine:
            return _refined(data, metric, sample, models, options)
    return [model.as_fit(converged) for model in models]


def _least_rows(min_divisible: float, count: int) -> int:
    return math.ceil(min_divisible if min_divisible >= 1 else min_divisible * count)


def _prune(model: TreeModel, k: int, min_divisible: float) -> TreeModel:
    """Chooses among the drafted splits again, now by their gains and sizes over all rows."""
    nodes = model.nodes
    large = nodes.sizes[nodes.parents] >= _least_rows(min_divisible, nodes.sizes[0])
    return model.best_splits(k, nodes.gains, large)


def _aimed_at_means(data: Dataset, metric: Euclidean, model: TreeModel, prune: Pruner) -> TreeModel:
    """One more pass, in which rows descend by the means of all rows rather than by a thin sample's."""
    parents = model.nodes.parents
    draft = DraftTree(metric, parents, Planes.between(parents, model.nodes.centers), model.centers)
    aimed = prune(draft.measured(data.fold(draft.tally)))
    return aimed if aimed.k == model.k and aimed.cost < model.cost else model


def _refined(
    data: Dataset, metric: Euclidean, sample: Block, models: list[TreeModel], options: FitOptions
) -> list[Fit]:
    """K-means from each tree's leaves, in shared passes. A last pass measures the nodes above them."""
    drafts = [_regrown(sample, metric, model, options) for model in models]
    steps = replace(options, init="k-means++")  # a further search would renumber the leaves
    view = None if sample is data.whole else sample
    starts = [Start(draft.centers, len(draft.centers), metric, steps, view) for draft in drafts]
    fits = finish(data, starts, steps)
    drafts = [
        DraftTree(
            metric, draft.parents, Anchors(leaves_of(draft.parents), fit.model.centers), fit.model.centers
        )
        for draft, fit in zip(drafts, fits, strict=True)
    ]
    tallies = data.fold(lambda block: [draft.tally(block) for draft in drafts])
    trees = [draft.measured(stats, recenter=False) for draft, stats in zip(drafts, tallies, strict=True)]
    return [replace(fit, model=tree) for fit, tree in zip(fits, trees, strict=True)]


def _regrown(sample: Block, metric: Euclidean, model: TreeModel, options: FitOptions) -> DraftTree:
    """A tree over the centres that k-means reaches on the sample from the model's leaves.

    Early splits cut through true clusters, and steps alone can leave two centres in one. The search
    moves such a centre far from its old branch, so the branches are found again.
    """
    found = search(sample, metric, settle(sample, metric, model.centers))
    weights = np.bincount(found.labels, sample.row_weights, model.k)
    return draft_splits(Block(found.centers, weights), metric, model.k, options)
