"""What each --algorithm runs."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pkgutil import resolve_name

import numpy as np

from kmeans_spark.core.dataset import Dataset
from kmeans_spark.core.metrics import METRICS
from kmeans_spark.core.model import Fit, FitOptions
from kmeans_spark.core.quality.soundness import Fitter

# A few rows have many near-best clusterings, and a restart on them takes milliseconds.
_FEW_ROWS, _RESTARTS = 1000, 4


@dataclass(frozen=True)
class Algorithm:
    function: str  # in `core`, and imported only if it is used
    metric: str | None = None  # where it overrides the subject's
    starts_from_centers: bool = False

    def fitter(self, seed: int, centers: np.ndarray | None = None) -> Fitter:
        def fit(data: Dataset, ks: Sequence[int]) -> list[Fit]:
            # Steps in memory are cheap, so go on until no row moves: the next run then moves none either.
            tol = FitOptions.tol if data.whole is None else 0.0
            restarts = _RESTARTS if data.count <= _FEW_ROWS else 1
            options = FitOptions(seed=seed, initial_centers=centers, restarts=restarts, tol=tol)
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", UserWarning)  # of too few clusters, which the flow logs
                return resolve_name(f"kmeans_spark.core.{self.function}")(data, ks, options)

        return fit


def warm_up() -> None:
    """Starts Numba and loads the main kernel."""
    METRICS["euclidean"].nearest(np.eye(2), np.eye(2))


ALGORITHMS = {
    "kmeans": Algorithm("kmeans.fit:fit_kmeans", starts_from_centers=True),
    "bisecting": Algorithm("trees.bisecting:fit_bisecting"),
    "medians": Algorithm("kmeans.fit:fit_kmeans", "manhattan", starts_from_centers=True),
    "medoids": Algorithm("medoids.fit:fit_medoids"),
    "ward": Algorithm("trees.ward:fit_ward"),
}
