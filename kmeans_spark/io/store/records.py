"""What a run folder says about itself, and which old folders `--keep` removes."""

from __future__ import annotations

import logging
import posixpath
import time
from dataclasses import asdict, dataclass, field

from kmeans_spark.errors import InputError
from kmeans_spark.io.store.locations import Location

log = logging.getLogger(__name__)

FORMAT = 1
LATEST = "LATEST"
RECORD = "run.json"
CLAIM = "_running-"
# A claim this old is taken to be that of a killed run.
LONGEST_RUN_SECONDS = 7 * 24 * 3600


@dataclass(frozen=True)
class Record:
    """Held in a claim file while the run is under way, and in run.json once it is whole.

    `position` orders run ids: it is the start time of the id's first attempt.
    """

    job: str
    id: str
    folder: str
    started_from: str | None
    position: float
    started: float
    held_back: bool = False
    files: list[str] = field(default_factory=list)

    @property
    def order(self) -> tuple[float, float]:
        return self.position, self.started

    def write(self, file: Location) -> None:
        file.write_json({"kmeans_spark_run": FORMAT, **asdict(self)})


def read_record(folder: Location, file: str = RECORD) -> Record | None:
    """None unless the product wrote this very folder: a user's copy of a run is the user's."""
    try:
        fields = (folder / file).read_json()
    except (FileNotFoundError, NotADirectoryError, PermissionError, ValueError):
        return None
    if not isinstance(fields, dict) or fields.get("folder") != folder.name:
        return None
    version = fields.pop("kmeans_spark_run", None)
    if version not in (None, FORMAT):
        raise InputError(f"{folder} was written by a newer kmeans-spark (run format {version}); upgrade")
    return Record(**fields) if version else None


def read_claim(folder: Location) -> Record | None:
    """The record of a run that is under way here, or was killed."""
    claims = [entry.name for entry in folder.entries() if entry.name.startswith(CLAIM)]
    return read_record(folder, claims[0]) if claims else None


def run_folders(output: Location) -> list[Location]:
    return [output / entry.name for entry in output.entries() if entry.is_dir]


def latest_name(output: Location) -> str | None:
    try:
        return (output / LATEST).read_bytes(limit=1024).decode(errors="replace").strip()
    except (FileNotFoundError, NotADirectoryError):
        return None


def is_whole(folder: Location) -> bool:
    record = read_record(folder)
    return record is not None and set(record.files) <= set(folder.walk())


def prune(output: Location, current: Record, keep: int) -> None:
    """Removes this job's runs that are older than the newest `keep` published ones.

    A run drops its claim only after its turn at LATEST. So one with no claim, which LATEST does
    not name when read afterwards, can never become LATEST, and is safe to remove with no lock.
    """
    settled, needed = [], {current.folder}
    for folder in run_folders(output):
        claim = read_claim(folder)
        if claim and time.time() - claim.started < LONGEST_RUN_SECONDS:
            needed.add(claim.started_from or "")
        elif (record := read_record(folder)) and record.job == current.job:
            settled.append(record)
    needed.add(latest_name(output) or "")
    kept = sorted((record.order for record in settled if not record.held_back), reverse=True)[:keep]
    for record in settled:
        if len(kept) == keep and record.order < kept[-1] and record.folder not in needed:
            _remove(output / record.folder, record)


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
