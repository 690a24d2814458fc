"""Run folders, published all or nothing, with no lock and no folder rename.

    with start_run(output, "segment", spark, run_id=..., fresh=..., keep=...) as run:
        start = run.previous and load(run.previous / "model")
        (run.folder / "summary.json").write_json(summary)
        run.publish()  # or run.hold_back()

A run writes into a folder of its own, then its record, then the catalog table, then LATEST, which is one
small file. Leaving the block before that removes the folder, and puts the table back.
"""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from kmeans_spark.errors import InputError
from kmeans_spark.io.store import records, retention
from kmeans_spark.io.store.catalog import CatalogTable
from kmeans_spark.io.store.locations import Location, locate
from kmeans_spark.io.store.opening import SAVED_START, claim_folder, plan_run
from kmeans_spark.io.store.records import CLAIM, LATEST, OWNING_JOBS, RECORD, Record

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

log = logging.getLogger(__name__)


@dataclass
class Run:
    """`previous` is the folder to start from, if any: it holds model/, summary.json and assignments."""

    folder: Location
    previous: Location | None
    record: Record
    claim: Location
    table: CatalogTable | None
    keep: int | None
    folders_at_start: set[str]
    is_finished: bool = False

    @property
    def id(self) -> str:
        return self.record.id

    @property
    def started_from(self) -> str | None:
        return self.record.started_from

    @property
    def output(self) -> Location:
        return self.folder.parent

    def publish(self) -> bool:
        """Finishes the run. False if LATEST stays with a newer run, or with the job that owns the folder."""
        self._write_record(held_back=False)
        is_newest = self._newest().folder == self.folder.name
        if is_newest:
            with self._table_replaced():
                self._point_latest_at(self._newest())
        self.is_finished = True
        try:
            self.claim.remove()
            if is_newest:
                self._follow_newer_runs()
            if self.keep:
                retention.prune(self.output, self.record, self.keep)
        except OSError as error:
            log.warning("The run is published, but tidying up failed: %s", error)
        if (latest := records.latest_name(self.output)) != self.folder.name:
            log.info("LATEST stays at %s; run %s is in %s", latest, self.id, self.folder.name)
        return latest == self.folder.name

    def hold_back(self) -> None:
        """Finishes the run for a look only: LATEST stays, nothing is removed, and no run starts from it."""
        self._write_record(held_back=True)
        self.is_finished = True
        self.claim.remove()

    def _write_record(self, held_back: bool) -> None:
        if not self.claim.exists():
            raise FileNotFoundError(f"{self.folder} was removed while the run was under way")
        if self.keep and self.previous:
            self._save_start(self.previous, with_assignments=not held_back and self._start_may_be_pruned())
        files = [path for path in self.folder.walk() if not path.startswith(CLAIM)]
        self.record = replace(self.record, held_back=held_back, files=files)
        if self.table and not held_back:
            columns = self.table.rows_of(self.folder).columns
            self.record = replace(self.record, table=self.table.name, table_columns=columns)
        self.record.write(self.folder / RECORD)

    def _start_may_be_pruned(self) -> bool:
        """Only then are its assignments worth copying, as they can be large."""
        is_rerun = self.folder.name != records.folder_name(self.id)
        return self.keep == 1 or is_rerun

    def _save_start(self, start: Location, with_assignments: bool) -> None:
        """--keep will remove the run before, and a rerun of this id must start from it still."""
        parts = {"model", "summary.json", *(["assignments", "assignments.csv"] if with_assignments else [])}
        for path in start.walk():
            if path.partition("/")[0] in parts:
                (start / path).copy_to(self.folder / SAVED_START / path)

    def _newest(self) -> Record:
        """Of this run, the job's current one, and those that began later and have been published."""
        later = [run for run in records.run_folders(self.output) if run.name not in self.folders_at_start]
        published = [records.read_record(run) for run in later if not records.read_claim(run)]
        current = records.current_run(self.output, self.record.job)
        ours = (run for run in (self.record, current, *published) if run and run.job == self.record.job)
        return max((run for run in ours if not run.held_back), key=lambda run: run.order)

    def _point_latest_at(self, run: Record) -> None:
        latest = records.latest_record(self.output)
        if latest and latest.job != run.job and latest.job in OWNING_JOBS:
            return
        if latest is None or latest.folder != run.folder:
            (self.output / LATEST).write_text(run.folder + "\n")

    def _follow_newer_runs(self) -> None:
        """With no lock, two runs may write the table and LATEST in either order. Each looks again after its
        turn, so whichever wrote last leaves both at the newer."""
        written = self.record
        while True:
            newest = self._newest()
            self._point_latest_at(newest)
            if self.table and (self.table.run_held() or written.folder) != newest.folder:
                self.table.write(self.output / newest.folder)
            if newest.folder == written.folder:
                return
            written = newest

    @contextmanager
    def _table_replaced(self) -> Iterator[None]:
        """The table holds this run's rows, unless the block fails before LATEST names it."""
        if self.table is None:
            yield
            return
        existed = self.table.exists()
        try:
            self.table.write(self.folder)
            yield
        except BaseException:
            try:
                self._restore(self.table, existed)
            except Exception:
                log.error("The table %s may not hold the run that LATEST names: run again", self.table.name)
            raise

    def _restore(self, table: CatalogTable, existed: bool) -> None:
        held = table.run_held()
        if held not in (None, self.folder.name):  # the write changed nothing
            return
        if current := records.current_run(self.output, self.record.job, other_than=self.folder.name):
            table.write(self.output / current.folder)
        elif held or not existed:
            table.drop()


@contextmanager
def start_run(
    output: str,
    job: str,
    spark: SparkSession | None = None,
    *,
    run_id: str | None = None,
    fresh: bool = False,
    keep: int | None = None,
    table: str | None = None,
) -> Iterator[Run]:
    """Opens a run of `job` in the folder `output`. Jobs that never start from a run pass `fresh`."""
    if keep is not None and keep < 1:
        raise InputError(f"--keep must be at least 1, not {keep}")
    if table and spark is None:
        raise ValueError("a catalog table needs a session")
    root = locate(output, spark)
    catalog_table = CatalogTable(spark, table) if table and spark else None
    try:
        if root.exists() and not root.is_dir():
            raise InputError(f"--output {root} is a file, not a folder")
        if catalog_table:
            catalog_table.check(root)
        folders = {folder.name for folder in records.run_folders(root)}
        record, previous = plan_run(root, job, run_id, fresh)
        record, claim = claim_folder(root, record)
    except (PermissionError, NotADirectoryError, FileExistsError, FileNotFoundError) as error:
        raise InputError(f"cannot write to --output {root}: {error.strerror or error}") from None
    run = Run(root / record.folder, previous, record, claim, catalog_table, keep, folders)
    try:
        yield run
    finally:
        if not run.is_finished:
            with suppress(Exception):  # the failure that brought us here is the one to report
                if records.latest_name(root) != run.folder.name:
                    retention.remove_unfinished(run.folder)


def latest_run(output: Location) -> Location | None:
    """The folder that LATEST names, if `output` has one."""
    name = records.latest_name(output)
    return output / name if name else None
