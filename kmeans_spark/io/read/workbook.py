"""Excel and OpenDocument sheets. A sheet is read as the CSV that it would be saved as."""

from __future__ import annotations

import csv
import io
import json
import logging
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, time

import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from kmeans_spark.errors import InputError
from kmeans_spark.io.read.counts import STORED_AS_NUMBERS
from kmeans_spark.io.read.delimited import Delimited
from kmeans_spark.io.read.dialect import Dialect
from kmeans_spark.io.read.layout import study
from kmeans_spark.io.read.options import ReadOptions
from kmeans_spark.io.read.pieces import Piece
from kmeans_spark.io.read.sources import InputFile

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Workbooks(Delimited):
    is_lines = False

    def can_split(self, file: InputFile) -> bool:
        return False

    def read(self, piece: Piece) -> Iterator[pa.Table]:
        file, wanted = piece.file.path, self.options.sheet
        try:
            with piece.open() as content:
                book = CalamineWorkbook.from_filelike(content)
            sheet = _named_sheet(book, wanted, file) if wanted else _main_sheet(book, file)
            stored = sheet.to_python(skip_empty_area=False)
        except CalamineError as error:
            raise InputError(f"{file} is not a workbook that can be read: {error}") from error
        csv.writer(text := io.StringIO(), lineterminator="\n").writerows(map(_text, row) for row in stored)
        layout = study(text.getvalue(), "utf-8", ReadOptions(), Dialect(",", '"'))
        if layout is None:
            raise InputError(f"sheet {sheet.name!r} of {file} has no rows")
        fractional = [
            name
            for i, name in layout.bounds.names.items()
            if any(isinstance(cell := row[i], float) and not cell.is_integer() for row in stored)
        ]
        for table in self.cells([text.getvalue().encode()], layout, piece):
            yield table.replace_schema_metadata({STORED_AS_NUMBERS: json.dumps(fractional)})


def _named_sheet(book: CalamineWorkbook, wanted: str, file: str) -> CalamineSheet:
    for name in book.sheet_names:
        if name.strip().casefold() == wanted.strip().casefold():
            return book.get_sheet_by_name(name)
    raise InputError(f"{file} has no sheet {wanted!r}; its sheets are {', '.join(book.sheet_names)}")


def _main_sheet(book: CalamineWorkbook, file: str) -> CalamineSheet:
    """The first visible sheet that is not a mere cover: it has a fifth of the cells of the largest."""
    sheets = [
        book.get_sheet_by_name(sheet.name)
        for sheet in book.sheets_metadata
        if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
    ]
    if not sheets:
        raise InputError(f"{file} has no visible sheet; name one with --sheet")
    largest = max(sheet.height * sheet.width for sheet in sheets)
    chosen, *others = [sheet for sheet in sheets if 5 * sheet.height * sheet.width >= largest]
    if others and largest:
        names = ", ".join(sheet.name for sheet in others)
        log.warning("Only sheet %r of %s is read; --sheet chooses among %s", chosen.name, file, names)
    return chosen


def _text(cell: object) -> str:
    """Workbooks store every number as a float, so the id 17850 must not come out as 17850.0."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e18:
        return str(int(cell))
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, datetime) and cell.time() == time():
        return str(cell.date())
    return str(cell).strip().replace("\r\n", "\n").replace("\r", "\n")
