"""Which separator and quote mark a text file has."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass
from itertools import accumulate

from kmeans_spark.errors import InputError
from kmeans_spark.io.read.options import ReadOptions

# Aligned columns are split by a pattern. Cells may hold single spaces where two or more divide them.
ALIGNED = (r"[ \t]+", r"[ \t]{2,}")

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "space": " "}
_LEAST_LINES, _SNIFFED_LINES, _SNIFFED_CHARS = 6, 60, 12_000
_QUOTED_CELL = re.compile(r'"(?<![^,;\t|\n ]")[^"]*(?:""[^"]*)*(?:"(?![^,;\t|\n]))')
_STAND_IN = "\x1f"  # for a separator that is not one byte


@dataclass(frozen=True)
class Dialect:
    """`quote` is empty where there is no quoting."""

    separator: str
    quote: str = ""

    def __str__(self) -> str:
        separator = "aligned by spaces" if self.separator in ALIGNED else f"separated by {self.separator!r}"
        return f"{separator}, {f'quoted by {self.quote}' if self.quote else 'no quoting'}"

    @property
    def delimiter(self) -> str:
        """The one byte that divides the cells of `delimited` text."""
        return self.separator if len(self.separator.encode()) == 1 else _STAND_IN

    def delimited(self, text: bytes) -> bytes:
        if self.delimiter == self.separator:
            return text
        if self.separator not in ALIGNED:
            return text.replace(self.separator.encode(), _STAND_IN.encode())
        trimmed = b"\n".join(line.strip() for line in text.split(b"\n"))
        return re.sub(self.separator.encode(), _STAND_IN.encode(), trimmed)


def sniff(text: str, options: ReadOptions) -> Dialect:
    """`text` is the start of a file, with line feeds."""
    quote = '"' if options.quote is None else "" if options.quote.lower() == "none" else options.quote
    if len(quote.encode()) > 1:
        raise InputError(f"--quote must be one ASCII character or 'none', not {quote!r}")
    separator = _given_separator(options.sep) if options.sep else _detected_separator(_excerpt(text))
    if separator == " " and '"' not in text and not options.quote:
        separator = ALIGNED[0]
    return Dialect(separator, "" if separator in ALIGNED else quote)


def _given_separator(written: str) -> str:
    separator = _SEPARATOR_NAMES.get(written.lower(), written)
    if len(separator) != 1 or separator in '"\r\n':
        raise InputError(f"--sep must be one character, 'tab' or 'space', not {written!r}")
    return separator


def _detected_separator(lines: list[str]) -> str:
    excerpt = "\n".join(lines)
    common = [mark for mark in "\t;|," if 3 * excerpt.count(mark) > excerpt.count("\n")]
    if common == [","] and _is_a_column_with_decimal_commas(lines):
        return "\t"
    if len(common) == 1 and len({line.count(common[0]) for line in lines}) == 1:
        return common[0]
    if best := common and _most_consistent(excerpt, common):
        return best
    # Text with no separator is a table where spaces give its lines one width. Otherwise it is one column.
    for pattern in ALIGNED:
        widths = Counter(len(re.split(pattern, line.strip())) for line in lines)
        if any(width > 1 and count >= 0.8 * len(lines) for width, count in widths.items()):
            return pattern
    return "\t"


def _is_a_column_with_decimal_commas(lines: list[str]) -> bool:
    """One name over such as 51,13. R too writes one name over two cells, but those start 1, 2, 3."""
    header, *rows = lines
    are_numbers = all(re.fullmatch(r"-?[0-9.]+(,[0-9]+)?", row.strip()) for row in rows)
    return (
        "," not in header
        and are_numbers
        and not all(row.startswith(f"{n},") for n, row in enumerate(rows, 1))
    )


def _most_consistent(excerpt: str, separators: list[str]) -> str:
    """Empty where the text reads best as one column. The import takes a quarter of a second."""
    from clevercsv.consistency import ConsistencyDetector
    from clevercsv.dialect import SimpleDialect

    dialects = {mark: SimpleDialect(mark, "", "") for mark in [*separators, ""]}
    scores = ConsistencyDetector().compute_consistency_scores(excerpt, list(dialects.values()))
    return max(dialects, key=lambda mark: scores[dialects[mark]].Q or 0)


def _excerpt(text: str) -> list[str]:
    """The first lines. Prose in quotes, or a stray quote, would mislead the sniffer."""
    text = re.sub(r"""["'\\~]""", "", _QUOTED_CELL.sub("x", text.replace("\0", "")))
    lines = [line for line in text.split("\n") if line.strip()][:_SNIFFED_LINES]
    ends = accumulate(map(len, lines))
    return [lines[i] for i, end in enumerate(ends) if i < _LEAST_LINES or end < _SNIFFED_CHARS]
