"""The `news` job, and `score` with its model."""

from __future__ import annotations

from kmeans_spark.io.csv_text import csv_bytes
from kmeans_spark.io.read.table import Table
from kmeans_spark.io.store.runs import Run
from kmeans_spark.jobs.moves import since_last_run
from kmeans_spark.jobs.publishing import publish
from kmeans_spark.jobs.starting import earlier_model, open_run, read_input, runtime_of
from kmeans_spark.ml.clustering.saved import SavedModel
from kmeans_spark.ml.topics.training import TopicResult, apply_topics, fit_topics
from kmeans_spark.options import Options
from kmeans_spark.spark.runtime import Runtime


def run(options: Options) -> None:
    with runtime_of(options) as runtime:
        runtime.reads_articles = True
        this_run = open_run(options, runtime, options.fresh)
        earlier = earlier_model(this_run)
        result = fit_topics(read_input(options, runtime), options, earlier, runtime)
        _write_timeline(result, this_run)
        publish(since_last_run(result, this_run, earlier, options, runtime), this_run, options, runtime)


def score_articles(table: Table, options: Options, saved: SavedModel, run: Run, runtime: Runtime) -> None:
    result = apply_topics(table, options, saved, runtime)
    _write_timeline(result, run)
    publish(result, run, options, runtime)


def _write_timeline(result: TopicResult, run: Run) -> None:
    if result.over_time is not None:
        (run.folder / "timeline.csv").write_bytes(csv_bytes(result.over_time))
