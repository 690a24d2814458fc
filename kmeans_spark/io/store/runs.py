"""Run folders, published all or nothing, with no lock and no folder rename.

    with start_run(output, "segment", spark, run_id=..., fresh=..., keep=...) as run:
        start = run.previous and load(run.previous / "model")
        run.write_assignments(rows)
        run.write_table("clusters.csv", clusters)
        (run.folder / "summary.json").write_json(summary)
        run.publish()  # or run.hold_back()

A run writes into a folder of its own, then its record, then LATEST, which is one small file.
Leaving the block before that removes the folder.
"""

from __future__ import annotations

import logging
import re
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from kmeans_spark.errors import InputError
from kmeans_spark.io import outputs
from kmeans_spark.io.store import catalog, records
from kmeans_spark.io.store.locations import Location, locate
from kmeans_spark.io.store.records import CLAIM, LATEST, RECORD, Record, read_record

if TYPE_CHECKING:
    import pandas as pd
    from pyspark.sql import DataFrame, SparkSession

log = logging.getLogger(__name__)

SAVED_START = "start"


@dataclass
class Run:
    """`previous` is the folder to start from, if any: it holds model/ and summary.json."""

    folder: Location
    previous: Location | None
    record: Record
    claim: Location
    spark: SparkSession | None
    format: str
    table: str | None
    keep: int | None
    is_finished: bool = False

    @property
    def id(self) -> str:
        return self.record.id

    @property
    def started_from(self) -> str | None:
        return self.record.started_from

    def write_assignments(self, rows: DataFrame) -> None:
        outputs.write_assignments(rows, self.folder, self.format)

    def write_rejected(self, rows: DataFrame) -> None:
        outputs.write_rows(rows, self.folder / "rejected", self.format)

    def write_table(self, name: str, table: pd.DataFrame) -> None:
        """A small table, such as clusters.csv, that is safe to open in a spreadsheet."""
        (self.folder / name).write_bytes(outputs.csv_bytes(table))

    def assignments(self) -> DataFrame:
        """What `write_assignments` wrote. From CSV, all but `cluster` and `distance` is text."""
        rows = outputs.read_assignments(self.folder, self.spark)
        if rows is None:
            raise FileNotFoundError(f"{self.folder} holds no assignments")
        return rows

    def previous_assignments(self) -> DataFrame | None:
        """None with no run before, or where `--keep` has left only its model."""
        return outputs.read_assignments(self.previous, self.spark) if self.previous else None

    def publish(self) -> bool:
        """Finishes the run. True if LATEST now names it, false if a newer run id stays there."""
        output = self.folder.parent
        if self.table and self._is_newest():
            catalog.write_catalog_table(self.assignments(), self.table)
        self._write_record(held_back=False)
        is_newest = self._is_newest()
        if is_newest:
            (output / LATEST).write_text(self.folder.name + "\n")
        else:
            log.info("LATEST stays at %s, which is newer than run %s", records.latest_name(output), self.id)
        self.is_finished = True
        try:
            self.claim.remove()
            if self.keep:
                records.prune(output, self.record, self.keep)
        except OSError as error:
            log.warning("The run is published, but tidying up failed: %s", error)
        return is_newest

    def hold_back(self) -> None:
        """Finishes the run for a look only: LATEST stays, and no run will start from it."""
        self._write_record(held_back=True)
        self.is_finished = True
        self.claim.remove()

    def _is_newest(self) -> bool:
        latest = _latest(self.folder.parent)
        return latest is None or latest.position <= self.record.position

    def _write_record(self, held_back: bool) -> None:
        if self.keep and self.previous:
            # --keep will remove the run before, and a rerun of this id must start from it still.
            for path in self.previous.walk():
                if path == "summary.json" or path.startswith("model/"):
                    (self.folder / SAVED_START / path).write_bytes((self.previous / path).read_bytes())
        files = [path for path in self.folder.walk() if not path.startswith(CLAIM)]
        self.record = replace(self.record, held_back=held_back, files=files)
        self.record.write(self.folder / RECORD)


