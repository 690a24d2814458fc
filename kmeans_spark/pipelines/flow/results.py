"""Writes a clustering into its run folder."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from kmeans_spark.io.store.runs import Run
from kmeans_spark.pipelines.flow import steps
from kmeans_spark.pipelines.flow.changes import moved_share
from kmeans_spark.pipelines.flow.findings import Findings
from kmeans_spark.pipelines.flow.rows import Intake
from kmeans_spark.pipelines.flow.saved import SavedModel
from kmeans_spark.pipelines.flow.subject import CLUSTER, DISTANCE, REASON
from kmeans_spark.report.content import Changes, ClusterReport
from kmeans_spark.report.pages import render_clusters


def write_rows(run: Run, findings: Findings) -> None:
    """Every row that was read goes into the assignments or into rejected/."""
    source, prepared, intake = findings.subject.source, findings.prepared, findings.intake
    # A CSV has no types, so there the cells stay as they were written.
    typed = prepared.typed if run.format == "parquet" else {}
    inputs = {name: typed.get(name, name) for name in ([source.id] if source.id else source.table.columns)}
    added = {"cluster": CLUSTER, "distance": DISTANCE} | {name: name for name in prepared.derived}
    findings.assigned.write(run, "assignments", _side_by_side(inputs, added))
    write_rejected(run, intake)


def write_rejected(run: Run, intake: Intake) -> None:
    cells = {name: name for name in intake.columns}
    intake.rejected.write(run, "rejected", _side_by_side(cells, {"reason": REASON}))


def write_results(
    run: Run, findings: Findings, saved: SavedModel, changes: Changes | None, alarm: str | None = None
) -> None:
    subject, clusters = findings.subject, findings.clusters()
    report = ClusterReport(
        run=steps.provenance(run, subject.source.options, alarm),
        clusters=clusters,
        accounting=steps.accounting(findings.prepared, findings.intake, sum(each.size for each in clusters)),
        unit=subject.unit,
        group=subject.group,
        profile=findings.description.profile,
        choice=findings.choice,
        soundness=findings.soundness(),
        sample=findings.sample,
        tree=saved.model.tree(),
        changes=changes,
    )
    saved.write(run.folder / "model")
    run.write_table("clusters.csv", findings.table())
    (run.folder / "report.html").write_text(render_clusters(report))
    figures = _figures(findings, changes) | {"held_back": bool(alarm)}
    steps.write_summary(run, subject.source, report.accounting, figures)


def _figures(findings: Findings, changes: Changes | None) -> dict[str, Any]:
    clusters, soundness = findings.clusters(), findings.soundness()
    figures = {
        "k": len(clusters),
        "k_reason": findings.choice.reason,
        "sizes": [cluster.size for cluster in clusters],
        "names": [cluster.name for cluster in clusters],
        "features": list(findings.prepared.features),
        "wssse": soundness.wssse,
        "silhouette": soundness.silhouette,
        "silhouette_error": soundness.silhouette_error,
        "stability": findings.stability,
        **(findings.labels.scores() if findings.labels else {}),
        **findings.prepared.facts,
    }
    if findings.description.overall:
        figures["overall"] = findings.description.overall
    if findings.subject.source.id:
        figures["moved_share"] = moved_share(changes)
    if changes:
        moves = [{"from": old, "to": new, "rows": rows} for (old, new), rows in changes.moves.items()]
        figures |= {"numbering_kept": not changes.note, "moves": moves, "drift": changes.drift}
        figures |= {"joined": changes.joined, "left": changes.left}
    return figures


def _side_by_side(inputs: Mapping[str, str], added: Mapping[str, str]) -> dict[str, str]:
    """Both map a name to write to a column of the rows. An input column gives way to an added one."""
    taken = {name.lower() for name in [*inputs, *added]}

    def free(name: str) -> str:
        return free(f"input_{name}") if name.lower() in taken else name

    return {free(name) if name.lower() in added else name: of for name, of in inputs.items()} | dict(added)
