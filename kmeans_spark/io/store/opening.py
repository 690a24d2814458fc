"""How a run opens: its place among the others, the run that it starts from, and a folder of its own."""

from __future__ import annotations

import logging
import re
import secrets
import time
from dataclasses import replace

from kmeans_spark.errors import InputError
from kmeans_spark.io.store import records
from kmeans_spark.io.store.locations import Location
from kmeans_spark.io.store.records import CLAIM, LATEST, OWNING_JOBS, Record

log = logging.getLogger(__name__)

SAVED_START = "start"
# Keeps a run after the one before it, even where this machine's clock is behind the last one's.
_MOMENT = 0.001


def plan_run(output: Location, job: str, run_id: str | None, fresh: bool) -> tuple[Record, Location | None]:
    """The new run's record, and the folder that it starts from."""
    now = time.time()
    attempts = []
    if run_id is None:
        run_id = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime(now))
    else:
        _check_id(run_id)
        attempts = [run for run in records.attempts(output, run_id) if (run.job, run.id) == (job, run_id)]
    latest = records.latest_record(output)
    if latest and latest.job != job and {latest.job, job} <= set(OWNING_JOBS):
        raise InputError(
            f"--output {output} holds the runs of `{latest.job}`: give `{job}` a folder of its own"
        )
    if attempts:
        position, now = attempts[-1].position, max(now, attempts[-1].started + _MOMENT)
        start = None if fresh else attempts[-1].started_from
        previous = _start_of_rerun(output, attempts, start) if start else None
    else:
        current = records.current_run(output, job)
        position = max([now, *(run.position + _MOMENT for run in (latest, current) if run)])
        if not fresh and latest is None:
            _explain_missing_latest(output, current)
        start = current.folder if current and not fresh else None
        previous = output / start if start else None
    return Record(job, run_id, records.folder_name(run_id), start, position, now), previous


def _check_id(run_id: str) -> None:
    if not re.fullmatch(r"[^\W_][\w.:+=@ -]{0,99}", run_id) or run_id.upper() == LATEST:
        raise InputError(
            f"--run-id {run_id!r} cannot name a folder: use up to 100 letters, digits and . _ - : + = @, "
            f"starting with a letter or digit, other than {LATEST}"
        )


def _explain_missing_latest(output: Location, current: Record | None) -> None:
    if name := records.latest_name(output):
        raise InputError(
            f"{output / LATEST} names {name!r}, which is not a finished run: "
            "name one there, or start over with --fresh"
        )
    if current:
        log.warning("%s has no %s: starting from %s, its newest run", output, LATEST, current.folder)
    elif any(run.job in OWNING_JOBS for run in records.finished_runs(output)):
        raise InputError(f"{output} has no {LATEST}, and no whole run of this job: start over with --fresh")


def _start_of_rerun(output: Location, attempts: list[Record], start: str) -> Location:
    if records.is_whole(output / start):
        return output / start

    def saved_files(attempt: Record) -> int:
        return sum(path.startswith(SAVED_START + "/") for path in attempt.files)

    copies = [attempt for attempt in attempts if attempt.started_from == start and saved_files(attempt)]
    if not copies:
        raise InputError(
            f"run {attempts[-1].id} started from {start}, which is gone from {output}: "
            "use a new --run-id, or --fresh"
        )
    return output / max(copies, key=saved_files).folder / SAVED_START


def claim_folder(output: Location, record: Record) -> tuple[Record, Location]:
    """Takes the folder ID if it is free, and otherwise ID.SUFFIX.

    Each run writes its claim and then looks for others. Of two at once, at least one sees the
    other and steps aside.
    """
    token = secrets.token_hex(4)
    folder = output / record.folder
    if not folder.exists():
        claim = folder / (CLAIM + token)
        _write_claim(record, claim)
        if [entry.name for entry in folder.entries()] == [claim.name]:
            return record, claim
        claim.remove()
    record = replace(record, folder=f"{record.folder}.{token}")
    claim = output / record.folder / (CLAIM + token)
    _write_claim(record, claim)
    return record, claim


def _write_claim(record: Record, claim: Location) -> None:
    try:
        record.write(claim)
    except OSError:
        if claim.parent.is_dir() and not claim.parent.entries():
            claim.parent.remove()
        raise
