"""The flow of `segment` and `news`: read, prepare, cluster, describe, report, publish."""

from __future__ import annotations

import logging
from contextlib import ExitStack
from dataclasses import asdict, replace

from pyspark.sql import SparkSession

from kmeans_spark.console import step
from kmeans_spark.errors import InputError
from kmeans_spark.io.store.runs import Run
from kmeans_spark.options import Options
from kmeans_spark.pipelines import HeldBack
from kmeans_spark.pipelines.flow import fitting, steps
from kmeans_spark.pipelines.flow.algorithms import ALGORITHMS
from kmeans_spark.pipelines.flow.changes import announce_drift, moved_share, with_moves
from kmeans_spark.pipelines.flow.findings import examine
from kmeans_spark.pipelines.flow.results import write_results, write_rows
from kmeans_spark.pipelines.flow.saved import SavedModel
from kmeans_spark.report.content import Changes

log = logging.getLogger(__name__)

# Changing one of these asks for other clusters, so --max-moved does not hold the run back.
_REDEFINING = ("k", "features", "exclude", "profile", "label", "scale", "rfm", "text", "embed")


def train(spark: SparkSession, options: Options, cleanup: ExitStack) -> None:
    subject = steps.read(spark, options, cleanup, options.job)
    source = subject.source
    if options.max_moved is not None and not source.id:
        raise InputError("--max-moved needs --id, to tell who moved")
    run = steps.open_run(source, fresh=options.fresh)
    earlier = _earlier_model(run)

    with step("Preparing the features"):
        prepared = subject.learn(earlier.state if earlier and fitting.keeps_k(options, earlier) else None)
        intake = steps.account(prepared, source)
        metric = ALGORITHMS[options.algorithm].metric or prepared.metric
        data = cleanup.enter_context(prepared.rows.dataset(metric))

    obstacle = fitting.obstacle(subject, prepared, earlier) if earlier else None
    note = f"Numbering starts anew: {obstacle}." if obstacle else ""
    with step("Clustering"):
        if earlier and not obstacle:
            log.info("Keeping k=%d and the numbering of run %s", earlier.model.k, run.started_from)
            clustering = fitting.fit_following(data, subject, prepared, earlier)
        else:
            if note:
                log.warning("%s", note)
            clustering = fitting.fit_anew(data, options, prepared.wants_even_sizes)

    with step(f"Describing the {subject.group}s"):
        findings = examine(subject, prepared, intake, data, clustering)
    if earlier and not obstacle:
        findings = findings.renamed(subject.names_after(findings.description, earlier.names))
    saved = SavedModel(
        model=clustering.model,
        state=prepared.state,
        job=options.job,
        id=source.id,
        features=list(prepared.features),
        names=list(findings.description.names),
        choice=asdict(clustering.choice),
        settings=steps.settings(options),
    )
    if earlier and not obstacle and clustering.choice.ks:
        kept = f"k is kept from an earlier run, whose curves these are: {clustering.choice.reason}"
        findings = replace(findings, choice=replace(clustering.choice, reason=kept))

    with step("Writing the results"):
        write_rows(run, findings)
        changes = alarm = None
        if earlier:
            changes = _changes(run, earlier, saved, note, dict(subject.drift(prepared, earlier.state)))
            is_redefined = any(saved.settings.get(name) != earlier.settings.get(name) for name in _REDEFINING)
            alarm = None if obstacle and is_redefined else _alarm(changes, options)
        write_results(run, findings, saved, changes, alarm)
    if alarm:
        run.hold_back()
        raise HeldBack(f"{alarm}; LATEST stays, and the run is kept in {run.folder}")
    steps.publish(run, findings.overview())


def _earlier_model(run: Run) -> SavedModel | None:
    try:
        return SavedModel.read(run.previous / "model") if run.previous else None
    except InputError as error:
        raise InputError(f"{error}; --fresh starts over without it") from error


def _changes(run: Run, earlier: SavedModel, saved: SavedModel, note: str, drift: dict[str, float]) -> Changes:
    assert run.previous and run.started_from
    announce_drift(drift)
    sizes = {} if note else dict(enumerate((run.previous / "summary.json").read_json()["sizes"]))
    changes = Changes(previous_run=run.started_from, note=note, drift=drift, previous_sizes=sizes)
    before = run.previous_assignments() if earlier.id and saved.id else None
    if before is None:
        return changes
    changes = with_moves(changes, before, run.assignments())
    if (share := moved_share(changes)) is None:
        log.warning("This run and %s have no id in common", run.started_from)
    else:
        log.info("%.1f%% of the ids in both runs changed cluster", 100 * share)
    return changes


def _alarm(changes: Changes, options: Options) -> str | None:
    if options.max_moved is None or changes.joined is None:
        return None
    share = moved_share(changes)
    if share is None:
        return f"--max-moved cannot be met, as no id was also in run {changes.previous_run}"
    if share > options.max_moved:
        return f"{share:.1%} of ids changed cluster, which is over --max-moved {options.max_moved:g}"
    return None
