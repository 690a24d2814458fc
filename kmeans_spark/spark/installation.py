"""The files of kmeans-spark's dependencies as they are installed here, to be copied to workers."""

from __future__ import annotations

from collections.abc import Collection
from importlib import metadata
from importlib.util import cache_from_source
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

PROJECT = "kmeans-spark"


def dependencies(extras: list[str], without: Collection[str] = ()) -> set[str]:
    """The cluster's own pyspark is the one to use, so that stays out."""
    pending = [(PROJECT, extra) for extra in ["", *extras]]
    seen = set(pending)
    while pending:
        name, extra = pending.pop()
        for requirement in map(Requirement, metadata.requires(name) or ()):
            needed = canonicalize_name(requirement.name)
            if needed not in ("pyspark", *without) and (
                not requirement.marker or requirement.marker.evaluate({"extra": extra})
            ):
                found = {(needed, its_extra) for its_extra in ["", *requirement.extras]} - seen
                seen |= found
                pending += found
    return {name for name, _ in seen} - {PROJECT}


def installed_files(name: str) -> dict[str, Path]:
    """With the bytecode there is, as workers cannot write it into a read-only archive."""
    distribution = metadata.distribution(name)
    files = [str(file) for file in distribution.files or () if file.parts[0] != ".."]
    files += [cache_from_source(file) for file in files if file.endswith(".py")]
    return {file: path for file in files if (path := Path(str(distribution.locate_file(file)))).is_file()}
