"""What stands below a header and is not data: a repeated header, units, totals and notes."""

from __future__ import annotations

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kmeans_spark.io.read.cells import array_of, mask_of, offsets_of, reject
from kmeans_spark.io.read.layout import Layout
from kmeans_spark.io.read.table_bounds import Bounds, kinds_of

REPEATED_HEADER, UNITS_ROW, NOTE = "a repeated header", "a row of units", "a note below the table"
TOTALS, FOOTER = "a row of totals", "a last row of totals or averages"

# These may also name a brand, a person or a category, so only their sums can tell.
NAMES_OR_TOTALS = ("total", "sum", "all", "overall", "summe", "gesamt", "totale", "totaal")
_TOTAL_LABELS = (
    *("total:", "totals", "totals:", "grand total", "grand total:", "subtotal", "sub-total", "sum:"),
    *("合计", "总计", "小计", "合計", "總計", "小計", "合计：", "总计："),
)
_AVERAGE_LABELS = ("average", "averages", "avg", "mean", "平均", "平均值", "均值", "mittelwert", "moyenne")
_LONGEST_LABEL = 12  # bytes
_NOTE = re.compile(
    r"(?i)```|[#*©] |\(\d+ rows?|(source|notes?|remarks?|filters?|注|备注|说明|(数据)?来源|制表人?) ?[:：]"
    r"|((report|file|data) )?(generated|exported|printed|created|extracted|prepared) (on|at|by|from)\b"
    r"|page \d|end of |confidential|copyright"
)
_MOST_NOTES, _MOST_FOOTERS = 12, 3


def split_notes(text: bytes, layout: Layout) -> tuple[bytes, list[bytes]]:
    """The end of a file without its notes, and those: lines of one cell that are plainly no rows."""
    delimiter, bounds = layout.dialect.delimiter, layout.bounds
    if len(bounds.names) < 2:
        return text, []
    lines = text[:-1].rsplit(b"\n", _MOST_NOTES + 1)
    first_note = len(lines)
    for i in range(len(lines) - 1, 0, -1):
        cell = _only_cell(lines[i].decode(), delimiter, layout.dialect.quote)
        if cell is None:
            break
        above = lines[i - 1].rpartition(b"\n")[2].decode().strip(f'{delimiter} "')
        is_set_apart = not above or above.split(delimiter)[0].strip('" ').lower() in _TOTAL_LABELS
        is_out_of_place = min(bounds.names) in bounds.numeric and kinds_of([cell])[cell] == "text"

        if cell and (is_set_apart or _NOTE.match(cell) or (is_out_of_place and " " in cell)):
            first_note = i
    if first_note == len(lines):
        return text, []
    return b"\n".join([*lines[:first_note], b""]), lines[first_note:]


def split_footer(text: bytes, layout: Layout) -> tuple[bytes, list[bytes]]:
    """The end of a file without the rows that may sum it up, and those: with no text, or named Average.

    Only their values can tell. See `totals.files_ending_in_data`.
    """
    dialect, bounds = layout.dialect, layout.bounds
    if not (bounds.header and bounds.numeric):
        return text, []
    lines, footer = text[:-1].rsplit(b"\n", _MOST_FOOTERS), []
    for i in range(len(lines) - 1, 0, -1):
        line = lines[i].decode()
        cells = [cell.strip(f"{dialect.quote} :：.").lower() for cell in line.split(dialect.delimiter)]
        label = next(filter(None, cells), None)
        if dialect.quote and line.count(dialect.quote) % 2:  # the end of a cell with line breaks
            break
        if label is None or label in (*_TOTAL_LABELS, *NAMES_OR_TOTALS):
            continue
        is_unlabelled = not cells[min(*bounds.names, len(cells) - 1)] and not any(
            cell for place, cell in enumerate(cells) if place not in bounds.numeric
        )
        if not (is_unlabelled or label in _AVERAGE_LABELS):
            break
        footer.append(lines.pop(i))
    return (b"\n".join([*lines, b""]), footer) if footer else (text, [])


def _only_cell(line: str, delimiter: str, quote: str) -> str | None:
    cell = line.strip(f"{delimiter} ")
    if quote and len(cell) > 1 and cell[0] == cell[-1] == quote and quote not in cell[1:-1]:
        return cell[1:-1]
    return None if delimiter in cell or (quote and quote in cell) else cell


def reject_margins(table: pa.Table, bounds: Bounds, is_total_a_name: bool) -> pa.Table:
    """Rows that show by their own cells what they are, wherever they stand."""
    names = list(bounds.names.values())
    if bounds.header:
        labels = {
            name: bounds.header[i] for i, name in bounds.names.items() if bounds.header[i : i + 1] > [""]
        }
        is_header = np.ones(len(table), bool)
        for name, label in labels.items():
            is_header &= mask_of(pc.equal(array_of(table, name), label))
            if not is_header.any():
                break
        table = reject(table, is_header & bool(labels), REPEATED_HEADER)
    if bounds.numeric:
        labels_of_totals = pa.array(_TOTAL_LABELS if is_total_a_name else (*_TOTAL_LABELS, *NAMES_OR_TOTALS))
        first = first_filled(table, names)
        short = np.flatnonzero(np.diff(offsets_of(first)) <= _LONGEST_LABEL)
        is_total = np.zeros(len(table), bool)
        is_total[short] = mask_of(pc.is_in(pc.ascii_lower(first.take(short)), labels_of_totals))
        is_total |= mask_of(pc.starts_with(first, "Total ("))
        table = reject(table, is_total, TOTALS)
    return table


def first_filled(table: pa.Table, names: list[str]) -> pa.Array:
    first = array_of(table, names[0])
    for name in names[1:]:
        if not first.null_count:
            break
        first = pc.coalesce(first, array_of(table, name))
    return first
