"""A folder of text files, each one document."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa

from kmeans_spark.io.read.decoding import UNDECODED, as_str, is_packed, read_head
from kmeans_spark.io.read.layout import decoded_head, study
from kmeans_spark.io.read.options import ReadOptions
from kmeans_spark.io.read.pieces import Format, Piece
from kmeans_spark.io.read.sources import Files, suffix_of

_FILES_COMPARED = 5


@dataclass(frozen=True)
class Documents(Format):
    """`id` is the path below the folder, and `category` is the subfolder's name."""

    encoding: str | None

    def read(self, piece: Piece) -> Iterator[pa.Table]:
        text = as_str(b"".join(piece.chunks()), self.encoding).replace(UNDECODED, "\ufffd").strip()
        cells = {"id": piece.file.path, "category": piece.file.path.rpartition("/")[0], "text": text}
        yield pa.table({name: pa.array([cell or None], pa.string()) for name, cell in cells.items()})


def are_documents(source: Files, options: ReadOptions) -> bool:
    """Text files are parts of one table instead where they share a header, or Spark wrote them."""
    files = source.files
    if options.sep or files[0].uri == source.root.uri:
        return False
    if any(suffix_of(file.path) not in ("txt", "text", "md", "") for file in files):
        return False
    if all(source.location(file).name.startswith("part-") or is_packed(file.path) for file in files):
        return False
    heads = [read_head(source.location(file), 4096) for file in files[:: len(files) // _FILES_COMPARED + 1]]
    if len({tuple(head.splitlines()[:1]) for head in heads}) > 1:
        return True
    text, encoding = decoded_head(heads[0], options, files[0].path)
    layout = study(text, encoding, options)
    if layout is None:
        return True
    lines = layout.dialect.delimited(text.encode()).decode().split("\n")
    widths = [line.count(layout.dialect.delimiter) for line in lines if line.strip()][:5]
    return len(widths) < 2 or not min(widths) or len(set(widths)) > 1
