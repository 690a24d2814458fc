"""Bytes to text: the start of a file on the driver, and cells on the executors."""

from __future__ import annotations

import bz2
import codecs
import gzip
import io
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import chardet
import pyarrow as pa
import pyarrow.compute as pc

from kmeans_spark.errors import InputError
from kmeans_spark.io.store.locations import Location

_UNPACKERS: dict[str, Any] = {"gz": gzip.open, "bz2": bz2.open}
_LIKELY_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gb18030", "cp1252")
_PACKED_MARGIN = 1 << 20  # bzip2 unpacks only whole blocks


@dataclass(frozen=True)
class Head:
    """The first bytes of a file, decompressed."""

    file: Location
    content: bytes
    is_whole: bool

    def decode(self, encoding: str | None) -> tuple[str, str]:
        """The whole lines of text, and the encoding's name."""
        encoding = codec_name(encoding or detect_encoding(self.content))
        try:
            text = codecs.getincrementaldecoder(encoding)().decode(self.content, final=False)
        except UnicodeError as error:
            raise InputError(
                f"{self.file} is not {encoding} text; if it is text, name its encoding with --encoding"
            ) from error
        return (text if self.is_whole else whole_lines(text)).removeprefix("\ufeff"), encoding


def whole_lines(text: str) -> str:
    return text[: max(text.rfind("\n"), text.rfind("\r")) + 1] or text


def read_head(file: Location, limit: int) -> Head:
    unpack = _UNPACKERS.get(file.name.rpartition(".")[2])
    content = file.read_bytes(limit + _PACKED_MARGIN if unpack else limit)
    try:
        content = unpack(io.BytesIO(content)).read(limit) if unpack else content
    except (EOFError, OSError, zlib.error) as error:
        raise InputError(f"{file} is damaged or cut short: {error}") from error
    return Head(file, content, is_whole=len(content) < limit)


def detect_encoding(content: bytes) -> str:
    found = chardet.detect(content, max_bytes=len(content) or 1, include_encodings=_LIKELY_ENCODINGS)
    return "utf-8" if found["encoding"] in (None, "ascii") else str(found["encoding"])


def codec_name(encoding: str) -> str:
    try:
        "".encode(encoding)
        return codecs.lookup(encoding).name
    except LookupError:
        raise InputError(f"--encoding {encoding!r} is not a known encoding") from None


def recode_cells(batches: Iterable[pa.RecordBatch], encoding: str) -> Iterator[pa.RecordBatch]:
    """Decodes cells that Spark read as Latin-1, which keeps every byte.

    Spark 4 reads few encodings unless a setting of the whole session is changed.
    """

    def recode(cells: pa.Array) -> pa.Array:
        if pc.all(pc.string_is_ascii(cells), min_count=0).as_py():
            return cells
        coded = cells.dictionary_encode()
        distinct = [
            text.encode("latin-1").decode(encoding, "replace") for text in coded.dictionary.to_pylist()
        ]
        return pa.array(distinct, cells.type).take(coded.indices)

    for batch in batches:
        yield pa.record_batch([recode(cells) for cells in batch.columns], schema=batch.schema)
