"""The first and last steps of every job on a table."""

from __future__ import annotations

import logging
import platform
import re
import time
from contextlib import ExitStack
from importlib import metadata
from pkgutil import resolve_name
from typing import Any

from pyspark.sql import SparkSession

from kmeans_spark.console import step
from kmeans_spark.io.store.runs import Run, start_run
from kmeans_spark.options import Options
from kmeans_spark.pipelines import find_job
from kmeans_spark.pipelines.flow.rows import Intake
from kmeans_spark.pipelines.flow.source import Source
from kmeans_spark.pipelines.flow.subject import Prepared, Subject
from kmeans_spark.report import content

log = logging.getLogger(__name__)


def read(spark: SparkSession, options: Options, cleanup: ExitStack, job: str) -> Subject:
    """The input, as the subject of `job`."""
    with step("Reading the input"):
        return resolve_name(find_job(job).subject)(Source(spark, options, cleanup))


def open_run(source: Source, fresh: bool) -> Run:
    options = source.options
    run = start_run(
        options.output,
        options.job,
        source.spark,
        run_id=options.run_id,
        fresh=fresh,
        keep=options.keep,
        format=options.format,
        table=options.output_table,
    )
    return source.cleanup.enter_context(run)


def account(prepared: Prepared, source: Source) -> Intake:
    intake = prepared.intake or prepared.rows.intake(source.table.columns)
    intake.require_rows()
    for reason, rows in intake.reasons.items():
        log.warning("%s of %s rows rejected: %s", f"{rows:,}", f"{intake.rows_read:,}", reason)
    return intake


def accounting(prepared: Prepared, intake: Intake, rows_clustered: int) -> content.Accounting:
    return content.Accounting(
        rows_read=intake.rows_read,
        rows_clustered=rows_clustered,
        rejected=intake.reasons,
        columns=prepared.columns,
        notes=prepared.notes,
    )


def settings(options: Options) -> dict[str, Any]:
    """Without the Spark options, since a --remote URL may hold a token."""
    groups = [group for group in find_job(options.job).groups if group != "spark"]
    values = {"input": options.input, "seed": options.seed, **options.settings(groups)}
    return values | {name: _without_secrets(values[name]) for name in ("input", "model") if name in values}


def provenance(run: Run, options: Options, warning: str | None = None) -> content.Run:
    shown = {name: value for name, value in settings(options).items() if value is not False}
    warnings = [f"This run was held back: {warning}."] if warning else []
    return content.Run(source=shown.pop("input"), run_id=run.id, settings=shown, warnings=warnings)


def write_summary(run: Run, source: Source, counts: content.Accounting, figures: dict[str, Any]) -> None:
    packages = ("kmeans-spark", "numpy", "pandas", "pyarrow", "numba")
    versions = {name: metadata.version(name) for name in packages}
    summary = {
        "job": source.options.job,
        "run_id": run.id,
        "started_from": run.started_from,
        "rows_read": counts.rows_read,
        "rows_rejected": sum(counts.rejected.values()),
        "rows_clustered": counts.rows_clustered,
        "rejected": counts.rejected,
        **figures,
        "columns": {fate.name: {"used": fate.used, "treatment": fate.treatment} for fate in counts.columns},
        "seconds": round(time.monotonic() - source.options.started, 2),
        "settings": settings(source.options),
        "versions": {"python": platform.python_version(), "spark": source.spark.version, **versions},
    }
    (run.folder / "summary.json").write_json(summary)


def publish(run: Run, overview: str) -> None:
    run.publish()
    print(f"{overview}\n\nResults: {_without_secrets(str(run.folder))} (open report.html)")


def _without_secrets(uri: str) -> str:
    return re.sub(r"(?<=://)[^/@]*:[^@]*@|(?<=[?&;])[\w-]+=[^&/]*", "", uri) if "://" in uri else uri
