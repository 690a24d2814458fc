"""Rewrites the quotes of delimited text to those of RFC 4180, so that one parser splits any of it.

Each record is judged by itself: whether a backslash escapes its quotes, and whether a quote at the start of
a cell encloses line breaks or is a stray one, which is text. So no quote can swallow the rows below it.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kmeans_spark.io.read.cells import mask_of
from kmeans_spark.io.read.dialect import Dialect

LONGEST_CELL = 1 << 24  # bytes; a quote that stays open for longer is a stray one


class Quoting:
    """`are_rows` says whether the lines of a record with line breaks are each a row of their own."""

    def __init__(self, dialect: Dialect, are_rows: Callable[[list[bytes]], bool]) -> None:
        self._quote, self._separator = dialect.quote.encode(), dialect.delimiter.encode()
        self._are_rows = are_rows
        self.ended_in_quotes = False
        q, s = (f"\\x{ord(mark):02x}" for mark in (dialect.quote or '"', dialect.delimiter))
        doubled, escaped = rf"[^{q}]*(?:{q}{q}[^{q}]*)*", rf"[^{q}\\]*(?:\\.[^{q}\\]*)*"
        pad = "" if dialect.delimiter == " " else " *"
        bare, loose = rf"[^{q}{s}\n]*", rf"(?!{pad}{q})[^{s}\n]*"
        self._simple_line = rf"^(?:(?:{q}{doubled}{q}|{bare})(?:{s}|$))*$"

        def cells(inside: str, other: str) -> str:
            return rf"(?s)(?:(?:{pad}{q}{inside}{q}{pad}|{other}){s})*"

        def record(inside: str, other: str) -> re.Pattern[bytes]:
            return re.compile(rf"{cells(inside, other)}(?:{pad}{q}{inside}{q}{pad}|{other})\n".encode())

        def cell(inside: str) -> re.Pattern[bytes]:
            return re.compile(rf"(?s)(?:{pad}{q}({inside}){q}{pad}|([^{s}\n]*))([{s}\n])".encode())

        self._strict, self._loose = record(doubled, bare), record(doubled, loose)
        self._escaped = record(escaped, loose)
        self._cell, self._escaped_cell = cell(doubled), cell(escaped)
        self._unfinished = [
            re.compile(rf"{cells(inside, loose)}{pad}{q}{inside}\Z".encode()) for inside in (doubled, escaped)
        ]

    def rewrite(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        """Whole records at a time, from whole lines."""
        rest = b""
        for chunk in chunks:
            text, rest = self._rewritten(rest + chunk, is_last=False)
            yield text
        if rest:
            self.ended_in_quotes = True
            yield self._rewritten(rest, is_last=True)[0]

    def _rewritten(self, text: bytes, is_last: bool) -> tuple[bytes, bytes]:
        """The records that end in this text, and the start of one that may end in the next."""
        if not self._quote or self._quote not in text:
            return text, b""
        parts, done = [], 0
        for start in self._odd_lines(text):
            if start >= done:
                parts.append(text[done:start])
                found = self._record(text, start)
                if found is None and not is_last and self._is_unfinished(text, start):
                    return b"".join(parts), text[start:]
                record, done = found or self._line(text, start)
                parts.append(record)
        return b"".join([*parts, text[done:]]), b""

    def _odd_lines(self, text: bytes) -> list[int]:
        """Where those start that are not a whole record in RFC 4180."""
        ends = np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n")) + 1
        offsets = np.concatenate([[0], ends])
        lines = pa.Array.from_buffers(
            pa.large_binary(), len(ends), [None, *map(pa.py_buffer, (offsets, text))]
        )
        is_simple = pc.match_substring_regex(pc.binary_slice(lines, 0, -1), self._simple_line)
        return offsets[:-1][~mask_of(is_simple)].tolist()

    def _record(self, text: bytes, start: int) -> tuple[bytes, int] | None:
        """The record that starts here and where it ends, if all its quoted cells close as they should."""
        is_escaped = False
        match = self._strict.match(text, start)
        if match is None or b"\\" + self._quote in match[0]:
            escaped = self._escaped.match(text, start)
            is_escaped = bool(
                escaped and b"\\" + self._quote in escaped[0] and not (match and match.end() <= escaped.end())
            )
            match = escaped if is_escaped else match or self._loose.match(text, start)
        if match is None:
            return None
        if len(lines := match[0][:-1].split(b"\n")) > 1 and self._are_rows(lines):
            return self._line(text, start)
        return self._requoted(match[0], is_escaped), match.end()

    def _is_unfinished(self, text: bytes, start: int) -> bool:
        return len(text) - start < LONGEST_CELL and any(each.match(text, start) for each in self._unfinished)

    def _line(self, text: bytes, start: int) -> tuple[bytes, int]:
        end = text.index(b"\n", start) + 1
        return self._requoted(text[start:end], is_escaped=False), end

    def _requoted(self, record: bytes, is_escaped: bool) -> bytes:
        quote, parts = self._quote, []
        for inside, bare, end in (self._escaped_cell if is_escaped else self._cell).findall(record):
            if is_escaped:
                inside = re.sub(rb"\\([\\" + re.escape(quote) + b"])", rb"\1", inside).replace(
                    quote, 2 * quote
                )
            parts += [quote, inside or bare.replace(quote, 2 * quote), quote, end]
        return b"".join(parts)
