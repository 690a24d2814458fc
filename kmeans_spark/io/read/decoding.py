"""Bytes to UTF-8, before anything splits them."""

from __future__ import annotations

import bz2
import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import IO, Any

from kmeans_spark.errors import InputError
from kmeans_spark.io.store.locations import Location

UNDECODED = "\ufdd0"  # a noncharacter, which marks where bytes were not of the file's encoding
codecs.register_error("kmeans_spark.mark", lambda error: (UNDECODED, error.end))  # type: ignore[attr-defined]

_UNPACKERS: dict[str, Any] = {"gz": gzip.open, "bz2": bz2.open}
_LIKELY_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
    *("gb18030", "big5hkscs", "cp932", "cp1252"),
)
_PACKED_MARGIN = 1 << 20  # bzip2 unpacks only whole blocks
_DETECTED_BYTES = 1 << 17


def is_packed(name: str) -> bool:
    return name.rpartition(".")[2] in _UNPACKERS


@contextmanager
def unpacked(file: IO[bytes], name: str) -> Iterator[IO[bytes]]:
    if not is_packed(name):
        yield file
        return
    try:
        yield _UNPACKERS[name.rpartition(".")[2]](file)
    except (EOFError, OSError, zlib.error) as error:
        raise InputError(f"{name} is damaged or cut short: {error}") from error


def read_head(file: Location, limit: int) -> bytes:
    """The first bytes of a file, decompressed."""
    content = file.read_bytes(limit + _PACKED_MARGIN if is_packed(file.name) else limit)
    with unpacked(io.BytesIO(content), str(file)) as stream:
        return stream.read(limit)


def encoding_of(content: bytes) -> str | None:
    """None for ASCII, which says nothing of the bytes that follow."""
    if content.isascii() and b"\0" not in content:
        return None
    import chardet

    start = 0 if b"\0" in content else _start_of_first_foreign_line(content)
    evidence = content[start : start + _DETECTED_BYTES]
    found = chardet.detect(evidence, max_bytes=len(evidence), include_encodings=_LIKELY_ENCODINGS)["encoding"]
    return codec_name("utf-8" if found in (None, "ascii") else str(found))


def _start_of_first_foreign_line(content: bytes) -> int:
    foreign = re.search(rb"[\x80-\xff]", content)
    return content.rfind(b"\n", 0, foreign.start() if foreign else 0) + 1


def codec_name(encoding: str) -> str:
    try:
        "".encode(encoding)
        return codecs.lookup(encoding).name
    except LookupError:
        raise InputError(f"--encoding {encoding!r} is not a known encoding") from None


def is_wide(encoding: str | None) -> bool:
    """In these, a line feed's byte is also a part of other characters."""
    return (encoding or "").startswith(("utf-16", "utf-32"))


def as_utf8(chunks: Iterable[bytes], encoding: str | None) -> Iterator[bytes]:
    """Whole lines at a time, each ending in a line feed. With no `encoding`, the text shows it."""
    decoder, rest = None, b""
    for chunk in chunks:
        if not decoder and (encoding := encoding or encoding_of(chunk)):
            decoder = codecs.getincrementaldecoder(encoding)("kmeans_spark.mark")
        if decoder:
            chunk = decoder.decode(chunk).replace("\ufeff", "").encode(errors="replace")
        text = rest + chunk
        end = max(text.rfind(b"\n"), text.rfind(b"\r", 0, -1)) + 1
        text, rest = text[:end], text[end:]
        if text:
            yield _with_line_feeds(text)
    if rest := rest + (decoder.decode(b"", final=True).encode() if decoder else b""):
        yield _with_line_feeds(rest + b"\n")


def as_str(content: bytes, encoding: str | None) -> str:
    return b"".join(as_utf8([content], encoding)).decode()


def _with_line_feeds(text: bytes) -> bytes:
    if b"\r" not in text:
        return text
    return text.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
