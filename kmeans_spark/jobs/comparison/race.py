"""Times both engines' estimators on one cached DataFrame."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pyspark.ml import clustering as mllib
from pyspark.sql import DataFrame

from kmeans_spark.console import step
from kmeans_spark.ml.bisecting import BisectingKMeans
from kmeans_spark.ml.kmeans import KMeans
from kmeans_spark.report.content import MLLIB, OURS

_WARM_UP_STEPS = 2


@dataclass(frozen=True)
class Entrant:
    """An engine's algorithm. Of several `solvers`, the fastest on the first seed stands for it."""

    engine: str
    algorithm: str
    estimator: Any
    solvers: tuple[str | None, ...] = (None,)


ENTRANTS = (
    Entrant(OURS, "kmeans", KMeans),
    Entrant(MLLIB, "kmeans", mllib.KMeans, ("row", "block")),
    Entrant(OURS, "bisecting", BisectingKMeans),
    Entrant(MLLIB, "bisecting", mllib.BisectingKMeans),
)


@dataclass(frozen=True)
class Trial:
    engine: str
    algorithm: str
    solver: str | None
    seed: int
    seconds: float
    model: Any


def race(frame: DataFrame, k: int, metric: str, seeds: Sequence[int]) -> list[Trial]:
    """A trial for each entrant and seed, at its default settings. `frame` has the vectors in "features"."""

    def fit(entrant: Entrant, solver: str | None, seed: int, **params: Any) -> Trial:
        params |= {"solver": solver} if solver else {}
        estimator = entrant.estimator(k=k, distanceMeasure=metric, seed=seed, **params)
        started = time.perf_counter()
        model = estimator.fit(frame)
        return Trial(entrant.engine, entrant.algorithm, solver, seed, time.perf_counter() - started, model)

    with step("Warming up both engines"):
        for entrant in ENTRANTS:
            for solver in entrant.solvers:
                fit(entrant, solver, seeds[0], maxIter=_WARM_UP_STEPS)
    trials = []
    for entrant in ENTRANTS:
        with step(f"Timing {entrant.algorithm} in {entrant.engine}"):
            first = min((fit(entrant, s, seeds[0]) for s in entrant.solvers), key=lambda trial: trial.seconds)
            trials += [first, *(fit(entrant, first.solver, seed) for seed in seeds[1:])]
    return trials
