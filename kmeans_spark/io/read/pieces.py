"""A piece of a file, and what every format must do with one."""

from __future__ import annotations

import io
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import IO

import numpy as np
import pyarrow as pa

from kmeans_spark.errors import InputError
from kmeans_spark.io.read.cells import FILE, REASON, ColumnNames
from kmeans_spark.io.read.decoding import unpacked
from kmeans_spark.io.read.sources import InputFile
from kmeans_spark.io.store.filesystems import local_path

CHUNK_BYTES = 1 << 23
_TABLE_BYTES = 1 << 22  # small files are joined up to this


@dataclass(frozen=True)
class Piece:
    """The lines or row groups that start from byte `start` up to `end`.

    A file on a local disk is opened where the piece is read. Any other comes with its `content`, or with
    its `lines` as Spark has split and unpacked them.
    """

    file: InputFile
    start: int
    end: int
    content: bytes | None = None
    lines: Iterable[bytes] | None = None

    @property
    def is_last(self) -> bool:
        return self.end >= self.file.size

    def open(self) -> IO[bytes]:
        return open(local_path(self.file.uri), "rb") if self.content is None else io.BytesIO(self.content)

    def chunks(self) -> Iterator[bytes]:
        if self.lines is not None:
            yield from self.lines
            return
        with self.open() as file, unpacked(file, self.file.path) as stream:
            if self.start:
                stream.seek(self.start - 1)
                stream.readline()
            end = math.inf if self.is_last else self.end
            while (left := end - stream.tell()) > 0 and (chunk := stream.read(int(min(left, CHUNK_BYTES)))):
                # A piece finishes its last line. A file with no line feeds must not be read whole for that.
                yield (
                    chunk
                    if chunk.endswith(b"\n")
                    else chunk + stream.readline(CHUNK_BYTES if left > len(chunk) else -1)
                )


class Format(ABC):
    """`has_fixed_columns` says that a file with other columns is a mistake, and not a newer schema."""

    has_fixed_columns = False
    is_lines = False  # Spark can hand it a large file line by line

    @abstractmethod
    def read(self, piece: Piece) -> Iterator[pa.Table]:
        """Tables of cells, with REASON where some rows cannot be used."""

    def can_split(self, file: InputFile) -> bool:
        return False

    def tables(self, pieces: Iterable[Piece]) -> Iterator[pa.Table]:
        waiting: list[pa.Table] = []
        size = 0
        for table in chain.from_iterable(map(self._completed, pieces)):
            if waiting and (size > _TABLE_BYTES or not table.schema.equals(waiting[0].schema, True)):
                yield pa.concat_tables(waiting).combine_chunks()
                waiting, size = [], 0
            waiting.append(table)
            size += table.get_total_buffer_size()
        if waiting:
            yield pa.concat_tables(waiting).combine_chunks()

    def _completed(self, piece: Piece) -> Iterator[pa.Table]:
        try:
            yield from (with_file(table, piece.file) for table in filter(len, self.read(piece)))
        except (OSError, pa.ArrowInvalid) as error:
            raise InputError(f"cannot read {local_path(piece.file.uri)}: {error}") from error


def with_file(table: pa.Table, file: InputFile) -> pa.Table:
    """With the columns that the file's folders name, REASON and FILE."""
    partitions = file.partitions
    own = ColumnNames(table.column_names if partitions else ())
    for name, value in partitions.items():
        if own.get(name) is None:
            table = table.append_column(name, pa.repeat(pa.scalar(value, pa.string()), len(table)))
    if REASON not in table.column_names:
        table = table.append_column(REASON, pa.nulls(len(table), pa.string()))
    return table.append_column(FILE, pa.array(np.full(len(table), file.number, np.int32)))
