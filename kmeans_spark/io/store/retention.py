"""Which run folders `--keep` removes."""

from __future__ import annotations

import logging
import posixpath
import time

from kmeans_spark.io.store.locations import Location
from kmeans_spark.io.store.records import (
    CLAIM,
    RECORD,
    Record,
    latest_name,
    read_claim,
    read_record,
    run_folders,
)

log = logging.getLogger(__name__)

# A claim this old is taken to be that of a killed run.
LONGEST_RUN_SECONDS = 7 * 24 * 3600


def prune(output: Location, current: Record, keep: int) -> None:
    """Removes this job's runs that are older than the newest `keep` published ones, and its killed ones.

    A run drops its claim only after its turn at LATEST. So one with no claim, which LATEST does
    not name when read afterwards, has been passed by a newer one, and is safe to remove with no lock.
    """
    settled, killed, needed = [], [], {current.folder}
    for folder in run_folders(output):
        claim = read_claim(folder)
        if claim and time.time() - claim.started < LONGEST_RUN_SECONDS:
            needed.add(claim.started_from or "")
        elif record := read_record(folder):
            if record.job == current.job:
                settled.append(record)
        elif claim and claim.job == current.job:
            killed.append(folder)
    needed.add(latest_name(output) or "")
    kept = sorted((record.order for record in settled if not record.held_back), reverse=True)[:keep]
    for record in settled:
        if len(kept) == keep and record.order < kept[-1] and record.folder not in needed:
            _remove(output / record.folder, record)
    for folder in killed:
        if folder.name not in needed:
            remove_unfinished(folder)
            log.info("Removed %s, a run that was killed", folder.name)


def remove_unfinished(folder: Location) -> None:
    """The record goes first and the claim last, so that what a kill leaves is seen to be unfinished."""
    for entry in sorted(folder.entries(), key=lambda entry: entry.name != RECORD):
        if not entry.name.startswith(CLAIM):
            (folder / entry.name).remove()
    folder.remove()


def _remove(folder: Location, record: Record) -> None:
    """Files that someone added stay. The record goes last, so that a later run finishes the work."""
    present = set(folder.walk())
    foreign = {path for path in present - {*record.files, RECORD} if not path.startswith(CLAIM)}
    shared_folders = {parent for path in foreign for parent in _lineage(posixpath.dirname(path))}
    ours = present - foreign - {RECORD}
    for part in sorted({next(p for p in _lineage(path) if p not in shared_folders) for path in ours}):
        (folder / part).remove()
    (folder / RECORD if foreign else folder).remove()
    log.info("Removed run %s%s", folder.name, ", but for the files added to it" if foreign else "")


def _lineage(path: str) -> list[str]:
    """a/b/c gives a, a/b, a/b/c."""
    parts = path.split("/")
    return ["/".join(parts[: depth + 1]) for depth in range(len(parts))]
