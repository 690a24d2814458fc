"""Opens whatever a job is given as its input, and counts all its rows."""

from __future__ import annotations

import logging
import re
from dataclasses import replace
from functools import partial

from kmeans_spark.errors import InputError
from kmeans_spark.io.read.columnar import Columnar
from kmeans_spark.io.read.counts import TableCounts
from kmeans_spark.io.read.dates import strptime_pattern
from kmeans_spark.io.read.delimited import CUT_IN_QUOTES, WRONG_WIDTH, Delimited
from kmeans_spark.io.read.formats import format_of
from kmeans_spark.io.read.margins import FOOTER, TOTALS
from kmeans_spark.io.read.options import ReadOptions
from kmeans_spark.io.read.pieces import Format
from kmeans_spark.io.read.scanning import scan
from kmeans_spark.io.read.sources import Files, find_files, may_be_table
from kmeans_spark.io.read.table import Table
from kmeans_spark.io.read.totals import files_ending_in_data, files_with_total_as_name
from kmeans_spark.io.store.filesystems import scheme_of
from kmeans_spark.io.store.locations import locate
from kmeans_spark.spark.errors import spark_errors
from kmeans_spark.spark.runtime import Runtime

log = logging.getLogger(__name__)

_FEW_SHORT_ROWS = 0.02


def read_table(source: str, options: ReadOptions, runtime: Runtime) -> Table:
    """Reads a file, folder, glob, URI or catalog table. A folder of text files gives id, category, text."""
    if options.date_format:
        strptime_pattern(options.date_format)
    try:
        with spark_errors(f"cannot read {source}"):
            if files := find_files(locate(source, runtime.running)):
                return _read_files(files, options, runtime)
            if may_be_table(source) and runtime.spark.catalog.tableExists(source):
                log.info("Reading the catalog table %s", source)
                return Table.of_frame(runtime.spark.table(source), options)
    except OSError as error:
        raise InputError(f"cannot read {source}: {error}") from error
    raise InputError(f"{source}: no such file, folder or table")


def _read_files(source: Files, options: ReadOptions, runtime: Runtime) -> Table:
    """The head of a file proposes how to split it. Where all rows show otherwise, they are counted again."""
    form = format_of(source, options)
    table = _counted(source, form, options, runtime)
    if not isinstance(form, Delimited):
        return table
    if CUT_IN_QUOTES in table.reasons:
        form = replace(form, is_splittable=False)
        table = _counted(source, form, options, runtime)
    if FOOTER in table.reasons and (ending_in_data := files_ending_in_data(table)):
        form = replace(form, files_ending_in_data=ending_in_data)
        table = _counted(source, form, options, runtime)
    if _omits_last_blanks(table, source):
        form = replace(form, omits_last_blanks=True)
        table = _counted(source, form, options, runtime)
    if TOTALS in table.reasons and (files := files_with_total_as_name(table)):
        form = replace(form, files_with_total_as_name=files)
        table = _counted(source, form, options, runtime)
    return table


def _counted(source: Files, form: Format, options: ReadOptions, runtime: Runtime) -> Table:
    rows, paths = scan(source, form, runtime), [file.path for file in source.files]
    counts = rows.fold(partial(TableCounts.of, options.date_format))
    if counts is None:
        raise InputError(f"{source} has {'a header and ' if form.has_fixed_columns else ''}no rows")
    if not counts.columns:
        raise InputError(
            f"{source} holds no records: {next(filter(None, counts.reasons), 'it has no columns')}"
        )
    if form.has_fixed_columns and len(counts.headers) > 1:
        (first, one), (second, other) = sorted(counts.headers.items(), key=lambda header: header[1])[:2]
        odd = counts.columns[min(first ^ second)].name
        raise InputError(f"{paths[one]} and {paths[other]} have different columns: only one has {odd!r}")
    is_quick = isinstance(form, Columnar) and scheme_of(source.root.uri) == "file"
    return replace(Table.of(rows, counts, options, paths), is_quick_to_read=is_quick)


def _omits_last_blanks(table: Table, source: Files) -> bool:
    """Some writers leave out the separators before blanks at a row's end. Then no whole row ends in one."""
    widths = [
        (re.fullmatch(WRONG_WIDTH.format(*[r"(\d+)"] * 2), reason or ""), rows)
        for reason, rows in table.reasons.items()
    ]
    short = sum(rows for found, rows in widths if found and int(found[1]) < int(found[2]))
    last = [name for name in table.columns if name not in source.files[0].partitions][-1]
    is_aligned = any(len(separator) > 1 for separator in table.schema.counts.separators.values())
    return short > max(1, _FEW_SHORT_ROWS * table.count) and not (
        is_aligned or table.schema.column(last).nulls
    )
