"""JSON Lines, or one array of objects. Values stay text, so a number reads alike in quotes or out."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from kmeans_spark.errors import InputError
from kmeans_spark.io.read.cells import REASON, as_text, distinct_names
from kmeans_spark.io.read.decoding import UNDECODED, as_utf8, is_packed, is_wide
from kmeans_spark.io.read.pieces import Format, Piece
from kmeans_spark.io.read.sources import InputFile

_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str, strict=False)


@dataclass(frozen=True)
class JsonRecords(Format):
    encoding: str | None
    is_lines: bool = True

    def can_split(self, file: InputFile) -> bool:
        return self.is_lines and not is_packed(file.path) and not is_wide(self.encoding)

    def read(self, piece: Piece) -> Iterator[pa.Table]:
        texts = (text.decode() for text in as_utf8(piece.chunks(), self.encoding))
        if self.is_lines:
            yield from (_table(map(_record, filter(str.strip, text.split("\n")))) for text in texts)
            return
        try:
            items = _DECODER.decode("".join(texts))
        except (ValueError, RecursionError) as error:
            raise InputError(f"{piece.file.path} is not a JSON array: {error}") from error
        items = items if isinstance(items, list) else [items]
        yield _table(each if isinstance(each, dict) else _not_a_record(json.dumps(each)) for each in items)


def _record(line: str) -> dict[str, Any]:
    if UNDECODED in line:
        return {
            REASON: "not text of the file's encoding; pass --encoding: " + line.replace(UNDECODED, "\ufffd")
        }
    try:
        record = _DECODER.decode(line.strip())
    except (ValueError, RecursionError):
        return _not_a_record(line)
    return record if isinstance(record, dict) else _not_a_record(line)


def _not_a_record(text: str) -> dict[str, Any]:
    return {REASON: f"not a JSON record: {text}"}


def _table(found: Iterable[dict[str, Any]]) -> pa.Table:
    records = list(found)
    keys = [key for key in dict.fromkeys(key for record in records for key in record) if key != REASON]
    columns = [_cells([record.get(key) for record in records]) for key in [*keys, REASON]]
    names = distinct_names(map(_text, keys))
    return pa.table(columns, [*names, REASON])


def _cells(values: list[Any]) -> pa.Array:
    try:
        return as_text(pa.array(values, pa.string()))
    except (TypeError, UnicodeError):
        return as_text(pa.array([None if value is None else _text(value) for value in values], pa.string()))


def _text(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text.encode(errors="replace").decode()  # JSON can spell half a character
