"""Parquet and ORC, and any other table whose columns come with their types."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa

from kmeans_spark.io.read.cells import array_of, distinct_names
from kmeans_spark.io.read.pieces import Format, Piece
from kmeans_spark.io.read.sources import InputFile
from kmeans_spark.io.store.locations import Location

_BATCH_CELLS = 1 << 21


@dataclass(frozen=True)
class Columnar(Format):
    name: str  # "parquet" or "orc"

    def can_split(self, file: InputFile) -> bool:
        return True

    def schema_of(self, file: Location, size: int) -> pa.Schema:
        """From the footer alone. ORC holds no zones or nanoseconds that Spark would lose."""
        if self.name == "orc":
            return pa.schema([])
        from pyarrow.parquet import read_schema

        length = int.from_bytes(file.read_bytes(4, size - 8), "little") + 8
        return read_schema(pa.BufferReader(b"PAR1" + file.read_bytes(length, max(0, size - length))))

    def read(self, piece: Piece) -> Iterator[pa.Table]:
        if not piece.file.size:
            return
        with piece.open() as file:
            if self.name == "orc":
                from pyarrow.orc import ORCFile

                stripes = ORCFile(file)
                batches = map(stripes.read_stripe, _share_of(stripes.nstripes, piece))
            else:
                from pyarrow.parquet import ParquetFile

                groups = ParquetFile(file)
                rows = max(1024, _BATCH_CELLS // max(1, groups.metadata.num_columns))
                batches = groups.iter_batches(
                    rows, _share_of(groups.num_row_groups, piece), use_threads=False
                )
            yield from (with_usual_types(pa.Table.from_batches([batch])) for batch in batches)


def _share_of(count: int, piece: Piece) -> list[int]:
    return [i for i in range(count) if piece.start <= (i + 0.5) / count * piece.file.size < piece.end]


def with_usual_types(table: pa.Table) -> pa.Table:
    """The types that Spark has too, so that a result does not depend on who read or writes it."""
    table = table.rename_columns(distinct_names(table.column_names)).replace_schema_metadata()
    columns = [array_of(table, name) for name in table.column_names]
    return pa.table([cells.cast(usual_type(cells.type), safe=False) for cells in columns], table.column_names)


def usual_type(found: pa.DataType) -> pa.DataType:
    types = pa.types
    if types.is_dictionary(found):
        return usual_type(found.value_type)
    if types.is_timestamp(found):
        return pa.timestamp("us", found.tz)
    if types.is_unsigned_integer(found):
        return pa.decimal128(20) if found == pa.uint64() else pa.int64()
    if str(found) in ("large_string", "string_view", "null") or types.is_time(found):
        return pa.string()
    return {pa.float16(): pa.float32(), pa.date64(): pa.date32()}.get(found, found)
