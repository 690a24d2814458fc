"""The last steps of every job on a table: writing its run, and publishing it or holding it back."""

from __future__ import annotations

import logging
import platform
import time
from dataclasses import replace
from importlib import metadata
from typing import Any

import pyarrow as pa

from kmeans_spark import __version__
from kmeans_spark.console import step
from kmeans_spark.features.row_counts import RowCounts
from kmeans_spark.io.csv_text import csv_bytes
from kmeans_spark.io.outputs import write_assignments, write_rows
from kmeans_spark.io.read.cells import REASON
from kmeans_spark.io.store.runs import Run
from kmeans_spark.jobs import HeldBack
from kmeans_spark.jobs.moves import moved_share
from kmeans_spark.language import say
from kmeans_spark.ml.clustering.result import Result, cluster_table, side_by_side
from kmeans_spark.options import Options
from kmeans_spark.report import content
from kmeans_spark.report.pages import render_clusters
from kmeans_spark.spark.runtime import Runtime

log = logging.getLogger(__name__)

NOTICEABLE_DRIFT, ALARMING_DRIFT = 0.1, 0.25


def publish(result: Result, run: Run, options: Options, runtime: Runtime) -> None:
    """Every row that was read is in the assignments or in rejected/, or was left out on purpose."""
    report = replace(result.report, run=provenance(run, options, result.alarm), changes=result.changes)
    _announce_drift(result.changes)
    with step("Writing the results"):
        write_assignments(result.assignments, result.types, run.folder, options.format, runtime)
        write_rejected(result.counts, run, options, runtime)
        result.saved.write(run.folder / "model")
        is_first = run.previous is None and options.job != "score"
        (run.folder / "clusters.csv").write_bytes(csv_bytes(cluster_table(report, result.columns, is_first)))
        (run.folder / "report.html").write_text(render_clusters(report))
        write_summary(run, options, report.accounting, _figures(result, report), runtime)
    if result.alarm:
        run.hold_back()
        raise HeldBack(f"{result.alarm}; LATEST stays, and the run is kept in {run.folder}")
    finish(run, _overview(report))


def write_rejected(counts: RowCounts, run: Run, options: Options, runtime: Runtime) -> None:
    columns, names = (
        [*counts.types.names, REASON],
        [*side_by_side(counts.types.names, ["reason"]).values(), "reason"],
    )
    types = pa.schema(zip(names, [*counts.types.types, pa.string()], strict=True))
    rows = counts.rejected_rows().map(lambda table: table.select(columns).rename_columns(names))
    write_rows(rows, types, run.folder / "rejected", options.format, runtime)


def provenance(run: Run, options: Options, alarm: str | None = None) -> content.Run:
    shown = {name: value for name, value in options.settings().items() if value is not False}
    warnings = [say("This run was held back: {cause}.", cause=alarm)] if alarm else []
    language = options.language or "en"
    return content.Run(
        source=shown.pop("input"), run_id=run.id, settings=shown, warnings=warnings, language=language
    )


def write_summary(
    run: Run, options: Options, counts: content.Accounting, figures: dict[str, Any], runtime: Runtime
) -> None:
    versions = {"python": platform.python_version(), "spark": runtime.running and runtime.running.version}
    versions |= {"kmeans-spark": __version__} | {
        name: metadata.version(name) for name in ("numpy", "pandas", "pyarrow", "numba")
    }
    summary = {
        "job": options.job,
        "run_id": run.id,
        "started_from": run.started_from,
        "rows_read": counts.rows_read,
        "rows_rejected": sum(counts.rejected.values()),
        "rows_filtered": sum(counts.filtered.values()),
        "rows_clustered": counts.rows_clustered,
        "rejected": counts.rejected,
        **figures,
        "columns": {each.name: {"used": each.used, "treatment": each.treatment} for each in counts.columns},
        "seconds": round(time.monotonic() - options.started, 2),
        "settings": options.settings(),
        "versions": versions,
    }
    (run.folder / "summary.json").write_json(summary)


def finish(run: Run, overview: str) -> None:
    run.publish()
    print(f"{overview}\n\nResults: {run.folder} (open report.html)")


def _figures(result: Result, report: content.ClusterReport) -> dict[str, Any]:
    soundness, changes = report.soundness, result.changes
    assert soundness and report.choice
    figures = {
        "k": len(report.clusters),
        "k_reason": report.choice.reason,
        "sizes": [cluster.size for cluster in report.clusters],
        "names": [cluster.name for cluster in report.clusters],
        "features": result.saved.features,
        **{
            name: getattr(soundness, name)
            for name in ("wssse", "silhouette", "silhouette_error", "stability")
        },
        **result.figures,
        "refitted": changes.refitted if changes else None,
        "ended": list(changes.ended) if changes else [],
        "held_back": bool(result.alarm),
    }
    if result.id:
        by_refit = changes.moved_by_refit if changes and changes.moves else None
        share = by_refit / sum(changes.moves.values()) if changes and by_refit is not None else None
        figures |= {"moved_share": moved_share(changes), "moved_by_refit_share": share}
    if changes:
        moves = [{"from": old, "to": new, "rows": rows} for (old, new), rows in changes.moves.items()]
        figures |= {"numbering_kept": not changes.note, "moves": moves, "drift": changes.drift}
        figures |= {"joined": changes.joined, "left": changes.left}
    return figures


def _announce_drift(changes: content.Changes | None) -> None:
    for name, index in sorted(changes.drift.items() if changes else (), key=lambda item: -item[1]):
        if index >= ALARMING_DRIFT:
            log.warning("%s has drifted a long way (PSI %.2f): check the input", name, index)
        elif index >= NOTICEABLE_DRIFT:
            log.info("%s has drifted (PSI %.2f)", name, index)


def _overview(report: content.ClusterReport) -> str:
    total = max(1, sum(cluster.size for cluster in report.clusters))
    lines = [
        f"{each.number:>7}  {each.size:>11,}  {each.size / total:>6.1%}  {each.name}"
        for each in report.clusters
    ]
    return "\n".join([f"{report.group:>7}  {report.unit + 's':>11}   share  name", *lines])
