"""CSV and its kin. The driver studies the start of each file, so Spark reads them with no job to infer."""

from __future__ import annotations

import logging
import re
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise

from pyspark.sql import DataFrame

from kmeans_spark.errors import InputError
from kmeans_spark.io.decoding import read_head, recode_cells, whole_lines
from kmeans_spark.io.dialect import Dialect, sniff
from kmeans_spark.io.extent import TOTAL_LABELS, Extent, find_extent
from kmeans_spark.io.sources import Files
from kmeans_spark.io.store.locations import Location
from kmeans_spark.io.table import MALFORMED, ReadOptions, Table, combine
from kmeans_spark.spark.sql import identifier, literal

log = logging.getLogger(__name__)

# The head is searched for encodings and quotes. Unless it is small, only its start is split.
HEAD_BYTES = 1 << 23
SMALL_CHARS, STUDIED_CHARS = 1 << 21, 1 << 19
_LEAST_HEAD_BYTES = 1 << 15
_SPARK_ENCODINGS = {
    **{"utf-8": "UTF-8", "utf-8-sig": "UTF-8", "ascii": "UTF-8", "iso8859-1": "ISO-8859-1"},
    **{"utf-16": "UTF-16", "utf-16-le": "UTF-16LE", "utf-16-be": "UTF-16BE", "utf-32": "UTF-32"},
}
_RAW = "_line"
_ODD_LINES, _LINES_IN_A_CELL = 100, 1000


@dataclass
class _Layout:
    """Files that are written alike. `opening` is their common text down to the header."""

    encoding: str
    dialect: Dialect
    extent: Extent
    opening: str
    has_quotes: bool
    spans_lines: bool
    is_whole: bool
    is_encoding_shown: bool
    files: list[Location] = field(default_factory=list)
    has_unread_text: bool = False


