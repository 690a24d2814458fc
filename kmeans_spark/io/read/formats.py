"""Tells which format some files have."""

from __future__ import annotations

import logging
import re
from concurrent.futures import ThreadPoolExecutor

from kmeans_spark.errors import InputError
from kmeans_spark.io.read.columnar import Columnar
from kmeans_spark.io.read.decoding import as_str, codec_name, encoding_of, is_wide, read_head
from kmeans_spark.io.read.delimited import Delimited, with_names_of
from kmeans_spark.io.read.documents import Documents, are_documents
from kmeans_spark.io.read.json_records import JsonRecords
from kmeans_spark.io.read.layout import HEAD_BYTES, Layout, decoded_head, study
from kmeans_spark.io.read.options import ReadOptions
from kmeans_spark.io.read.pieces import Format
from kmeans_spark.io.read.sources import Files, InputFile, suffix_of
from kmeans_spark.io.store.locations import Location

log = logging.getLogger(__name__)

SPLIT_BYTES = 1 << 23  # a smaller file is read by one task, which studies it too
_SIGNATURES = {
    rb"PAR1\x15": "parquet",
    rb"ORC[\x00-\x08\x0a-\x1f].*\x00": "orc",
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": "workbook",
    rb"\s*\{\s*[\"}]": "JSON Lines",
    rb"\s*\[\s*\{": "JSON",
}
_UNREADABLE = {
    rb"\x1f\x8b": "is gzipped, so its name must end in .gz",
    rb"(?i)\s*<(!doctype|html|table|\?xml)": "is HTML or XML; save it as CSV or xlsx",
}
_SIGNATURE_BYTES = 256


def format_of(source: Files, options: ReadOptions) -> Format:
    """By the first bytes, as exports are often misnamed. One file of each suffix stands for the rest."""
    filled = [file for file in source.files if file.size] or source.files
    examples = {suffix_of(file.path): source.location(file) for file in reversed(filled)}
    names = {_format_name(file): file for file in examples.values()}
    if len(names) > 1:
        files = " and ".join(file.name for file in names.values())
        raise InputError(f"{source} mixes formats, as in {files}; choose one with a glob such as '*.csv'")
    [(name, example)] = names.items()
    encoding = options.encoding and codec_name(options.encoding)
    if name == "text" and not are_documents(source, options):
        return _delimited(source, options)
    log.info(
        "Reading %s: %s", source, "a document a file, as id, category and text" if name == "text" else name
    )
    if name == "text":
        return Documents(encoding)
    if name == "workbook":
        from kmeans_spark.io.read.workbook import Workbooks

        return Workbooks(options, {})
    if name in ("parquet", "orc"):
        return Columnar(name)
    shown = encoding_of(read_head(example, _SIGNATURE_BYTES))
    return JsonRecords(encoding or (shown if is_wide(shown) else None), is_lines=name == "JSON Lines")


def _format_name(file: Location) -> str:
    start, suffix = read_head(file, _SIGNATURE_BYTES), suffix_of(file.name)
    if suffix in ("zip", "7z", "rar", "tar", "tgz", "xz", "zst"):
        raise InputError(f"{file} is an archive; unpack it, or compress the table with gzip")
    if start.startswith((b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff")):
        start = as_str(start, "utf-8" if start[0] == 0xEF else "utf-16").encode()
    for signature, problem in _UNREADABLE.items():
        if re.match(signature, start) and suffix not in ("txt", "md"):
            raise InputError(f"{file} {problem}")
    by_name = {"parquet": "parquet", "orc": "orc", "jsonl": "JSON Lines", "ndjson": "JSON Lines"}
    by_content = (form for signature, form in _SIGNATURES.items() if re.match(signature, start, re.DOTALL))
    return next(by_content, by_name.get(suffix, "text"))


def _delimited(source: Files, options: ReadOptions) -> Delimited:
    def layout_of(file: InputFile) -> Layout | None:
        head = read_head(source.location(file), HEAD_BYTES)
        return study(*decoded_head(head, options, file.path), options)

    studied = ((file, layout_of(file)) for file in source.files if file.size)
    file, first = next((each for each in studied if each[1]), (None, None))
    if not (file and first):
        raise InputError(f"{source} is empty")
    log.info("Reading %s: %s", file.path, first)
    large = [each for each in source.files[file.number + 1 :] if each.size > SPLIT_BYTES]
    with ThreadPoolExecutor(8) as pool:
        layouts = dict(zip((each.number for each in large), pool.map(layout_of, large), strict=True))
    others = {number: with_names_of(layout, first) for number, layout in layouts.items() if layout}
    return Delimited(options, {file.number: first} | others)
