"""Writes CSV in which the user's text stays text: a spreadsheet would evaluate a cell such as =1+1."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from kmeans_spark.io.read.cells import array_of, is_text

# The start of a cell that a spreadsheet would evaluate. Leading apostrophes count too, so that adding one
# more can be undone. A signed number is no formula. Both are valid in RE2 and in Java.
_FORMULA = r"'*(?:[\t\r]|\s*[=+\-@])"
_SIGNED_NUMBER = r"[+-][0-9]*\.?[0-9]+(?:[eE][+-]?[0-9]+)?$"
ADDED_QUOTE = f"^'(?!{_SIGNED_NUMBER})(?={_FORMULA})"


def csv_header(names: Sequence[str]) -> str:
    return ",".join(_cells(pa.array(names, pa.string())).to_pylist())


def csv_lines(table: pa.Table, line_end: str = "\n") -> str:
    """With no line end after the last."""
    lines = pc.binary_join_element_wise(*(_cells(array_of(table, name)) for name in table.column_names), ",")
    return str(pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), line_end)[0].as_py())


def csv_bytes(columns: Mapping[str, Sequence[Any]]) -> bytes:
    """A small table, such as clusters.csv. Excel reads UTF-8 only after a byte order mark."""
    table = pa.table({name: pa.array(cells, from_pandas=True) for name, cells in columns.items()})
    text = "\r\n".join([csv_header(table.column_names), csv_lines(table, "\r\n"), ""])
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")


def without_added_quotes(cells: pa.Array) -> pa.Array:
    rest = pc.utf8_slice_codeunits(cells, 1)
    return pc.if_else(pc.and_(pc.starts_with(cells, "'"), _is_formula(rest)), rest, cells)


def _is_formula(cells: pa.Array) -> pa.Array:
    return pc.and_not(
        *(pc.match_substring_regex(cells, f"^{pattern}") for pattern in (_FORMULA, _SIGNED_NUMBER))
    )


def _cells(cells: pa.Array) -> pa.Array:
    if pa.types.is_nested(cells.type) or "binary" in str(cells.type):
        cells = pa.array(
            [None if cell is None else _spelled(cell) for cell in cells.to_pylist()], pa.string()
        )
    if not is_text(cells):
        return cells.cast(pa.string()).fill_null("")
    cells = pc.if_else(_is_formula(cells), pc.binary_join_element_wise("'", cells, ""), cells)
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(cells, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(cells, '[",\r\n]'), quoted, cells).fill_null("")


def _spelled(cell: Any) -> str:
    if isinstance(cell, bytes):
        return cell.hex().upper()
    return json.dumps(cell, ensure_ascii=False, separators=(",", ":"), default=str)
