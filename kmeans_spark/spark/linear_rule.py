"""A model's rule for assigning rows, as linear functions of a row that Spark's JVM can evaluate.

The nearest centre is the one with the highest c . x - |c|^2 / 2, and a bisecting tree asks which side of
each plane a row is on.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import scipy

from kmeans_spark.core.metrics import Euclidean
from kmeans_spark.core.model import Model
from kmeans_spark.core.trees.model import TreeModel
from kmeans_spark.core.trees.routes import Planes

# Tuned. A value crosses to Python in the time that the JVM takes to multiply it by about this many centres.
_MOST_CLUSTERS = 64
_MOST_VALUES = 2_000_000  # every task is sent them
_MOST_ROUNDING = 1e-10  # of a score, over the least squared distance between two centres


class LinearRule(NamedTuple):
    """Scores are `weights @ row + offsets`. The highest wins, or with `tree` each is the side of a split."""

    weights: np.ndarray
    offsets: np.ndarray
    tree: Planes | None = None


def linear_rule(model: Model) -> LinearRule | None:
    """None where the model has no such rule, or where Python is quicker or more precise."""
    if not isinstance(model.metric, Euclidean) or not 1 < model.k <= _MOST_CLUSTERS:
        return None
    if model.centers.size > _MOST_VALUES:
        return None
    if isinstance(model, TreeModel):
        planes = model.router
        return LinearRule(planes.normals, -planes.thresholds, planes) if isinstance(planes, Planes) else None
    centers = model.metric.prepare(model.centers)
    # Taking the same point from every centre changes no ranking, and keeps the digits of far data.
    origin = np.quantile(centers, 0.5, axis=0, method="lower")
    weights = centers - origin
    longest = np.linalg.norm(weights, axis=1).max() * np.linalg.norm([*centers, origin], axis=1).max()
    # The errors of a long sum partly cancel (Higham and Mary, 2019).
    rounding = 2 * (np.sqrt(model.width) + 2) * np.finfo(float).eps * longest
    least_gap = scipy.spatial.distance.pdist(centers, "sqeuclidean").min()
    if not np.finfo(float).tiny < rounding < _MOST_ROUNDING * least_gap:
        return None
    if model.metric.spherical:  # all centres have one length
        return LinearRule(centers, np.zeros(model.k))
    # Each centre is put back by the rounding, so that the first wins a tie, as it does in a fit.
    offsets = -np.einsum("ij,ij->i", weights, centers + origin) / 2 - rounding * np.arange(model.k)
    return LinearRule(weights, offsets)
