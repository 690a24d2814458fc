"""What became of a run, for schedulers: spark-submit does not pass on a job's exit status in cluster mode."""

from __future__ import annotations

from typing import NamedTuple

from kmeans_spark.io.store import records
from kmeans_spark.io.store.locations import Location

# The exit statuses of the job that ended in this way.
PUBLISHED, MISSING, HELD_BACK = 0, 1, 3


class Status(NamedTuple):
    exit_status: int
    message: str


def run_status(output: Location, run_id: str | None = None) -> Status:
    """Of the last attempt at `run_id` that left a folder; with no id, of the run that started last."""
    found = [run for run in records.attempts(output, run_id or "") if run_id in (None, run.id)]
    if not found:
        what = f"run {run_id}" if run_id else "run"
        return Status(MISSING, f"missing: {output} holds no {what}")
    # A `score` of the same id must not speak for the run of the job that owns the folder.
    run = max(found, key=lambda run: (run.job in records.OWNING_JOBS, run.started))
    folder = output / run.folder
    if records.read_claim(folder) and records.latest_name(output) != run.folder and not run.held_back:
        return Status(MISSING, f"unfinished: run {run.id} is still under way, or was killed, in {folder}")
    if run.held_back:
        return Status(HELD_BACK, f"held back: run {run.id} is kept for a look in {folder}")
    if not records.is_whole(folder):
        return Status(MISSING, f"missing: files of run {run.id} are gone from {folder}")
    return Status(PUBLISHED, f"published: run {run.id} is in {folder}")
