"""A folder of text files, each one document."""

from __future__ import annotations

import logging
import os
import posixpath
from collections.abc import Iterable, Iterator
from functools import partial

import pyarrow as pa

from kmeans_spark.io.decoding import codec_name, detect_encoding, read_head
from kmeans_spark.io.dialect import sniff
from kmeans_spark.io.sources import Files, suffix_of
from kmeans_spark.io.store.filesystems import local_path
from kmeans_spark.io.table import MALFORMED, ReadOptions, Table

log = logging.getLogger(__name__)

_COLUMNS = ["id", "category", "text", MALFORMED]
_FILES_COMPARED = 5


def are_documents(source: Files, options: ReadOptions) -> bool:
    """Text files are parts of one table instead where they share a header, or Spark wrote them."""
    if options.sep or source.files == [source.root]:
        return False
    if any(suffix_of(file.name) not in ("txt", "text", "md", "") for file in source.files):
        return False
    if all(file.name.startswith("part-") or file.name.endswith((".gz", ".bz2")) for file in source.files):
        return False
    spread = source.files[:: len(source.files) // _FILES_COMPARED + 1]
    heads = [read_head(file, 4096) for file in spread]
    if len({tuple(head.content.splitlines()[:1]) for head in heads}) > 1:
        return True
    text, _ = heads[0].decode(options.encoding)
    widths = [len(row) for row in sniff(text, options).split(text) if any(row)][:5]
    return len(widths) < 2 or min(widths) < 2 or len(set(widths)) > 1


def read_documents(source: Files, options: ReadOptions) -> Table:
    """`id` is the path below the folder, and `category` is the subfolder's name."""
    log.info(
        "Reading %d text files from %s, with the columns id, category and text", len(source.files), source
    )
    paths = [local_path(file.uri) for file in source.files]
    is_folder = source.root.is_dir()
    shared = posixpath.commonprefix(paths).rpartition("/")[0]
    folder = (local_path(source.root.uri) if is_folder else shared) + "/"
    files = source.reader().format("binaryFile").load(source.patterns).select("path", "content")
    encoding = options.encoding and codec_name(options.encoding)
    schema = ", ".join(f"{name} STRING" for name in _COLUMNS)
    # Spark opens no file of length 0, yet each is a document to account for.
    empty = [(file.uri, b"") for file in source.files if not file.size()]
    if empty:
        files = files.union(source.spark.createDataFrame(empty, "path STRING, content BINARY"))
    # Spark makes a task of every 32 files, however small.
    files = files.coalesce(max(4, os.cpu_count() or 1, len(source.files) // 2000))
    return Table(files.mapInArrow(partial(_decode, folder=folder, encoding=encoding), schema), options)


def _decode(batches: Iterable[pa.RecordBatch], folder: str, encoding: str | None) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        ids = [local_path(path).removeprefix(folder) for path in batch["path"].to_pylist()]
        categories = [path.rpartition("/")[0] or None for path in ids]
        texts = [
            content.decode(encoding or detect_encoding(content), "replace").strip("\ufeff \t\r\n") or None
            for content in batch["content"].to_pylist()
        ]
        columns = [ids, categories, texts, [None] * len(ids)]
        yield pa.record_batch([pa.array(cells, pa.string()) for cells in columns], _COLUMNS)