def read_delimited(source: Files, options: ReadOptions) -> Table:
    head_bytes = max(_LEAST_HEAD_BYTES, HEAD_BYTES // len(source.files))
    layouts: list[tuple[object, _Layout]] = []
    for file in source.files:
        head = read_head(file, head_bytes)
        text, encoding = head.decode(options.encoding)
        if not re.search(r"[^\s,;|]", text):
            continue
        traits = (encoding, '"' in text, '\\"' in text, _has_open_quote(text, '"'))
        layout = next(
            (known for key, known in layouts if key == traits and text.startswith(known.opening)), None
        )
        if layout is None:
            layout = _study(text, encoding, head.is_whole, options)
            layouts.append((traits, layout))
            _describe(file, layout)
        layout.is_whole &= not layout.files
        layout.files.append(file)
        layout.has_unread_text |= not head.is_whole
    if not layouts:
        raise InputError(f"{source} is empty")
    first = layouts[0][1].extent
    tables = {}
    for _, layout in layouts:
        if not layout.extent.has_header and layout.extent.width == first.width:  # later parts of a split file
            layout.extent = replace(layout.extent, names=first.names)
        sample = layout.extent.sample(layout.is_whole)
        part = (
            source if layout.files == source.files else replace(source, files=layout.files, folder_glob=None)
        )
        if layout.has_unread_text and not layout.spans_lines:
            layout.spans_lines = _spans_lines_later(part, layout.dialect)
        rows = _rows(part, layout)
        tables[str(layout.files[0])] = Table(rows, options, layout.dialect.separator, sample)
    if all(layout.is_whole and not layout.extent.body for _, layout in layouts):
        raise InputError(f"{source} has a header and no rows")
    return combine(tables)


def _has_open_quote(text: str, quote: str) -> bool:
    return quote in text and any(line.count(quote) % 2 for line in text.split("\n") if quote in line)


def _spans_lines_later(source: Files, dialect: Dialect) -> bool:
    """Looks past the head, at neighbouring lines with an odd number of quotes. In TSV those may be text."""
    if not dialect.quote or dialect.separator == "\t":
        return False
    lines = source.reader().schema(f"{_RAW} STRING").text(source.patterns)
    lines = lines.selectExpr("monotonically_increasing_id() AS place", f"{_RAW} AS value")
    quotes = f"octet_length(value) - octet_length(replace(value, {literal(dialect.quote)}))"
    odd = lines.where(f"({quotes}) % 2 = 1").orderBy("place").take(_ODD_LINES)
    return any(
        after.place - before.place < _LINES_IN_A_CELL
        and dialect.has_line_breaks_in_cells(f"{before.value}\n{after.value}")
        for before, after in pairwise(odd)
    )


def _study(head: str, encoding: str, is_whole: bool, options: ReadOptions) -> _Layout:
    is_encoding_shown = is_whole or not head.isascii() or bool(options.encoding)
    text = head if len(head) <= SMALL_CHARS else whole_lines(head[:STUDIED_CHARS])
    is_whole &= text == head
    dialect = sniff(text, options)
    has_quotes = bool(dialect.quote) and dialect.quote in head
    has_open_quote = has_quotes and _has_open_quote(head, dialect.quote)
    spans_lines = bool(options.quote and dialect.quote) or (
        has_open_quote and dialect.has_line_breaks_in_cells(head)
    )
    if has_open_quote and not spans_lines:
        # A stray quote spoils its own line and no other, as Spark will read line by line.
        rows = [row for line in re.split(r"\r\n|\r|\n", text) for row in dialect.split(line) or [[""]]]
    else:
        rows = dialect.split(text)
    if not any(map(any, rows)):
        raise InputError("the input has no filled cell")
    extent = find_extent(rows, is_whole)
    opening = "".join(text[:_LEAST_HEAD_BYTES].splitlines(keepends=True)[: extent.start])
    return _Layout(encoding, dialect, extent, opening, has_quotes, spans_lines, is_whole, is_encoding_shown)


def _describe(file: Location, layout: _Layout) -> None:
    extent = layout.extent
    header = f"data from row {extent.start + 1}" if extent.has_header else "no header"
    log.info("Reading %s: %s, %s, %s", file.name, layout.encoding, layout.dialect, header)
    if len(extent.margins) > extent.has_header:
        log.info("Rows around the table that are not data: %d", len(extent.margins) - extent.has_header)


def _rows(source: Files, layout: _Layout) -> DataFrame:
    extent = layout.extent
    cells = [f"_cell{i}" for i in range(extent.width)]
    rows = _cells(source, layout, cells)
    partitions = [name for name in rows.columns if name not in (*cells, _RAW)]
    # The filter names every cell on purpose: Spark notices a row of the wrong width only if it parses all.
    first = f"coalesce({', '.join(cells)}, {_wrong_width(layout)})"
    margins = [filled for row in extent.margins if (filled := [cell for cell in row[: extent.width] if cell])]
    is_data = f"{first} IS NOT NULL"
    if margins:
        starts = ", ".join(literal(row[0]) for row in margins)
        wholes = ", ".join(literal("|".join(row)) for row in margins)
        is_margin = f"concat_ws('|', {', '.join(cells)}) IN ({wholes})"
        is_data = f"CASE WHEN {first} IN ({starts}) THEN NOT {is_margin} ELSE {is_data} END"
    kept = [*(cells[i] for i in extent.names), *map(identifier, partitions), _fault(layout, cells)]
    return rows.where(is_data).selectExpr(*kept).toDF(*extent.names.values(), *partitions, MALFORMED)


def _cells(source: Files, layout: _Layout, cells: list[str]) -> DataFrame:
    """The cells, and in _RAW the line wherever it may have the wrong number of them."""
    dialect, encoding = layout.dialect, _SPARK_ENCODINGS.get(layout.encoding)
    names = [_RAW] if dialect.is_aligned else [*cells, _RAW]
    rows = source.reader().csv(
        source.patterns,
        schema=", ".join(f"{name} STRING" for name in names),
        sep="\x1f" if dialect.is_aligned else dialect.separator,
        quote=dialect.quote,
        escape=dialect.escape or None,
        header=layout.extent.start > 0 and bool(layout.opening.partition("\n")[0].strip()),
        encoding=encoding or "ISO-8859-1",
        # Only this mode decodes before it looks for line ends. It gives each file to one task.
        multiLine=layout.spans_lines or layout.encoding.startswith(("utf-16", "utf-32")),
        ignoreLeadingWhiteSpace=True,
        ignoreTrailingWhiteSpace=True,
        columnNameOfCorruptRecord="_unused" if dialect.is_aligned else _RAW,
        mode="PERMISSIVE",
    )
    if encoding is None:
        rows = rows.mapInArrow(partial(recode_cells, encoding=layout.encoding), rows.schema)
    if layout.has_quotes:  # Spark trims only outside them.
        rest = [identifier(name) for name in rows.columns if name not in cells]
        rows = rows.selectExpr(*(f"nullif(trim({cell}), '') AS {cell}" for cell in cells), *rest)
    if dialect.is_aligned:
        rows = rows.selectExpr("*", f"split({_RAW}, {literal(dialect.separator)}) AS _parts")
        rows = rows.selectExpr("*", *(f"get(_parts, {i}) AS {cell}" for i, cell in enumerate(cells)))
        rows = rows.drop("_parts")
    return rows


def _wrong_width(layout: _Layout) -> str:
    """Spare separators at the end are harmless. So are missing ones, where the writer always omits them."""
    dialect, extent = layout.dialect, layout.extent
    separator = dialect.separator if dialect.is_aligned else f"\\x{{{ord(dialect.separator):x}}}"
    line = _RAW
    if dialect.quote:
        quote, escape = re.escape(dialect.quote), re.escape(dialect.escape)
        quoted = f"(?<![^{separator}]) *{quote}(?:{escape}{quote}|[^{quote}])*+{quote}?"
        line = f"regexp_replace({line}, {literal(quoted)}, 'q')"
    count = f"size(split({line}, {literal(separator)}))"
    spare = literal(f"(?<![{separator} ])[{separator} ]+$")
    used = f"size(split(regexp_replace({line}, {spare}, ''), {literal(separator)}))"
    short = sum(len(row) < extent.width for row in extent.body)
    omits_blanks = short > max(1, len(extent.body) / 50) and all(row[-1] for row in extent.body)
    least = 1 if omits_blanks and not dialect.is_aligned else max(extent.names) + 1
    is_wrong = f"{count} < {least} OR {count} > {extent.width}"
    if not dialect.is_aligned:
        is_wrong += f" AND {used} > {extent.width}"
    message = f"concat('the row has ', {count}, ' cells, not {extent.width}: ', {_RAW})"
    return f"CASE WHEN {_RAW} IS NOT NULL AND ({is_wrong}) THEN {message} END"


def _fault(layout: _Layout, cells: list[str]) -> str:
    faults = [_wrong_width(layout)]
    if not layout.is_whole:
        spellings = {case(label) for label in TOTAL_LABELS for case in (str.title, str.capitalize, str.upper)}
        labels = ", ".join(map(literal, sorted(spellings)))
        if not any(row[0] in spellings for row in layout.extent.body):  # or else it is someone's name
            faults.append(f"CASE WHEN {cells[0]} IN ({labels}) THEN 'a row of totals' END")
    if not layout.is_encoding_shown:
        is_garbled = f"contains(concat_ws('', {', '.join(cells)}), '\\uFFFD')"
        faults.append(f"CASE WHEN {is_garbled} THEN 'not {layout.encoding} text; pass --encoding' END")
    return f"coalesce({', '.join(faults)})"