@contextmanager
def start_run(
    output: str,
    job: str,
    spark: SparkSession | None = None,
    *,
    run_id: str | None = None,
    fresh: bool = False,
    keep: int | None = None,
    format: str = "parquet",
    table: str | None = None,
) -> Iterator[Run]:
    """Opens a run of `job` in the folder `output`. Jobs that never start from a run pass `fresh`."""
    if keep is not None and keep < 1:
        raise InputError(f"--keep must be at least 1, not {keep}")
    if table:
        if spark is None:
            raise ValueError("a catalog table needs a session")
        catalog.check_catalog_table(spark, table)
    root = locate(output, spark)

    if root.exists() and not root.is_dir():
        raise InputError(f"--output {root} is a file, not a folder")
    record, previous = _plan(root, job, run_id, fresh)
    try:
        record, claim = _claim_folder(root, record)
    except (PermissionError, NotADirectoryError, FileExistsError, FileNotFoundError) as error:
        raise InputError(f"cannot write to --output {root}: {error.strerror or error}") from None
    run = Run(root / record.folder, previous, record, claim, spark, format, table, keep)
    try:
        yield run
    finally:
        if not run.is_finished:
            with suppress(Exception):  # the failure that brought us here is the one to report
                if latest_run(root) != run.folder:
                    run.folder.remove()


def latest_run(output: Location) -> Location | None:
    """The folder that LATEST names, if `output` has one."""
    name = records.latest_name(output)
    return output / name if name else None


def _latest(output: Location) -> Record | None:
    folder = latest_run(output)
    return read_record(folder) if folder else None


def _plan(output: Location, job: str, run_id: str | None, fresh: bool) -> tuple[Record, Location | None]:
    """The new run's record, and the folder that it starts from."""
    now = time.time()
    attempts = _attempts(output, job, run_id) if run_id is not None else []
    run_id = run_id or time.strftime("%Y%m%dT%H%M%SZ", time.gmtime(now))
    latest = _latest(output)
    if attempts:
        position = attempts[-1].position
        start = None if fresh else attempts[-1].started_from
        previous = _start_of_rerun(output, attempts, start) if start else None
    else:
        # After the latest even where this machine's clock is behind the last one's.
        position = max(now, latest.position + 0.001) if latest else now
        start = None if fresh else _start_of_new_run(output, job, latest)
        previous = output / start if start else None
    return Record(job, run_id, _folder_name(run_id), start, position, now), previous


def _folder_name(run_id: str) -> str:
    if not re.fullmatch(r"[^\W_][\w.:+=@ -]{0,99}", run_id) or run_id.upper() == LATEST:
        raise InputError(
            f"--run-id {run_id!r} cannot name a folder: use up to 100 letters, digits and . _ - : + = @, "
            f"starting with a letter or digit, other than {LATEST}"
        )
    return run_id.replace(":", "-")  # Hadoop takes a colon for the end of a scheme


def _attempts(output: Location, job: str, run_id: str) -> list[Record]:
    """Earlier runs of this id, finished or killed, oldest first."""
    name = _folder_name(run_id)
    folders = [folder for folder in records.run_folders(output) if folder.name.startswith(name)]
    found = [read_record(folder) or records.read_claim(folder) for folder in folders]
    return sorted((r for r in found if r and (r.job, r.id) == (job, run_id)), key=lambda r: r.started)


def _start_of_new_run(output: Location, job: str, latest: Record | None) -> str | None:
    if latest is None:
        if folder := latest_run(output):
            raise InputError(
                f"{output / LATEST} names {folder.name!r}, which is not a finished run: "
                "name one there, or start over with --fresh"
            )
        return None
    if latest.job == job and not latest.held_back:
        return latest.folder
    found = [read_record(folder) for folder in records.run_folders(output)]
    published = [record for record in found if record and record.job == job and not record.held_back]
    return max(published, key=lambda record: record.order).folder if published else None


def _start_of_rerun(output: Location, attempts: list[Record], start: str) -> Location:
    if records.is_whole(output / start):
        return output / start
    for attempt in attempts:
        if attempt.started_from == start and any(p.startswith(SAVED_START + "/") for p in attempt.files):
            return output / attempt.folder / SAVED_START
    raise InputError(
        f"run {attempts[-1].id} started from {start}, which is gone from {output}: "
        "use a new --run-id, or --fresh"
    )


def _claim_folder(output: Location, record: Record) -> tuple[Record, Location]:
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
