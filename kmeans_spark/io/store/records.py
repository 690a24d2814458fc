"""What a run folder says about itself, and which runs an output folder holds."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field

from kmeans_spark.errors import InputError
from kmeans_spark.io.store.locations import Location

FORMAT = 1
LATEST = "LATEST"
RECORD = "run.json"
CLAIM = "_running-"
# Their runs follow each other, so a folder that holds one is that job's, and so is its LATEST.
OWNING_JOBS = ("segment", "news")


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
    table: str | None = None
    table_columns: list[str] = field(default_factory=list)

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


def attempts(output: Location, run_id: str) -> list[Record]:
    """The runs, finished or not, whose id starts with `run_id`; oldest first."""
    folders = [folder for folder in run_folders(output) if folder.name.startswith(folder_name(run_id))]
    found = (read_record(folder) or read_claim(folder) for folder in folders)
    return sorted(filter(None, found), key=lambda record: record.started)


def finished_runs(output: Location) -> list[Record]:
    """Those that were not held back, newest first."""
    found = [record for record in map(read_record, run_folders(output)) if record and not record.held_back]
    return sorted(found, key=lambda record: record.order, reverse=True)


def latest_record(output: Location) -> Record | None:
    name = latest_name(output)
    return read_record(output / name) if name else None


def current_run(output: Location, job: str, other_than: str = "") -> Record | None:
    """The run that LATEST names, if that is this job's; or else the job's newest whole one."""
    latest = latest_record(output)
    if latest and latest.job == job and not latest.held_back:
        return latest
    ours = (run for run in finished_runs(output) if run.job == job and run.folder != other_than)
    return next((run for run in ours if is_whole(output / run.folder)), None)


def folder_name(run_id: str) -> str:
    return run_id.replace(":", "-")  # Hadoop takes a colon for the end of a scheme
