"""Excel and OpenDocument sheets. Their formats cap their size, so the driver reads them."""

from __future__ import annotations

import io
import logging
from dataclasses import replace
from datetime import datetime, time

import pandas as pd
from pyspark.sql import SparkSession
from pyspark.sql.types import StringType, StructField, StructType
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from kmeans_spark.errors import InputError
from kmeans_spark.io.extent import find_extent
from kmeans_spark.io.sources import Files
from kmeans_spark.io.store.locations import Location
from kmeans_spark.io.table import MALFORMED, ReadOptions, Table, combine

log = logging.getLogger(__name__)


def read_workbooks(source: Files, options: ReadOptions) -> Table:
    return combine({str(file): _read(source.spark, file, options) for file in source.files})


def _read(spark: SparkSession, file: Location, options: ReadOptions) -> Table:
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(file.read_bytes()))
        sheet = _named_sheet(book, options.sheet, file) if options.sheet else _main_sheet(book, file)
        stored = sheet.to_python(skip_empty_area=False)
    except CalamineError as error:
        raise InputError(f"{file} is not a workbook that can be read: {error}") from error
    rows = [[_text(cell) for cell in row] for row in stored]
    extent = find_extent(rows, is_whole=True) if any(map(any, rows)) else None
    if extent is None or not extent.body:
        raise InputError(f"sheet {sheet.name!r} of {file} has no rows")
    log.info("Reading %s: sheet %r, data from row %d", file.name, sheet.name, extent.start + 1)
    columns = {name: [row[i] or None for row in extent.body] for i, name in extent.names.items()}
    cells = pd.DataFrame(columns | {MALFORMED: [None] * len(extent.body)}, dtype=object)
    schema = StructType([StructField(name, StringType()) for name in cells.columns])
    fractional = frozenset(
        name
        for i, name in extent.names.items()
        if any(isinstance(cell := row[i], float) and not cell.is_integer() for row in stored)
    )
    sample = replace(extent.sample(is_whole=True), stored_as_numbers=fractional)
    return Table(spark.createDataFrame(cells, schema), options, known_sample=sample)


def _named_sheet(book: CalamineWorkbook, wanted: str, file: Location) -> CalamineSheet:
    for name in book.sheet_names:
        if name.strip().casefold() == wanted.strip().casefold():
            return book.get_sheet_by_name(name, load_merged_cells=False)
    raise InputError(f"{file} has no sheet {wanted!r}; its sheets are {', '.join(book.sheet_names)}")


def _main_sheet(book: CalamineWorkbook, file: Location) -> CalamineSheet:
    """The first visible sheet that is not a mere cover: it has a fifth of the cells of the largest."""
    sheets = [
        book.get_sheet_by_name(sheet.name, load_merged_cells=False)
        for sheet in book.sheets_metadata
        if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
    ]
    if not sheets:
        raise InputError(f"{file} has no visible sheet; name one with --sheet")
    largest = max(sheet.height * sheet.width for sheet in sheets)
    chosen, *others = [sheet for sheet in sheets if 5 * sheet.height * sheet.width >= largest]
    if others and largest:
        names = ", ".join(sheet.name for sheet in others)
        log.warning("Only sheet %r of %s is read; --sheet chooses among %s", chosen.name, file.name, names)
    return chosen


def _text(cell: object) -> str:
    """Workbooks store every number as a float, so the id 17850 must not come out as 17850.0."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e18:
        return str(int(cell))
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, datetime) and cell.time() == time():
        return str(cell.date())
    return str(cell).strip()
