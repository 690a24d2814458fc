"""What the bisecting and Ward models add to a clustering model."""

from __future__ import annotations

from typing import Any, TypeVar

from kmeans_spark.core.trees.model import TreeModel
from kmeans_spark.ml.model import ClusteringModel
from kmeans_spark.ml.params import choice
from kmeans_spark.ml.shared_params import ClusteringParams

M = TypeVar("M", bound="TreeClusteringModel")


class TreeParams(ClusteringParams):
    distanceMeasure = choice("how far a row is from a centre", "euclidean", "cosine")


class TreeClusteringModel(TreeParams, ClusteringModel):
    core: TreeModel

    def tree(self) -> dict[str, Any]:
        """Nested dicts of `size`, `cost`, `center` and `children`. A leaf also names its `cluster`."""
        return self.core.tree()

    def cut(self: M, k: int) -> M:
        """The model with k clusters, each made of whole clusters of this one. It reads no data."""
        core = self.core.cut(k)
        model = self._with_core(core)
        if (summary := self._summary) is not None:
            fit = core.as_fit(summary.converged)
            model._summarise(fit, summary.numPasses, vars(summary).get("_training"))
        return model
