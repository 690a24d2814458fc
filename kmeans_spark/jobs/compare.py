"""The `compare` job: prepares as `segment` or `news` would, races the engines, scores them, publishes."""

from __future__ import annotations

import json
import logging
from dataclasses import fields, replace

import pandas as pd
from pyspark.ml.functions import array_to_vector
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from kmeans_spark.console import step
from kmeans_spark.core.metrics import METRICS
from kmeans_spark.errors import InputError
from kmeans_spark.features.keys import KEY
from kmeans_spark.io.csv_text import csv_bytes
from kmeans_spark.jobs import JOBS
from kmeans_spark.jobs.comparison.race import race
from kmeans_spark.jobs.comparison.scores import CLASS, over_seeds, score_trials
from kmeans_spark.jobs.publishing import finish, provenance, write_rejected, write_summary
from kmeans_spark.jobs.starting import open_run, read_attributes, read_input, runtime_of
from kmeans_spark.language import say
from kmeans_spark.ml.clustering.fitting import defined, fit_anew
from kmeans_spark.ml.clustering.result import FEATURES, Vectors
from kmeans_spark.ml.predictions import class_numbers
from kmeans_spark.ml.segments.training import customer_vectors
from kmeans_spark.ml.topics.training import article_vectors
from kmeans_spark.options import JOB_GROUPS, Options
from kmeans_spark.report import findings, wording
from kmeans_spark.report.content import CompareReport, Contender
from kmeans_spark.report.pages import render_compare
from kmeans_spark.spark.columns import Columns
from kmeans_spark.spark.datasets import open_dataset
from kmeans_spark.spark.kinds import spark_context
from kmeans_spark.spark.runtime import Runtime

log = logging.getLogger(__name__)

# Taken, so that a job's config works unchanged, but they are about assignments, and none are written.
_UNUSED = ("algorithm", "fresh", "max_moved", "max_lost", "refit", "names", "merge", "format", "output_table")


def run(options: Options) -> None:
    options = _as_for("news" if options.text else "segment", options)
    with runtime_of(options, brief=False) as runtime:  # the timings of MLlib need the JVM at its best
        this_run = open_run(options, runtime, fresh=True)
        table = read_input(options, runtime)
        with step("Preparing the features"):
            if options.text:
                vectors = article_vectors(table, options, runtime)
            else:
                vectors = customer_vectors(table, read_attributes(options, runtime), options, runtime)
            vectors.counts.announce()
            frame = _frame(vectors, runtime)
        k, reason = _choose_k(frame, vectors, options)
        trials = race(frame, k, vectors.metric, range(options.seed, options.seed + options.seeds))
        with step("Scoring every fit"):
            scores = score_trials(frame, vectors.metric, trials, options.seed)
        means = over_seeds(scores)
        report = CompareReport(
            run=provenance(this_run, options),
            k=k,
            reason=reason,
            seeds=options.seeds,
            contenders=_contenders(means),
            accounting=vectors.accounting,
        )
        with step("Writing the results"):
            write_rejected(vectors.counts, this_run, options, runtime)
            (this_run.folder / "comparison.csv").write_bytes(csv_bytes(means.to_dict("list")))
            (this_run.folder / "trials.csv").write_bytes(csv_bytes(scores.to_dict("list")))
            (this_run.folder / "report.html").write_text(render_compare(report))
            figures = {"k": k, "k_reason": reason, "features": list(vectors.features), **vectors.figures}
            figures["comparison"] = json.loads(means.to_json(orient="records", double_precision=15))
            write_summary(this_run, options, report.accounting, figures, runtime)
        finish(this_run, _overview(report))


def _as_for(job: str, options: Options) -> Options:
    """The options as `job` would have them."""
    defaults = Options(job=job, **JOBS[job].defaults)
    given = [each for each in fields(Options) if getattr(options, each.name) != getattr(defaults, each.name)]
    for each in given:
        if each.metadata.get("group", "run") not in ("run", "compare", *JOB_GROUPS[job]):
            needs = "is for tables, and cannot go with" if options.text else "needs"
            raise InputError(f"--{each.name.replace('_', '-')} {needs} --text")
    if unused := {each.name: getattr(defaults, each.name) for each in given if each.name in _UNUSED}:
        log.info("Not used by compare: %s", ", ".join("--" + name.replace("_", "-") for name in unused))
    ks = options.k or defaults.k
    if ks[-1] < 2:
        raise InputError("compare needs a --k of 2 or more, as MLlib does")
    return replace(options, k=ks, **unused)


def _frame(vectors: Vectors, runtime: Runtime) -> DataFrame:
    """What both engines are given: a cached `Vector` column, which is MLlib's own format."""
    if spark_context(runtime.spark) is None and runtime.spark.version.startswith("3."):
        raise InputError(f"MLlib runs over Spark Connect from Spark 4.0, and this is {runtime.spark.version}")
    frame = runtime.frame(vectors.rows, vectors.types)
    classes = [class_numbers(frame, vectors.label).alias(CLASS)] if vectors.label else []
    frame = frame.select(array_to_vector(F.col(FEATURES)).alias("features"), KEY, *classes).persist()
    runtime.callback(frame.unpersist)
    frame.count()
    return frame


def _choose_k(frame: DataFrame, vectors: Vectors, options: Options) -> tuple[int, str]:
    if len(options.k) == 1 and options.k[0] <= vectors.accounting.rows_clustered:
        return options.k[0], say("k={k} was set with --k.", k=options.k[0])
    with step("Choosing k"), open_dataset(frame, Columns(key=KEY), METRICS[vectors.metric]) as data:
        clustering = fit_anew(data, options)
    return clustering.fit.model.k, clustering.choice.reason


def _contenders(table: pd.DataFrame) -> list[Contender]:
    return [
        Contender(
            engine=row["engine"],
            algorithm=row["algorithm"],
            solver=row["solver"],
            k=row["k"],
            seconds=row["seconds"],
            wssse=row["wssse"],
            silhouette=defined(row["silhouette"]),
            agreement=row["ari"],
            nmi=row.get("nmi"),
        )
        for row in table.to_dict("records")
    ]


def _overview(report: CompareReport) -> str:
    table = pd.DataFrame(
        {
            "algorithm": each.algorithm,
            "engine": each.title,
            "k": each.k,
            "seconds": wording.amount(each.seconds),
            "WSSSE": f"{each.wssse:.6g}",
            "silhouette": wording.score(each.silhouette, digits=3),
            "ARI": wording.score(each.agreement),
            **({} if each.nmi is None else {"NMI": wording.score(each.nmi, digits=3)}),
        }
        for each in report.contenders
    )
    verdicts = [
        f"{duel.ours.algorithm}: {duel.speed.word} than MLlib; WSSSE is {duel.cost.word.lower()}."
        for duel in findings.duels(report.contenders)
    ]
    return "\n".join([table.to_string(index=False), "", *verdicts])
