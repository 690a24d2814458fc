"""Opens whatever a job is given as its input."""

from __future__ import annotations

import logging
import re

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from kmeans_spark.errors import InputError
from kmeans_spark.io.columnar import read_columnar
from kmeans_spark.io.decoding import read_head
from kmeans_spark.io.delimited import read_delimited
from kmeans_spark.io.documents import are_documents, read_documents
from kmeans_spark.io.sources import Files, find_files, may_be_table, suffix_of
from kmeans_spark.io.store.locations import Location
from kmeans_spark.io.table import MALFORMED, ReadOptions, Table
from kmeans_spark.io.workbook import read_workbooks
from kmeans_spark.spark.columns import column
from kmeans_spark.spark.sql import identifier

__all__ = ["MALFORMED", "ReadOptions", "Table", "first_line", "may_be_table", "read_table"]

log = logging.getLogger(__name__)

_SIGNATURES = {
    rb"PAR1\x15": "parquet",
    rb"ORC[\x00-\x08\x0a-\x1f].*\x00": "orc",
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": "workbook",
    rb"(\xef\xbb\xbf)?\s*\{\s*[\"}]": "JSON Lines",
    rb"(\xef\xbb\xbf)?\s*\[\s*\{": "JSON",
}
_UNREADABLE = {
    rb"\x1f\x8b": "is gzipped, so its name must end in .gz",
    rb"(?i)\s*<(!doctype|html|table|\?xml)": "is HTML or XML; save it as CSV or xlsx",
}


def read_table(spark: SparkSession, source: str, options: ReadOptions | None = None) -> Table:
    """Reads a file, folder, glob, URI or catalog table. A folder of text files gives id, category, text."""
    options = options or ReadOptions()
    try:
        files = find_files(spark, source)
        if files is not None:
            table = _read_files(files, options)
            table.size = sum(file.size() for file in files.files) if len(files.files) <= 32 else None
            return table
        if may_be_table(source) and spark.catalog.tableExists(source):
            log.info("Reading the catalog table %s", source)
            return _typed(spark.table(source), options)
    except (OSError, PySparkException, Py4JJavaError) as error:
        raise InputError(f"cannot read {source}: {first_line(error)}") from error
    raise InputError(f"{source}: no such file, folder or table")


def _read_files(source: Files, options: ReadOptions) -> Table:
    form = _format(source)
    if form == "workbook":
        return read_workbooks(source, options)
    if form == "text":
        return (read_documents if are_documents(source, options) else read_delimited)(source, options)
    log.info("Reading %s: %s", source, form)
    if form in ("parquet", "orc"):
        return _typed(read_columnar(source, form), options)
    return _read_json(source, options, is_array=form == "JSON")


def _format(source: Files) -> str:
    """By the first bytes, as exports are often misnamed. One file of each suffix stands for the rest."""
    examples = {suffix_of(file.name): file for file in reversed(source.files)}
    formats = {_format_of(file): file for file in examples.values()}
    if len(formats) > 1:
        names = " and ".join(file.name for file in formats.values())
        raise InputError(f"{source} mixes formats, as in {names}; choose one with a glob such as '*.csv'")
    return next(iter(formats))


def _format_of(file: Location) -> str:
    start = read_head(file, 256).content
    suffix = suffix_of(file.name)
    if suffix in ("zip", "7z", "rar", "tar", "tgz", "xz", "zst"):
        raise InputError(f"{file} is an archive; unpack it, or compress the table with gzip")
    for signature, problem in _UNREADABLE.items():
        if re.match(signature, start) and suffix not in ("txt", "md"):
            raise InputError(f"{file} {problem}")
    by_name = {"parquet": "parquet", "orc": "orc", "jsonl": "JSON Lines", "ndjson": "JSON Lines"}
    by_content = (form for signature, form in _SIGNATURES.items() if re.match(signature, start, re.DOTALL))
    return next(by_content, by_name.get(suffix, "text"))


def _read_json(source: Files, options: ReadOptions, is_array: bool) -> Table:
    """Values stay text, so that a number is read alike whether or not it stands in quotes."""
    rows = source.reader().json(
        source.patterns,
        multiLine=is_array,
        encoding=options.encoding,
        primitivesAsString=True,
        columnNameOfCorruptRecord=MALFORMED,
    )
    names = [name for name in rows.columns if name != MALFORMED]
    if not names:
        raise InputError(f"{source} holds no JSON records: it needs one object a line, or one array of them")
    # Spark sorts the keys; the file's own order is the one that its user knows.
    start = read_head(source.files[0], 1 << 16).content
    names.sort(key=lambda name: start.find(f'"{name}"'.encode()) % (len(start) + 1))
    rows = rows.select(*map(column, names), *({MALFORMED} & set(rows.columns)))
    if MALFORMED not in rows.columns:
        return _typed(rows, options)
    # Spark refuses a query that needs only the column of broken lines, so this one needs a second.
    prefix = f"IF({identifier(names[0])} IS NULL, 'not a JSON record: ', 'not like the other records: ')"
    return Table(rows.withColumn(MALFORMED, F.expr(f"concat({prefix}, {MALFORMED})")), options)


def _typed(rows: DataFrame, options: ReadOptions) -> Table:
    return Table(rows.withColumn(MALFORMED, F.lit(None).cast("string")), options)


def first_line(error: Exception) -> str:
    """What went wrong in Spark, without its error code, plan or stack."""
    message = error.java_exception.getMessage() if isinstance(error, Py4JJavaError) else str(error)
    lines = [line for line in message.splitlines() if line.strip()]
    coded = [match[1] for line in lines if (match := re.search(r"\[[A-Z_.]+\] (.*)", line))]
    return (coded or lines)[0]
