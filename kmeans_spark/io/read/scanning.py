"""Gives each piece of the input to the process that will parse it."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby, pairwise
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kmeans_spark.io.read.cells import FILE, content_of
from kmeans_spark.io.read.columnar import Columnar, with_usual_types
from kmeans_spark.io.read.decoding import is_packed, is_wide
from kmeans_spark.io.read.delimited import Delimited
from kmeans_spark.io.read.formats import SPLIT_BYTES
from kmeans_spark.io.read.pieces import Format, Piece, with_file
from kmeans_spark.io.read.sources import Files, InputFile
from kmeans_spark.io.store.filesystems import LocalFiles, path_of, scheme_of
from kmeans_spark.spark.kinds import spark_context
from kmeans_spark.spark.passes import Batches
from kmeans_spark.spark.rows import LocalRows, Rows
from kmeans_spark.spark.runtime import Runtime
from kmeans_spark.spark.spark_rows import SparkRows

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

# An input within both of these is read in this process.
LOCAL_BYTES, LOCAL_FILES = 1 << 25, 256
_PACKING = 4  # about how much larger a compressed or columnar file is once unpacked
# Articles are few rows for their bytes, and are split in threads as fast as in tasks on the same cores.
_ARTICLES_TIMES, _ARTICLES_PACKING = 8, 2
_TASK_BYTES, _FILE_COST_BYTES = 1 << 27, 1 << 15
# Spark hands over a remote file whole up to this size, and a larger one by lines or by rows.
WHOLE_BYTES = 1 << 27
_NANOS_AS_LONG = "spark.sql.legacy.parquet.nanosAsLong"


def scan(source: Files, form: Format, runtime: Runtime) -> Rows:
    """Tables of cells, each with the columns and types of its own file."""
    is_here = isinstance(source.root.files, LocalFiles)
    limit, packing = LOCAL_BYTES, _PACKING
    if runtime.reads_articles and is_here and runtime.is_this_machine:
        limit, packing = _ARTICLES_TIMES * LOCAL_BYTES, _ARTICLES_PACKING
    size = sum(
        each.size * (packing if is_packed(each.path) or not form.is_lines else 1) for each in source.files
    )
    if size > limit:
        return _in_spark(source, form, runtime)
    if len(source.files) > (LOCAL_FILES if is_here else LOCAL_FILES // 16):
        return LocalRows(_in_spark(source, form, runtime).collect())  # so that each file is opened once
    pieces = (Piece(each, 0, each.size, source.location(each).read_bytes()) for each in source.files)
    return LocalRows(list(form.tables(pieces)))


def _in_spark(source: Files, form: Format, runtime: Runtime) -> Rows:
    context = spark_context(runtime.spark)
    cores = context.defaultParallelism if context else 8
    if scheme_of(source.root.uri) == "file":
        tasks = _tasks(source.files, form, cores)
        frame = runtime.spark.range(len(tasks), numPartitions=len(tasks))
        return SparkRows(frame, len(tasks), partial(_from_disk, form, tasks))
    size = sum(file.size for file in source.files)
    partitions = max(cores, size // _TASK_BYTES)
    by_path = {path_of(file.uri): file for file in source.files}
    if any(file.size > WHOLE_BYTES for file in source.files):
        if isinstance(form, Columnar):
            return _by_records(source, form, runtime, partitions, by_path)
        if form.is_lines and not any(map(is_wide, _encodings(form))):
            return _by_lines(source, form, runtime, partitions, by_path)
    # Spark makes a task of every 32 files, however small, and opens no file of length 0.
    frame = _load(source, runtime, "binaryFile").select("path", "content").coalesce(2 * partitions)
    if empty := [(file.uri, b"") for file in source.files if not file.size]:
        frame = frame.union(runtime.spark.createDataFrame(empty, "path string, content binary"))
    return SparkRows(frame, partitions, partial(_from_contents, form, by_path))


def _tasks(files: Sequence[InputFile], form: Format, cores: int) -> list[list[Piece]]:
    """Pieces in tasks of about one size, as many as keep every core busy to the end."""
    total = sum(file.size + _FILE_COST_BYTES for file in files)
    share = total / (cores * math.ceil(total / cores / _TASK_BYTES))
    tasks: dict[int, list[Piece]] = {}
    done = 0
    for file in files:
        parts = math.ceil(file.size / share) if file.size > SPLIT_BYTES and form.can_split(file) else 1
        for part in range(parts):
            piece = Piece(file, file.size * part // parts, file.size * (part + 1) // parts)
            tasks.setdefault(int((done + (piece.start + piece.end) / 2) / share), []).append(piece)
        done += file.size + _FILE_COST_BYTES
    return list(tasks.values())


def _from_disk(form: Format, tasks: list[list[Piece]], batches: Batches) -> Iterator[pa.Table]:
    return form.tables(
        piece for batch in batches for task in batch["id"].to_pylist() for piece in tasks[task]
    )


def _file_at(by_path: dict[str, InputFile], uri: str) -> InputFile:
    """Spark escapes a path in some of its columns, and not in others."""
    path = path_of(uri)
    return by_path.get(path) or by_path[unquote(path)]


def _load(source: Files, runtime: Runtime, form: str, **options: Any) -> DataFrame:
    """Given many paths Spark asks about each, so it gets their folder where that holds no other files."""
    reader = runtime.spark.read.format(form).options(recursiveFileLookup=True, **options)
    if source.is_whole_folder:
        return reader.load(source.root.pattern)
    return reader.load([source.location(file).pattern for file in source.files])


def _from_contents(form: Format, by_path: dict[str, InputFile], batches: Batches) -> Iterator[pa.Table]:
    files = (
        (_file_at(by_path, path.as_py()), content.as_py())
        for batch in batches
        for path, content in zip(batch["path"], batch["content"], strict=True)
    )
    return form.tables(Piece(file, 0, file.size, content) for file, content in files)


def _encodings(form: Format) -> list[str | None]:
    if isinstance(form, Delimited):
        return [layout.encoding for layout in form.layouts.values()]
    return [getattr(form, "encoding", None)]


def _by_lines(
    source: Files, form: Format, runtime: Runtime, partitions: int, by_path: dict[str, InputFile]
) -> Rows:
    """A file that cannot be read in pieces has its lines brought together, in order."""
    frame = _load(source, runtime, "text").selectExpr(
        "_metadata.file_path AS path",
        "_metadata.file_block_start AS start",
        "_metadata.file_block_start + _metadata.file_block_length AS stop",
        "binary(value) AS line",
        "monotonically_increasing_id() AS place",
    )
    is_whole = not all(form.can_split(file) or file.size <= SPLIT_BYTES for file in source.files)
    if is_whole:
        frame = frame.repartition(partitions, "path").sortWithinPartitions("path", "start", "place")
    return SparkRows(frame.drop("place"), partitions, partial(_from_lines, form, by_path, is_whole))


def _from_lines(
    form: Format, by_path: dict[str, InputFile], is_whole: bool, batches: Batches
) -> Iterator[pa.Table]:
    def runs() -> Iterator[tuple[tuple[str, int, int], bytes]]:
        for batch in batches:
            for run in _runs(batch, ["path", "start"]):
                path, start, stop = (run[name][0].as_py() for name in ("path", "start", "stop"))
                lines = pc.binary_join_element_wise(run["line"].cast(pa.binary()), b"", b"\n")
                yield (path, *((0, 1 << 62) if is_whole else (start, stop))), content_of(lines).tobytes()

    return form.tables(
        Piece(_file_at(by_path, path), start, stop, lines=(text for _, text in texts))
        for (path, start, stop), texts in groupby(runs(), lambda run: run[0])
    )


def _runs(batch: pa.RecordBatch, names: list[str]) -> Iterator[pa.RecordBatch]:
    """The batch, cut wherever one of these columns changes."""
    changes = [
        pc.not_equal(batch[name][1:], batch[name][:-1]).to_numpy(zero_copy_only=False) for name in names
    ]
    cuts = [0, *(np.flatnonzero(np.any(changes, axis=0)) + 1), len(batch)] if len(batch) else []
    return (batch[start:stop] for start, stop in pairwise(cuts))


def _by_records(
    source: Files, form: Columnar, runtime: Runtime, partitions: int, by_path: dict[str, InputFile]
) -> Rows:
    """Spark refuses the nanosecond timestamps that pandas writes, unless told to read them as integers."""
    from pyspark.sql import functions as F

    from kmeans_spark.spark.columns import column

    stored = form.schema_of(source.location(source.files[0]), source.files[0].size)
    if any(pa.types.is_timestamp(each) and each.unit == "ns" for each in stored.types):
        runtime.callback(runtime.spark.conf.set, _NANOS_AS_LONG, str(runtime.spark.conf.get(_NANOS_AS_LONG)))
        runtime.spark.conf.set(_NANOS_AS_LONG, True)
    frame = _load(source, runtime, form.name, mergeSchema=True)
    frame = frame.select(*map(column, frame.columns), F.col("_metadata.file_path").alias(FILE))
    return SparkRows(frame, partitions, partial(_from_records, by_path, stored))


def _from_records(by_path: dict[str, InputFile], stored: pa.Schema, batches: Batches) -> Iterator[pa.Table]:
    times = {each.name: each.type for each in stored if pa.types.is_timestamp(each.type)}
    for run in (run for batch in batches for run in _runs(batch, [FILE])):
        names = run.schema.names[:-1]
        cells = [run[name].cast(times[name]) if name in times else run[name] for name in names]
        yield with_file(with_usual_types(pa.table(cells, names)), _file_at(by_path, run[FILE][0].as_py()))
