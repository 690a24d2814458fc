"""What a fit found, under MLlib's names."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from kmeans_spark.core.model import Fit
from kmeans_spark.spark.columns import column


class ClusteringSummary:
    """Figures of the returned centres over all training rows. Only `predictions` reads data again.

    Attributes
    ----------
    k : int
        The number of clusters that were found.
    clusterSizes, clusterCosts : list
        The rows and the cost of each cluster.
    trainingCost : float
        The weighted sum over all rows of the squared distance (Euclidean), 1 - cosine (cosine), or the
        distance (Manhattan, medoids).
    numIter : int
        The steps, not counting the search for a start.
    converged : bool
        False if `maxIter` ended the fit.
    costHistory, centerHistory : list
        The cost and the centres at each step. Centres are recorded up to 16 MB.
    numPasses : int
        How often the input was read.
    featuresCol, predictionCol : str
        The model's, when it was fitted.
    """

    def __init__(
        self,
        fit: Fit,
        passes: int,
        features_col: str,
        prediction_col: str,
        make_model: Callable[[], Any],
        training: Any,
    ) -> None:
        self.k: int = len(fit.model.centers)
        self.clusterSizes: list[int] = np.asarray(fit.sizes).tolist()
        self.clusterCosts: list[float] = np.asarray(fit.cluster_costs).tolist()
        self.trainingCost = float(fit.cost)
        self.numIter = int(fit.iterations)
        self.costHistory = [float(cost) for cost in fit.cost_history]
        self.centerHistory: list[np.ndarray] = list(fit.center_history)
        self.converged = bool(fit.converged)
        self.numPasses = passes
        self.featuresCol, self.predictionCol = features_col, prediction_col
        self._make_model, self._training = make_model, training

    @cached_property
    def predictions(self) -> Any:
        """The training data as the model transforms it."""
        return self._make_model().transform(self._training)

    @property
    def cluster(self) -> Any:
        """The prediction column of `predictions`."""
        if isinstance(self.predictions, pd.DataFrame):
            return self.predictions[[self.predictionCol]]
        return self.predictions.select(column(self.predictionCol))

    def __getstate__(self) -> dict[str, Any]:
        """A model that is sent to the workers, or to another process, leaves its training data behind."""
        return {name: value for name, value in vars(self).items() if name not in ("_training", "predictions")}

    def __repr__(self) -> str:
        cost = self.trainingCost
        return f"{type(self).__name__}(k={self.k}, trainingCost={cost:.6g}, numIter={self.numIter})"
