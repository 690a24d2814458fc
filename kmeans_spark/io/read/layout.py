"""How a delimited file is written, as far as its first lines show: encoding, dialect and header."""

from __future__ import annotations

import csv
import io
import re
from collections import Counter
from dataclasses import dataclass
from functools import partial

from kmeans_spark.errors import InputError
from kmeans_spark.io.read.decoding import UNDECODED, as_str, codec_name, encoding_of
from kmeans_spark.io.read.dialect import Dialect, sniff
from kmeans_spark.io.read.options import ReadOptions
from kmeans_spark.io.read.quoting import Quoting
from kmeans_spark.io.read.table_bounds import ROWS_STUDIED, Bounds, find_bounds

HEAD_BYTES = 1 << 20
_LINES_STUDIED = 50 * ROWS_STUDIED
_PLAINLY_ROWS = 3  # this many lines that all look like rows are not one cell's text


@dataclass(frozen=True)
class Layout:
    """`opening` is the text down to the header's end, which files that are written alike share."""

    encoding: str | None
    dialect: Dialect
    bounds: Bounds
    opening: str
    has_line_breaks: bool  # in cells
    is_a_row_a_line: bool  # whatever its quotes

    def quoting(self) -> Quoting:
        return _quoting(self.dialect, self.bounds.width, self.is_a_row_a_line)

    def __str__(self) -> str:
        header = f"data from row {self.bounds.start + 1}" if self.bounds.header else "no header"
        return f"{self.encoding or 'utf-8'}, {self.dialect}, {header}"


def decoded_head(content: bytes, options: ReadOptions, name: str) -> tuple[str, str | None]:
    """The whole lines at the start of `content`, and their encoding."""
    encoding = codec_name(options.encoding) if options.encoding else encoding_of(content)
    text = as_str(content[:HEAD_BYTES], encoding)
    if len(content) >= HEAD_BYTES:
        text = text[: text.rfind("\n", 0, -1) + 1] or text
    foreign = [line for line in text.split("\n", ROWS_STUDIED)[:-1] if not line.isascii()]
    if 2 * sum(UNDECODED in line for line in foreign) > max(len(foreign), 0 if options.encoding else 2):
        raise InputError(f"{name} is not {encoding} text; if it is text, name its encoding with --encoding")
    return text, encoding


def study(
    text: str, encoding: str | None, options: ReadOptions, dialect: Dialect | None = None
) -> Layout | None:
    """None for a file with no filled cell."""
    if not re.search(r"[^\s,;|]", text):
        return None
    dialect = dialect or sniff(text, options)
    lines = text.split("\n", _LINES_STUDIED)[:-1]
    head = dialect.delimited("\n".join([*lines, ""]).replace("\0", "\x01").encode())
    widths = Counter(line.count(dialect.delimiter.encode()) + 1 for line in head.split(b"\n") if line.strip())
    width = max(widths, key=widths.__getitem__, default=1)
    is_a_row_a_line = bool(options.sep) and not options.quote and width == 1
    records = b"".join(_quoting(dialect, width, is_a_row_a_line).rewrite([head])).decode()
    csv.field_size_limit(max(len(records), csv.field_size_limit()))
    reader = csv.reader(
        io.StringIO(records, newline="\n"),
        delimiter=dialect.delimiter,
        quotechar=dialect.quote or None,
        quoting=csv.QUOTE_MINIMAL if dialect.quote else csv.QUOTE_NONE,
    )
    rows, ends, filled = [], [0], 0
    while filled < 3 * ROWS_STUDIED and (row := next(reader, None)) is not None:
        rows.append([cell.strip() for cell in row] or [""])
        ends.append(reader.line_num)
        filled += any(rows[-1])
    if not filled:
        return None
    bounds = find_bounds(rows)
    opening = "".join(f"{line}\n" for line in lines[: ends[bounds.start]])
    return Layout(
        encoding, dialect, bounds, opening, ends[-1] > len(rows), is_a_row_a_line and bounds.width == 1
    )


def _quoting(dialect: Dialect, width: int, is_a_row_a_line: bool) -> Quoting:
    return Quoting(dialect, (lambda lines: True) if is_a_row_a_line else partial(_are_rows, dialect, width))


def _are_rows(dialect: Dialect, width: int, lines: list[bytes]) -> bool:
    """Whether a quote has joined rows: the later lines have the cells and the numbers that the first has."""
    first, *later = (line.split(dialect.delimiter.encode()) for line in lines if line.strip())
    whole = [cells for cells in later if len(cells) == width > 1]
    if not whole or len(first) < width:
        return False
    model = first if len(first) == width else whole[0]
    opened = next(i for i, cell in reversed(list(enumerate(first))) if dialect.quote.encode() in cell)
    shapes = {i: _shape(cell) for i, cell in enumerate(model) if cell and i != opened}
    if b"9" not in shapes.values() and dialect.separator != "\t" and len(whole) < 3 * _PLAINLY_ROWS:
        # With no numbers to go by, prose may have as many commas by chance. It has no code such as a17 first.
        shapes = {0: b"9"} if b"9" not in shapes.get(0, b"") else {0: shapes[0]}
    coded = {i: shape for i, shape in shapes.items() if b"9" in shape and len(shape) <= 4}
    alike = sum(
        all(not cells[i] or _shape(cells[i]) == shape for i, shape in coded.items()) for cells in whole
    )
    return 2 * alike > len(later) and (model is first or alike >= _PLAINLY_ROWS)


def _shape(cell: bytes) -> bytes:
    """9 for a number or a date, a9 for a code such as C-17, and longer for words."""
    cell = re.sub(rb"[-+./:,_$%]", b"", cell.strip())
    return (
        b"9"
        if cell[:1].isdigit() and len(cell) < 24
        else re.sub(rb"[0-9]+", b"9", re.sub(rb"[^0-9 ]+", b"a", cell))
    )
