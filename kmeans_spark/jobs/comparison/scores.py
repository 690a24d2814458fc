"""Scores every trial with one evaluator, from nothing but the cluster that its model gives each row."""

from __future__ import annotations

from collections.abc import Sequence

import pandas as pd
from pyspark.sql import DataFrame

from kmeans_spark.core.block import Block
from kmeans_spark.core.metrics import METRICS
from kmeans_spark.core.quality.agreement import Agreement
from kmeans_spark.core.quality.measures import measure
from kmeans_spark.features.keys import KEY
from kmeans_spark.jobs.comparison.race import Trial
from kmeans_spark.spark.columns import Columns
from kmeans_spark.spark.datasets import open_dataset

CLASS = "class"  # with --label, a number for each category


def score_trials(frame: DataFrame, metric: str, trials: Sequence[Trial], seed: int) -> pd.DataFrame:
    """A row for each trial. `ari` is against the other engine's trial of the same algorithm and seed."""
    names = [f"trial_{number}" for number in range(len(trials))]
    for name, trial in zip(names, trials, strict=True):
        frame = trial.model.setPredictionCol(name).transform(frame)
    rivals = [next(i for i, other in enumerate(trials) if _are_rivals(trial, other)) for trial in trials]

    def agreements_of(block: Block) -> list[Agreement]:
        assert block.labels is not None
        return [Agreement.of(block.labels[:, i], block.labels[:, j]) for i, j in enumerate(rivals)]

    classes = CLASS in frame.columns
    columns = Columns(labels=(*names, CLASS) if classes else tuple(names), key=KEY)
    frame = frame.persist()  # or each pass would run every model again
    try:
        with open_dataset(frame, columns, METRICS[metric]) as data:
            qualities = measure(data, classes=classes, seed=seed)
            agreements = data.fold(agreements_of)
    finally:
        frame.unpersist()
    return pd.DataFrame(
        {
            "engine": trial.engine,
            "algorithm": trial.algorithm,
            "solver": trial.solver,
            "seed": trial.seed,
            "k": len(quality.clusters),
            "seconds": trial.seconds,
            "wssse": quality.wssse,
            "silhouette": quality.silhouette,
            "ari": agreement.ari(),
            **({} if quality.nmi is None else {"nmi": quality.nmi}),
        }
        for trial, quality, agreement in zip(trials, qualities, agreements, strict=True)
    )


def over_seeds(scores: pd.DataFrame) -> pd.DataFrame:
    """A row for each engine and algorithm. Time is the median, so that one stall decides nothing."""
    means = {name: (name, "mean") for name in ("silhouette", "ari", "nmi") if name in scores}
    return scores.groupby(["engine", "algorithm"], sort=False, as_index=False).agg(
        solver=("solver", "first"),
        k=("k", "min"),
        seeds=("seed", "size"),
        seconds=("seconds", "median"),
        wssse=("wssse", "mean"),
        wssse_best=("wssse", "min"),
        wssse_worst=("wssse", "max"),
        **means,
    )


def _are_rivals(one: Trial, other: Trial) -> bool:
    return one.engine != other.engine and (one.algorithm, one.seed) == (other.algorithm, other.seed)
