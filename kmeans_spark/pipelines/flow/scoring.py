"""The flow of `score`: a saved preparation and clusters, applied to new rows."""

from __future__ import annotations

from contextlib import ExitStack

from pyspark.sql import SparkSession

from kmeans_spark.console import step
from kmeans_spark.io.store.locations import locate
from kmeans_spark.options import Options
from kmeans_spark.pipelines.flow import steps
from kmeans_spark.pipelines.flow.changes import announce_drift
from kmeans_spark.pipelines.flow.findings import examine
from kmeans_spark.pipelines.flow.fitting import Clustering
from kmeans_spark.pipelines.flow.results import write_results, write_rows
from kmeans_spark.pipelines.flow.saved import SavedModel, find_model
from kmeans_spark.report.content import Changes, Choice

_ROWS_FOR_DRIFT = 100  # fewer differ from any distribution by chance


def score(spark: SparkSession, options: Options, cleanup: ExitStack) -> None:
    assert options.model
    folder = find_model(locate(options.model, spark))
    saved = SavedModel.read(folder)
    subject = steps.read(spark, options, cleanup, saved.job)
    source = subject.source
    if saved.id and not source.id:
        source.use_id_if_present(saved.id)
    run = steps.open_run(source, fresh=True)

    with step("Preparing the features"):
        prepared = subject.reuse(saved.state)
        intake = steps.account(prepared, source)
        data = cleanup.enter_context(prepared.rows.dataset(saved.model.metric.name))
    with step(f"Describing the {subject.group}s"):
        choice = Choice(reason=f"The {subject.group}s are those of the saved model.")
        findings = examine(subject, prepared, intake, data, Clustering(saved.model, choice))
        findings = findings.renamed(saved.names)
        drift = subject.drift(prepared, saved.state) if data.count >= _ROWS_FOR_DRIFT else {}
        announce_drift(drift)
    with step("Writing the results"):
        write_rows(run, findings)
        changes = Changes(previous_run=folder.parent.name, drift=drift) if drift else None
        write_results(run, findings, saved, changes)
    steps.publish(run, findings.overview())
