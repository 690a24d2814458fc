"""CSV and its kin: text to cells. Every record below the header is a row, with a reason if it is unfit."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from kmeans_spark.io.read import margins
from kmeans_spark.io.read.cells import REASON, array_of, as_text, content_of, mask_of, reject, with_column
from kmeans_spark.io.read.decoding import UNDECODED, as_utf8, is_packed, is_wide
from kmeans_spark.io.read.dialect import Dialect
from kmeans_spark.io.read.layout import Layout, decoded_head, study
from kmeans_spark.io.read.options import ReadOptions
from kmeans_spark.io.read.pieces import Format, Piece
from kmeans_spark.io.read.sources import InputFile

SEPARATOR = b"separator"  # in a table's metadata
PADDED = b"padded"  # there too: the columns that had spaces around a cell, in JSON
# Not a row's fault: a quoted cell may go on in the next piece, so the file must be read in one.
CUT_IN_QUOTES = "a piece ends in quotes"
WRONG_WIDTH = "the row has {} cells, not {}"


@dataclass(frozen=True)
class Delimited(Format):
    """`layouts` are those of the files that the driver studied: the first, and any large enough to split.

    The last four are what only all rows can show. See `reading.read_table`.
    """

    options: ReadOptions
    layouts: dict[int, Layout]
    is_splittable: bool = True
    omits_last_blanks: bool = False
    files_with_total_as_name: dict[int, bool] = field(default_factory=dict)  # true if also in a last row
    files_ending_in_data: frozenset[int] = frozenset()
    _seen: list[Layout] = field(default_factory=list, compare=False)

    has_fixed_columns = True
    is_lines = True

    def can_split(self, file: InputFile) -> bool:
        layout = self.layouts.get(file.number)
        is_odd = layout is None or layout.has_line_breaks or is_wide(layout.encoding) or is_packed(file.path)
        return self.is_splittable and not is_odd

    def read(self, piece: Piece) -> Iterator[pa.Table]:
        chunks = piece.chunks()
        head = next(chunks, b"")
        if layout := self.layouts.get(piece.file.number) or self._layout_of(head, piece.file):
            yield from self.cells(as_utf8(chain([head], chunks), layout.encoding), layout, piece)

    def cells(self, texts: Iterable[bytes], layout: Layout, piece: Piece) -> Iterator[pa.Table]:
        quoting, bounds = layout.quoting(), layout.bounds
        texts = _after_lines(texts, 0 if piece.start else layout.opening.count("\n"))
        records = filter(None, quoting.rewrite(map(layout.dialect.delimited, texts)))
        text = next(records, None)
        if text and bounds.has_units and not piece.start:
            units, _, text = text.partition(b"\n")
            yield from self._parsed(units + b"\n", layout, piece, margins.UNITS_ROW)
        while text is not None:
            following = next(records, None)
            if following is None and piece.is_last:
                text, notes = margins.split_notes(text, layout)
                yield from self._parsed(b"\n".join([*notes, b""]), layout, piece, margins.NOTE)
                if piece.file.number not in self.files_ending_in_data:
                    text, footer = margins.split_footer(text, layout)
                    yield from self._parsed(b"\n".join([*footer, b""]), layout, piece, margins.FOOTER)
                if self.files_with_total_as_name.get(piece.file.number):
                    text, _, last = text.rstrip().rpartition(b"\n")
                    yield from replace(self, files_with_total_as_name={})._parsed(last + b"\n", layout, piece)
            yield from self._parsed(text, layout, piece)
            text = following
        if quoting.ended_in_quotes and not piece.is_last:
            yield from self._parsed(b"x\n", layout, piece, CUT_IN_QUOTES)

    def _layout_of(self, head: bytes, file: InputFile) -> Layout | None:
        """Studying costs more than reading a small file, so one that opens as another is read like it."""
        text, encoding = decoded_head(head, self.options, file.path)
        for known in chain(self._seen, self.layouts.values()):
            if known.bounds.header and not known.bounds.has_units and text.startswith(known.opening):
                return replace(known, encoding=encoding)
        if layout := study(text, encoding, self.options):
            layout = with_names_of(layout, next(iter(self.layouts.values()), layout))
            self._seen[:] = [layout, *self._seen[:7]]
        return layout

    def _parsed(
        self, text: bytes, layout: Layout, piece: Piece, reason: str | None = None
    ) -> Iterator[pa.Table]:
        if not text.strip():
            return
        padded: set[int] = set()
        table = _without_empty_rows(_split(text, layout, self.omits_last_blanks, padded))
        if reason:
            table = with_column(table, REASON, pa.repeat(reason, len(table)))
        if UNDECODED.encode() in text:
            table = _with_undecoded_rejected(table, layout.encoding)
        table = margins.reject_margins(
            table, layout.bounds, piece.file.number in self.files_with_total_as_name
        )
        names = [name for position, name in layout.bounds.names.items() if position in padded]
        yield table.replace_schema_metadata({SEPARATOR: layout.dialect.separator, PADDED: json.dumps(names)})


def with_names_of(layout: Layout, first: Layout) -> Layout:
    """The later parts of a split file have no header."""
    if layout.bounds.header or layout.bounds.width != first.bounds.width:
        return layout
    return replace(layout, bounds=replace(layout.bounds, names=first.bounds.names))


def _after_lines(texts: Iterable[bytes], count: int) -> Iterator[bytes]:
    for text in texts:
        *skipped, rest = text.split(b"\n", count)
        count -= len(skipped)
        yield rest


def _split(text: bytes, layout: Layout, omits_last_blanks: bool, padded: set[int]) -> pa.Table:
    """Spare separators at the end are harmless. So are missing ones, where the writer always omits them."""
    dialect, bounds = layout.dialect, layout.bounds
    cells, misfits = _cells(text, dialect, bounds.width, padded)
    parts = [_named(cells, layout)]
    for width, lines in misfits.items():
        if dialect.separator == "\t":  # two quotes that are text may have joined cells
            literal = [line for line in lines if line.count("\t") + 1 == bounds.width and "\n" not in line]
            lines = [line for line in lines if line.count("\t") + 1 != bounds.width or "\n" in line]
            parts.append(_named(_cells(_joined(literal), Dialect("\t"), bounds.width, padded)[0], layout))
        table = _named(_cells(_joined(lines), dialect, width, padded)[0], layout)
        is_short = width <= max(bounds.names) and not omits_last_blanks
        is_unfit = is_short or (width > bounds.width and table[REASON].is_valid())
        if is_unfit is not False and lines:
            reasons = pa.array([f"{WRONG_WIDTH.format(width, bounds.width)}: {line}" for line in lines])
            table = with_column(table, REASON, pc.if_else(is_unfit, reasons, None))
        parts.append(table)
    return pa.concat_tables(parts).combine_chunks()


def _joined(lines: list[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()


def _cells(
    text: bytes, dialect: Dialect, width: int, padded: set[int]
) -> tuple[list[pa.Array], dict[int, list[str]]]:
    """The columns of the records that have this many cells, and the other records by their width.

    The position of each column that had to be trimmed is added to `padded`.
    """
    misfits = defaultdict(list)

    def set_aside(row: csv.InvalidRow) -> str:
        misfits[row.actual_columns].append(row.text)
        return "skip"

    if not text:
        return [pa.array([], pa.string())] * width, misfits
    names = list(map(str, range(width)))
    table = csv.read_csv(
        pa.BufferReader(text),
        csv.ReadOptions(column_names=names, use_threads=False, block_size=len(text) + 1),
        csv.ParseOptions(
            delimiter=dialect.delimiter,
            quote_char=dialect.quote or False,
            newlines_in_values=True,
            invalid_row_handler=set_aside,
        ),
        csv.ConvertOptions(
            check_utf8=False,
            column_types=dict.fromkeys(names, pa.string()),
            null_values=[""],
            strings_can_be_null=True,
        ),
    )
    written = [array_of(table, name) for name in names]
    columns = list(map(_trimmed, written))
    padded.update(i for i in range(width) if len(content_of(columns[i])) < len(content_of(written[i])))
    return columns, misfits


def _trimmed(cells: pa.Array) -> pa.Array:
    content = content_of(cells).view(np.int8)  # bytes past ASCII, as in a wide space, are then negative
    return as_text(cells) if len(content) and content.min() <= ord(" ") else cells


def _named(cells: list[pa.Array], layout: Layout) -> pa.Table:
    names, blank = layout.bounds.names, pa.nulls(len(cells[0]), pa.string())
    strays = [column for i, column in enumerate(cells) if i not in names and column.null_count < len(column)]
    reasons = blank
    if strays:
        stray = pc.coalesce(*strays)
        reasons = pc.binary_join_element_wise("the row has a cell outside the table's columns", stray, ": ")
    return pa.table(
        [*(cells[i] if i < len(cells) else blank for i in names), reasons], [*names.values(), REASON]
    )


def _without_empty_rows(table: pa.Table) -> pa.Table:
    first = margins.first_filled(table, table.column_names[:-1])
    if not first.null_count:
        return table
    has_stray_cell = pc.match_substring_regex(table[REASON], r"""(?s): .*[^\s,;|"'\x1f]""").fill_null(False)
    return table.filter(pc.or_(first.is_valid(), has_stray_cell))


def _with_undecoded_rejected(table: pa.Table, encoding: str | None) -> pa.Table:
    is_undecoded = np.zeros(len(table), bool)
    for name in table.column_names:
        is_undecoded |= mask_of(pc.match_substring(array_of(table, name), UNDECODED))
        table = with_column(table, name, pc.replace_substring(array_of(table, name), UNDECODED, "\ufffd"))
    return reject(table, is_undecoded, f"not {encoding or 'utf-8'} text; pass --encoding")
