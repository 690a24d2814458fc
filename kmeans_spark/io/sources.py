"""Turns what the user typed into a list of files."""

from __future__ import annotations

import logging
import os
import re
from dataclasses import dataclass
from urllib.parse import unquote

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrameReader, SparkSession

from kmeans_spark.errors import InputError
from kmeans_spark.io.store.locations import Location, locate

log = logging.getLogger(__name__)

# In order of preference: a folder's notes and readme do not count beside its tables.
_SUFFIXES = (
    {"csv", "tsv", "tab", "psv", "jsonl", "ndjson"}
    | {"xls", "xlsx", "xlsm", "xlsb", "ods"}
    | {"parquet", "pq", "orc"},
    {"json"},
    {"txt", "text", "dat", ""},
    {"md"},
)


@dataclass(frozen=True)
class Files:
    """`root` is the file, folder or glob that was named.

    Given many paths, Spark runs a task to list each. So where `folder_glob` matches the names of just these
    files, it is given their folder.
    """

    spark: SparkSession
    root: Location
    files: list[Location]
    folder_glob: str | None = None

    def __str__(self) -> str:
        return str(self.root)

    @property
    def patterns(self) -> list[str]:
        return [file.pattern for file in ([self.root] if self.folder_glob else self.files)]

    def reader(self) -> DataFrameReader:
        """Folders named as `month=5` give a column, as they do when Spark opens their parent."""
        reader = self.spark.read.option("pathGlobFilter", self.folder_glob or "*")
        inside = [file.uri.removeprefix(self.root.uri + "/") for file in self.files]
        if all(re.fullmatch(r"([^/=]+=[^/]*/)+[^/]+", path) for path in inside):
            return reader.option("basePath", self.root.uri)
        return reader.option("recursiveFileLookup", True)


def suffix_of(name: str) -> str:
    """In lower case, without the dot and without that of a compression."""
    return os.path.splitext(re.sub(r"\.(gz|bz2)$", "", name.lower()))[1][1:]


def may_be_table(source: str) -> bool:
    """Whether `source` could name a catalog table, which a session must be started for."""
    is_name = re.fullmatch(r"(\w+|`[^`/]+`)(\.(\w+|`[^`/]+`)){0,2}", source)
    is_file_name = "." in source and any(suffix_of(source) in known for known in _SUFFIXES)
    return bool(is_name) and not is_file_name and not os.path.exists(source)


def find_files(spark: SparkSession, source: str) -> Files | None:
    """None where nothing has that path."""
    root = locate(source, spark)
    exists = root.exists()
    if exists and not root.is_dir():
        if root.name.startswith(("_", ".")):
            raise InputError(f"Spark skips files whose names start with {root.name[0]!r}: rename {root}")
        return Files(spark, root, [root])
    if not exists and not re.search(r"[*?\[{]", source):
        return None
    if exists and (root / "_delta_log").exists():
        raise InputError(f"{root} is a Delta table, whose files include old rows: give its catalog name")
    try:
        listing = spark.read.format("binaryFile").option("recursiveFileLookup", True)
        uris = listing.load(root.pattern if exists else root.uri).inputFiles()
    except AnalysisException:
        return None
    prefix = "file:" if root.uri.startswith("file:") else "file://"
    files = [Location(re.sub("^file://", prefix, unquote(uri)), root.files) for uri in sorted(uris)]
    if not files:
        raise InputError(f"{root} holds no files")
    if not exists:
        return Files(spark, root, files)
    kept = _without_strays(files)
    return Files(spark, root, kept, "*" if kept == files else _glob_of(kept, files))


def _glob_of(kept: list[Location], files: list[Location]) -> str | None:
    endings = tuple(sorted({os.path.splitext(file.name)[1] for file in kept}))
    is_exact = sum(file.name.endswith(endings) for file in files) == len(kept)
    return f"*{{{','.join(endings)}}}" if is_exact else None


def _without_strays(files: list[Location]) -> list[Location]:
    for suffixes in _SUFFIXES:
        is_data = [suffix_of(file.name) in suffixes and not file.name.startswith("~$") for file in files]
        if any(is_data):
            strays = [file.name for file, kept in zip(files, is_data, strict=True) if not kept]
            if strays:
                log.warning("Skipping %d files of other kinds, such as %s", len(strays), strays[0])
            return [file for file, kept in zip(files, is_data, strict=True) if kept]
    return files
